package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/archive"
	"github.com/bpfprof/bpfprof/internal/view/bundle"
)

func init() { register(newArchiveCommand) }

const bundleSuffix = ".tar.zst"

type archiveFlags struct {
	in              inputFlags
	output          string
	keepStackMemory bool
	all, unpack     bool
}

func newArchiveCommand(std *streams) *cobra.Command {
	f := archiveFlags{in: inputFlags{std: std, readTwice: true}}
	cmd := &cobra.Command{
		Use:   "archive [FILE]",
		Short: "Pack a recording with its binaries, for another machine",
		Long: `Pack a recording into one bundle with everything that names its samples:
binaries, debug files, modules, perf maps, jitdumps and, for a recording by perf,
kallsyms. The files of --kallsyms and --vmlinux are packed too, and need not be
given again. Stack memory, which --call-graph dwarf records and which holds the
environment, is replaced by the unwound stacks. An earlier bundle becomes .old.
Every command opens the bundle with -i, as it does what perf archive makes.`,
		Example: `  bpfprof archive                       # writes perf.data.tar.zst
  bpfprof report -i perf.data.tar.zst   # anywhere`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	f.in.addInput(flags)
	flags.StringVarP(&f.output, "output", "o", "", "write the bundle to `FILE`; - is standard output (default: the recording's name and "+bundleSuffix+")")
	flags.BoolVar(&f.keepStackMemory, "keep-stack-memory", false, "pack the stack memory of --call-graph dwarf, with any secrets in it")
	f.in.symbols.addSymfs(flags)
	f.in.symbols.addKernelFiles(flags)
	flags.BoolVar(&f.all, "all", true, "include the recording, as perf does only when asked")
	flags.BoolVar(&f.unpack, "unpack", false, "")
	flags.Lookup("unpack").Hidden = true
	return cmd
}

func (f *archiveFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(args); err != nil {
		return err
	}
	if len(args) > 0 {
		f.in.path = args[0]
	}
	std := f.in.std
	path := f.in.resolvedPath()
	output := exportFile(cmp.Or(f.output, bundleName(path)))
	if err := checkBundleOutput(std, output, inputsOf(cmd, "output", []string{path})); err != nil {
		return err
	}
	r, err := f.in.openPath(path, resolve.Options{Inline: resolve.InlineNever})
	if err != nil {
		return err
	}
	defer r.close()
	contents, err := bundle.Gather(r.Session, r.run, bundle.Options{Kernel: r.kernel, KeepStackMemory: f.keepStackMemory})
	if err != nil {
		return err
	}
	var packed int
	err = output.replace(std, files.Options{KeepOld: true}, func(w io.Writer) (err error) {
		packed, err = contents.Write(w)
		return err
	})
	if err != nil {
		return err
	}
	r.sayNotes()
	if contents.DropsStackMemory() {
		std.say("the bundle has the unwound stacks and no stack memory; --keep-stack-memory packs that too, secrets included")
	}
	if !output.isStdout() {
		std.say(fmt.Sprintf("wrote %s with the recording and %d of the files that name its samples; open it with 'bpfprof report -i %[1]s'", output, packed))
	}
	return nil
}

func (f *archiveFlags) check(args []string) error {
	switch kallsyms, err := os.Stat(f.in.symbols.kallsyms); {
	case f.unpack:
		return errors.New("a bundle needs no unpacking: give it to any command with -i. For perf, run 'tar -xf BUNDLE -C ~/.debug'")
	case !f.all:
		return errors.New("a bundle always holds its recording")
	case len(args) > 0 && f.in.path != "":
		return errors.New("name the recording either with -i or as an argument, not both")
	case err == nil && !kallsyms.Mode().IsRegular():
		return errors.New("a pipe cannot be read twice, as archive must; save --kallsyms to a file first")
	}
	return nil
}

// bundleName gives perf.data.tar.zst for perf.data, also if that is compressed or comes from a pipe.
func bundleName(recording string) string {
	if info, err := os.Stat(recording); recording == standardStream || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return defaultRecording + bundleSuffix
	}
	name := filepath.Clean(recording)
	for _, suffix := range []string{".zst", ".gz", ".xz", ".bz2", ".tar"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name + bundleSuffix
}

func checkBundleOutput(std *streams, output exportFile, inputs []namedInput) error {
	if output.isStdout() && isTerminal(std.out) {
		return errors.New("a bundle is not text; redirect the output, or name a file with -o")
	}
	if err := output.checkAgainst(std, archive.BundleContent, inputs); err != nil || output.isStdout() {
		return err
	}
	target, err := files.Resolve(string(output))
	if err != nil || !files.Exists(target) {
		return err
	}
	// The earlier bundle is about to take this name.
	if old, err := os.Lstat(target + files.OldSuffix); err == nil {
		return checkNotAnInput(std, target+files.OldSuffix, old, inputs)
	}
	return nil
}
