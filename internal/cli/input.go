package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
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
	state := awaitStdin(f.std.in)
	if _, err := os.Stat(defaultRecording); state.hasInput() || state == stdinIdle && err != nil {
		return standardStream
	}
	state.sayPassedOver(f.std, defaultRecording)
	return defaultRecording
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

func (f *inputFlags) start(r *recording, path string, opts resolve.Options) (err error) {
	var in *input.Input
	if path == standardStream {
		in, err = input.New(f.std.in)
		err = r.describe(err)
	} else if err = f.checkFile(path); err == nil {
		in, err = input.Open(path)
	}
	if err != nil {
		return err
	}
	r.cleanup = in.Close
	const largeRecording = 64 << 20
	if in.Size() > largeRecording {
		collectLate(20)
	} else {
		collectLate(100)
	}
	if err := f.symbols.apply(&opts); err != nil {
		return err
	}
	if err := f.filter.apply(&opts.Filter, in.Reopen); err != nil {
		return err
	}
	if len(opts.Filter.CPUs) > 0 && !samplesHave(in.Header(), perffile.SampleCPU) {
		return errors.New("--cpu: " + noCPUs)
	}
	r.filter = opts.Filter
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
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && !f.force && stat.Uid != 0 && int(stat.Uid) != os.Geteuid() && info.Mode()&fs.ModeNamedPipe == 0 {
		return fmt.Errorf("%s is not owned by you or root; use -f to read it anyway", path)
	}
	return nil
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

func (r *recording) close() { r.cleanup() }
