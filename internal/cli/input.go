package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

const (
	defaultRecording = "perf.data"
	standardStream   = "-"
)

// inputFlags are the flags of every command that reads samples from a recording.
type inputFlags struct {
	std     *streams
	path    string
	force   bool
	symbols symbolFlags
	filter  filterFlags
	// readTwice has a pipe copied to a temporary file.
	readTwice bool
}

// add defines -i, -f and the symbol flags. filter.add is separate.
func (f *inputFlags) add(flags *pflag.FlagSet) {
	f.addInput(flags)
	f.symbols.add(flags)
}

// addInput defines -i and -f alone, for commands that name no addresses.
func (f *inputFlags) addInput(flags *pflag.FlagSet) {
	flags.StringVarP(&f.path, "input", "i", "", "read the recording or archive `FILE`; - is standard input (default perf.data)")
	f.addForce(flags)
}

func (f *inputFlags) addForce(flags *pflag.FlagSet) {
	flags.BoolVarP(&f.force, "force", "f", false, "read a recording that belongs to another user")
}

// recording is an open input with the session that reads it.
type recording struct {
	*resolve.Session
	std     *streams
	name    string
	filter  resolve.Filter
	kernel  kernelsym.Options // with the files of its bundle
	cleanup func()
}

// open opens the input. The symbol and filter flags complete opts.
func (f *inputFlags) open(opts resolve.Options) (*recording, error) {
	return f.openPath(f.resolvedPath(), opts)
}

// resolvedPath returns what to read. Call it once: it may wait for a pipe, and say so.
func (f *inputFlags) resolvedPath() string {
	if f.path != "" {
		return f.path
	}
	switch awaitStdin(f.std.in) {
	case stdinUnused:
		return defaultRecording
	case stdinIdle:
		f.std.say("waiting for a recording from the pipe on standard input; to read a file instead, name it with -i")
	}
	return standardStream
}

func (f *inputFlags) openPath(path string, opts resolve.Options) (*recording, error) {
	r := &recording{std: f.std, name: path, cleanup: func() {}}
	if path == standardStream {
		r.name = "standard input"
	}
	if err := f.start(r, path, opts); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (f *inputFlags) openInput(r *recording, path string) (*input.Input, error) {
	if path != standardStream {
		if err := f.checkFile(path); err != nil {
			return nil, err
		}
	}
	read := input.New
	if f.readTwice {
		read = input.NewStored
	}
	src := f.std.in
	if path != standardStream {
		if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe == 0 || !f.readTwice {
			return input.Open(path)
		}
		pipe, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		src = pipe
	}
	in, err := read(src)
	if errors.Is(err, perffile.ErrNotPerfData) && f.path == "" {
		err = fmt.Errorf("%w; to read a file instead, name it with -i", err)
	}
	return in, r.describe(err)
}

func (f *inputFlags) start(r *recording, path string, opts resolve.Options) error {
	in, err := f.openInput(r, path)
	if err != nil {
		return err
	}
	r.cleanup = in.CloseRecording // a bundle's files have no names, and go with the process
	const largeRecording = 64 << 20
	if in.Size() > largeRecording {
		collectLate(20)
	} else {
		collectLate(100)
	}
	f.symbols.config = f.std.config
	if err := f.symbols.apply(&opts); err != nil {
		return err
	}
	if err := f.filter.apply(&opts.Filter, in.Reopen); err != nil {
		return err
	}
	if len(opts.Filter.CPUs) > 0 && !resolve.SamplesHave(in.Header(), perffile.SampleCPU) {
		return errors.New("--cpu: " + keys.CPU.Needs.Lack)
	}
	r.filter = opts.Filter
	r.kernel = in.WithBundle(opts).Kernel
	r.Session, err = in.Session(opts)
	return err
}

// checkFile refuses, as perf does, a recording that another user could have
// prepared: it names files that are then opened.
func (f *inputFlags) checkFile(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && f.path == "" && path == defaultRecording {
		return errors.New("there is no perf.data here; make one with 'bpfprof record', or name a recording with -i")
	}
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(path, "data")); info.IsDir() && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is a directory, and not one that 'perf record --threads' made; name a recording in it", path)
	}
	// An anonymous pipe belongs to the user whose shell ran sudo.
	if files.IsForeign(info) && !f.force && (info.Mode()&fs.ModeNamedPipe == 0 || !isDescriptorPath(path)) {
		return fmt.Errorf("%s is not owned by you or root; use -f to read it anyway", path)
	}
	return nil
}

func isDescriptorPath(path string) bool {
	return strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/") || strings.HasPrefix(path, "/proc/")
}

func (r *recording) describe(err error) error {
	if pathErr := (*fs.PathError)(nil); err == nil || errors.As(err, &pathErr) {
		return err
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

// run reads the recording, with a progress bar on a terminal. A handler that
// prints should call Run instead.
func (r *recording) run(h resolve.Handler) error {
	if bar := newProgressBar(r.std.err, r.Reader()); bar != nil {
		defer bar.clear()
		sample := h.Sample
		h.Sample = func(s *resolve.Sample) error {
			if bar.tick(); sample == nil {
				return nil
			}
			return sample(s)
		}
	}
	return r.describe(r.Run(h))
}

// sayNotes prints what is missing from the recording, or unknown in it.
func (r *recording) sayNotes() {
	for _, note := range r.Notes() {
		r.std.say(note)
	}
}

// whyNoSamples explains that a recording which was read gave no sample.
func (r *recording) whyNoSamples() string {
	if r.Reader().Counts()[perffile.RecordSample] == 0 {
		return r.name + " has no samples; record for longer, or with a higher -F"
	}
	return "no sample passes the filters"
}

// close gives up every descriptor. Names and source lines can still be looked up.
func (r *recording) close() { r.cleanup() }
