package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/archive"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

func init() { register(newArchiveCommand) }

const (
	bundleSuffix = ".tar.zst"
	kernelObject = "[kernel.kallsyms]"
)

func newArchiveCommand(std *streams) *cobra.Command {
	in := inputFlags{std: std}
	var output string
	var unpack bool
	cmd := &cobra.Command{
		Use:   "archive [FILE]",
		Short: "Pack a recording with its binaries, for another machine",
		Long: `Pack a recording into one bundle with everything that names its samples:
binaries, debug files, perf maps and, for a recording by perf, kallsyms.
The files of --kallsyms and --vmlinux are packed too, and need not be given again.
Every command opens the bundle with -i, as it does what perf archive makes.`,
		Example: `  bpfprof archive                       # writes perf.data.tar.zst
  bpfprof report -i perf.data.tar.zst   # anywhere`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if unpack {
				return errors.New("a bundle needs no unpacking: give it to any command with -i. For perf, run 'tar -xf BUNDLE -C ~/.debug'")
			}
			if all, _ := cmd.Flags().GetBool("all"); !all {
				return errors.New("a bundle always holds its recording")
			}
			if len(args) > 0 && in.path != "" {
				return errors.New("name the recording either with -i or as an argument, not both")
			}
			if len(args) > 0 {
				in.path = args[0]
			}
			return runArchive(&in, output, cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	in.addInput(flags)
	flags.StringVarP(&output, "output", "o", "", "write the bundle to `FILE`; - is standard output (default: the recording's name and "+bundleSuffix+")")
	flags.StringVar(&in.symbols.symfs, "symfs", "", "look for binaries under `DIR`, a copy of the recorded machine's root")
	in.symbols.addKernelFiles(flags)
	flags.Bool("all", true, "include the recording, as perf does only when asked")
	flags.BoolVar(&unpack, "unpack", false, "")
	flags.Lookup("unpack").Hidden = true
	return cmd
}

func runArchive(in *inputFlags, output string, stderr io.Writer) error {
	path := in.resolvedPath()
	info, err := os.Stat(path)
	switch {
	case path == standardStream || err == nil && !info.Mode().IsRegular() && !info.IsDir():
		return errors.New("a pipe cannot be read twice, as archive must; save the recording to a file first")
	case archive.IsBundle(path):
		return fmt.Errorf("%s is packed already; archive takes a plain recording", path)
	case output == standardStream && isTerminal(in.std.out):
		return errors.New("a bundle is not text; redirect the output, or name a file with -o")
	}
	output = cmp.Or(output, filepath.Clean(path)+bundleSuffix)
	if target, err := os.Stat(output); err == nil && os.SameFile(info, target) {
		return fmt.Errorf("the bundle would overwrite the recording %s; choose another -o", path)
	}
	if output != standardStream {
		if err := checkOverwrite(output, archive.BundleContent); err != nil {
			return err
		}
	}
	if info, err := os.Stat(in.symbols.kallsyms); err == nil && !info.Mode().IsRegular() {
		return errors.New("a pipe cannot be read twice, as archive must; save --kallsyms to a file first")
	}
	r, err := in.openPath(path, resolve.Options{Inline: resolve.InlineNever})
	if err != nil {
		return err
	}
	defer r.close()
	objects, err := sampledObjects(r)
	if err != nil {
		return err
	}
	given, err := givenKernelFiles(&in.symbols, objects)
	if err != nil {
		return err
	}
	var packed int
	pack := func(w io.Writer) error {
		bundle := archive.NewWriter(w)
		bundle.AddRecording(path)
		for _, file := range slices.Sorted(maps.Keys(given)) {
			bundle.AddKernelFile(file, given[file])
		}
		packed = len(given) + addObjects(bundle, objects, r.Header().Native || in.symbols.kallsyms != "")
		return bundle.Close()
	}
	if output == standardStream {
		err = pack(in.std.out)
	} else {
		err = writePrivately(output, pack)
	}
	if err != nil {
		return err
	}
	r.sayNotes()
	if output != standardStream {
		say(stderr, fmt.Sprintf("wrote %s with the recording and %d of the files that name its samples; open it with 'bpfprof report -i %[1]s'", output, packed))
	}
	return nil
}

// givenKernelFiles returns the paths that the flags give, unless a reader would refuse one.
func givenKernelFiles(f *symbolFlags, objects []*resolve.Object) (map[archive.KernelFile]string, error) {
	given := map[archive.KernelFile]string{}
	if f.kallsyms != "" {
		given[archive.Kallsyms] = f.kallsyms
	}
	if f.vmlinux == "" || f.ignoreVmlinux {
		return given, nil
	}
	image, err := elfobj.Open(f.vmlinux)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o.Name == kernelObject && o.BuildID.Known() && !o.BuildID.Matches(image.BuildID()) {
			return nil, fmt.Errorf("cannot use --vmlinux: the build id of %s is %q, and the recorded kernel's is %v", f.vmlinux, image.BuildID(), o.BuildID)
		}
	}
	given[archive.Vmlinux] = f.vmlinux
	return given, nil
}

// addObjects returns how many of the objects it found a file for.
func addObjects(bundle *archive.Writer, objects []*resolve.Object, hasKernelSymbols bool) (packed int) {
	for _, o := range objects {
		if binary := o.Binary(); binary != nil {
			bundle.AddBinary(o.BinaryRef(), binary)
			packed++
		} else if perfMaps := o.PerfMaps(); len(perfMaps) > 0 {
			for pid, symbols := range perfMaps {
				bundle.AddPerfMap(pid, symbols)
			}
			packed++
		} else if o.Name == kernelObject && !hasKernelSymbols {
			if text := kallsymsOf(o.BuildID); text != nil {
				bundle.AddKallsyms(o.BuildID, text)
				packed++
			}
		}
	}
	return packed
}

// kallsymsOf returns the symbols of a kernel build: the running kernel's, or the copy that perf keeps.
func kallsymsOf(id elfobj.BuildID) []byte {
	if !id.Known() {
		return nil
	}
	paths := []string{filepath.Join(buildcache.DefaultDir().Link(id), buildcache.KallsymsName)}
	if id.Matches(kernelsym.LiveBuildID("")) {
		paths = slices.Insert(paths, 0, kernelsym.LiveKallsyms)
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if _, err := kernelsym.ParseKallsyms(bytes.NewReader(text)); err == nil && len(text) > 0 {
			// BPF programs come and go; those of the recording are in its records.
			lines := slices.DeleteFunc(bytes.SplitAfter(text, []byte("\n")), func(line []byte) bool { return bytes.HasSuffix(line, []byte("[bpf]\n")) })
			return bytes.Join(lines, nil)
		}
	}
	return nil
}
