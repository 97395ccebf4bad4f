package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/cli/config"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// symbolFlags say where names come from.
type symbolFlags struct {
	binaries          usym.Pool // of all the recordings that a command reads
	kallsyms, vmlinux string
	ignoreVmlinux     bool
	prefer            string
	symfs             string
	noDemangle        bool
	objects           bpfObjects
	flags             *pflag.FlagSet
	config            config.Values
}

// symbolFlagNames are those that add defines.
var symbolFlagNames = []string{"kallsyms", "vmlinux", "ignore-vmlinux", "kernel-symbols", "symfs", "no-demangle", bpfObjectFlagName}

func (f *symbolFlags) add(flags *pflag.FlagSet) {
	f.flags = flags
	f.addKernelFiles(flags)
	choiceFlag(flags, &f.prefer, "kernel-symbols", "the `SOURCE` to believe where both name an address: kallsyms or vmlinux", "kallsyms", "vmlinux")
	f.addSymfs(flags)
	f.objects.add(flags)
	flags.BoolVar(&f.noDemangle, "no-demangle", false, "leave C++ and Rust names mangled")
}

func (f *symbolFlags) addSymfs(flags *pflag.FlagSet) {
	flags.StringVar(&f.symfs, "symfs", "", "look for binaries under `DIR`, a copy of the recorded machine's root")
}

func (f *symbolFlags) addKernelFiles(flags *pflag.FlagSet) {
	flags.StringVar(&f.kallsyms, "kallsyms", "", "take kernel symbols from `FILE`, a copy of the recorded machine's /proc/kallsyms")
	flags.StringVarP(&f.vmlinux, "vmlinux", "k", "", "take kernel symbols, lines and code from the ELF `FILE`")
	flags.BoolVar(&f.ignoreVmlinux, "ignore-vmlinux", false, "use no vmlinux, given or found")
}

// apply sets the symbol options.
func (f *symbolFlags) apply(opts *resolve.Options) error {
	cache := string(cmp.Or(f.config.Cache(), os.DevNull)) // to a Finder, "" is the default one
	caches := []string{cache}
	if f.symfs != "" {
		if info, err := os.Stat(f.symfs); err != nil || !info.IsDir() {
			return fmt.Errorf("--symfs: %s is not a directory", f.symfs)
		}
		caches = append(caches, filepath.Join(f.symfs, ".debug"))
	}
	opts.Kernel = kernelsym.Options{
		Kallsyms: f.kallsyms, Vmlinux: f.vmlinux,
		IgnoreVmlinux: f.ignoreVmlinux, PreferVmlinux: f.prefersVmlinux(), CacheDirs: caches, Symfs: f.symfs,
	}
	opts.BPFObjects = f.objects
	opts.User.Symfs = f.symfs
	opts.User.CacheDir = cache
	opts.User.Pool = &f.binaries
	opts.User.NoDemangle = f.noDemangle
	unlessGiven(f.flags, &opts.User.NoDemangle, f.config.Annotate.NoDemangle, "no-demangle")
	return nil
}

func (f *symbolFlags) prefersVmlinux() bool {
	prefers := f.prefer == "vmlinux"
	if f.flags != nil {
		unlessGiven(f.flags, &prefers, f.config.PreferVmlinux, "kernel-symbols")
	}
	return prefers
}

// checkOneKernel refuses --kallsyms for recordings of two kernels, one of which it would name wrongly.
func (f *symbolFlags) checkOneKernel(a, b *perffile.Header) error {
	if f.kallsyms == "" || a.OSRelease == "" || b.OSRelease == "" || a.OSRelease == b.OSRelease {
		return nil
	}
	return fmt.Errorf("--kallsyms fits one kernel, and the recordings are from %s and %s; "+
		"pack each with its own, by 'bpfprof archive --kallsyms FILE', and give the bundles instead", a.OSRelease, b.OSRelease)
}
