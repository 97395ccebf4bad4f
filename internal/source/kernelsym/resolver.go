package kernelsym

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Options says where kernel symbols come from.
type Options struct {
	Kallsyms      string // a file that the user vouches for
	Vmlinux       string
	IgnoreVmlinux bool
	PreferVmlinux bool     // ask vmlinux before kallsyms
	CacheDirs     []string // laid out like perf's build-id cache
	Symfs         string   // stands for the root of the recorded machine
}

// Kernel is what a recording says of the kernel that it was made on.
type Kernel struct {
	Hostname, Release string
	BuildID           elfobj.BuildID
	// Anchor names a symbol that was at AnchorAddr, which tells where KASLR put
	// the kernel. The address is 0 if it was hidden from the recorder.
	Anchor     string
	AnchorAddr uint64
	Length     uint64 // of its mapping from there on, or 0
	// Saves says that the recording carries the symbols that it uses.
	Saves bool
}

// Module is a module that a recording says was loaded.
type Module struct {
	Name       string
	Start, End uint64
	BuildID    elfobj.BuildID
}

// Resolver names the addresses of one recording, other than generated code
// that its records describe. It asks, in order: the kallsyms file given, the
// symbols in the recording, a kallsyms of the same kernel build, and vmlinux.
type Resolver struct {
	opts    Options
	kernel  Kernel
	modules []Module // by address
	saved   saved

	givenTable  *Table
	givenImage  *elfobj.File
	given       func() *placedTable
	found       func() search
	vmlinux     func() *image
	moduleFiles moduleFiles

	problems []string
	missed   bool // an address had no source to ask
}

// NewResolver reads the files that opts names.
func NewResolver(opts Options) (*Resolver, error) {
	r := &Resolver{opts: opts}
	if opts.Kallsyms != "" {
		var err error
		switch r.givenTable, err = LoadKallsyms(opts.Kallsyms); {
		case errors.Is(err, ErrHidden):
			r.problem(err.Error() + ". " + cureForHidden)
		case err != nil:
			return nil, fmt.Errorf("cannot use --kallsyms: %w", err)
		case r.givenTable.Rejected > 0:
			r.problem(fmt.Sprintf("%s: left out %d lines that are not symbols, first line %d; %s",
				opts.Kallsyms, r.givenTable.Rejected, r.givenTable.FirstRejected, wantedForm))
		}
	}
	if opts.Vmlinux != "" && !opts.IgnoreVmlinux {
		var err error
		if r.givenImage, err = openGivenVmlinux(opts.Vmlinux); err != nil {
			return nil, err
		}
	}
	r.SetKernel(Kernel{})
	return r, nil
}

// CureForHidden goes with ErrHidden.
const CureForHidden = "read kallsyms as root, with 'sysctl kernel.kptr_restrict=1' or lower"

const cureForHidden = "Kernel addresses are shown raw; " + CureForHidden

func (r *Resolver) problem(text string) {
	if !slices.Contains(r.problems, text) {
		r.problems = append(r.problems, text)
	}
}

// SetKernel says which kernel the addresses belong to.
func (r *Resolver) SetKernel(k Kernel) {
	r.kernel = k
	r.given = sync.OnceValue(r.placeGiven)
	r.found = sync.OnceValue(func() search { return findKallsyms(k, r.opts) })
	r.vmlinux = sync.OnceValue(r.openVmlinux)
}

// Prefetch starts reading kallsyms on another core, if it is going to be needed.
func (r *Resolver) Prefetch() {
	if r.opts.Kallsyms == "" && !r.kernel.Saves {
		go r.found()
	}
}

// AddModule records where a module was loaded.
func (r *Resolver) AddModule(m Module) {
	i := sort.Search(len(r.modules), func(i int) bool { return r.modules[i].Start >= m.Start })
	if i < len(r.modules) && r.modules[i].Start == m.Start {
		r.modules[i] = m
	} else {
		r.modules = slices.Insert(r.modules, i, m)
	}
}

// ModuleAt returns the module that the recording has at addr, or nil.
func (r *Resolver) ModuleAt(addr uint64) *Module {
	i := sort.Search(len(r.modules), func(i int) bool { return r.modules[i].Start > addr }) - 1
	if i < 0 || addr >= r.modules[i].End {
		return nil
	}
	return &r.modules[i]
}

// AddSymbols adds a perffile.PrivateKernelSymbols payload.
func (r *Resolver) AddSymbols(payload []byte) error { return r.saved.addSymbols(payload) }

// AddCode adds a perffile.PrivateKernelCode payload, which it keeps.
func (r *Resolver) AddCode(payload []byte) error { return r.saved.addCode(payload) }

// Lookup returns the symbol that covers addr, at the recording's addresses.
func (r *Resolver) Lookup(addr uint64) (Symbol, bool) {
	if r.opts.PreferVmlinux {
		if s, ok := r.vmlinux().lookup(addr); ok {
			return s, true
		}
	}
	table := r.given()
	if s, ok := table.lookup(addr, r.ModuleAt(addr)); ok {
		if own, saved := r.saved.lookup(addr); saved && own.Addr != s.Addr && own.Name != s.Name {
			r.doubtGiven()
		}
		return s, true
	}
	if s, ok := r.saved.lookup(addr); ok {
		return s, true
	}
	if r.opts.Kallsyms == "" && len(r.saved.symbols) == 0 {
		table = r.found().table
		// Generated code in a kallsyms from another time may be other code.
		if s, ok := table.lookup(addr, r.ModuleAt(addr)); ok && !s.Generated() {
			return s, true
		}
	}
	hasNames := table != nil || len(r.saved.symbols) > 0
	if hasNames && r.givenImage == nil {
		return Symbol{}, false
	}
	r.missed = r.missed || !hasNames && r.vmlinux() == nil
	return r.vmlinux().lookup(addr)
}

// Lines returns the source position of addr from vmlinux or a module's file, innermost first.
func (r *Resolver) Lines(addr uint64) []elfobj.Frame {
	if m := r.ModuleAt(addr); m != nil {
		return r.moduleLines(m, addr)
	}
	return r.vmlinux().lines(addr)
}

// SavedCode returns up to size bytes at addr from the first copy that the
// recorder made since a time, or nil.
func (r *Resolver) SavedCode(addr, size, since uint64) []byte {
	return r.saved.codeAt(addr, size, since)
}

// Code returns the kernel's code at addr: as it ran if the recording has it,
// and else from vmlinux.
func (r *Resolver) Code(addr, size uint64) ([]byte, error) {
	if code := r.SavedCode(addr, size, 0); code != nil {
		return code, nil
	}
	if r.ModuleAt(addr) != nil {
		return nil, errors.New("the recording does not have the code of this module; record with --kcore")
	}
	img := r.vmlinux()
	if img == nil {
		return nil, errors.New("the recording does not have this kernel code; record with --kcore, or give --vmlinux FILE")
	}
	code, err := img.codeFile().Code(addr-img.slide, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; record with --kcore, or give a whole vmlinux", img.codeFile().Path(), err)
	}
	return code, nil
}

// Problems describes files that could not be used.
func (r *Resolver) Problems() []string { return r.problems }

// Unnamed says why kernel addresses had no names, with the cure, or returns "".
func (r *Resolver) Unnamed() string {
	if !r.missed || r.opts.Kallsyms != "" { // Problems explains a file that was given
		return ""
	}
	return r.found().failure
}
