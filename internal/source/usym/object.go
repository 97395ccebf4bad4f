package usym

import (
	"debug/elf"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Symbol is a named range of code.
type Symbol struct {
	Name  string
	Start uint64 // a file offset in an Object, an address in a PerfMap
	Size  uint64
}

// Frame is a source position and the function that it lies in.
type Frame = elfobj.Frame

// Object is a binary with its debug files. It holds no descriptor and needs no
// closing. Each table is loaded by the first call that needs it; none caches
// answers, so callers should.
type Object struct {
	finder *Finder
	ref    Ref
	file   *elfobj.File

	warned, warnedOfSplit atomic.Bool

	debug     func() *elfobj.File // the separate debug file, or nil
	symbols   func() *elfobj.Symbols
	discarded func() *elfobj.Symbols // the debug file's, where the binary has a table too; or nil
	shared    func() *elfobj.File    // what dwz moved out of the DWARF, or nil
	lines     func() *elfobj.LineTable
	used      [2]atomic.Pointer[elfobj.File] // the binary, and the debug file once found
}

func newObject(finder *Finder, ref Ref, file *elfobj.File) *Object {
	o := &Object{finder: finder, ref: ref, file: file}
	o.used[0].Store(file)
	o.debug = sync.OnceValue(o.loadDebugFile)
	o.symbols = sync.OnceValue(o.loadSymbols)
	o.discarded = sync.OnceValue(o.loadDiscardedSymbols)
	o.shared = sync.OnceValue(func() *elfobj.File { return finder.findSharedDebugFile(ref, o.dwarfFile()) })
	o.lines = sync.OnceValue(o.loadLines)
	return o
}

func (o *Object) loadDebugFile() *elfobj.File {
	if o.file.HasDWARF() && o.file.HasSymtab() {
		return nil
	}
	debug := o.finder.findDebugFile(o.ref, o.file)
	if debug == nil {
		debug = o.finder.server.fetch(o.file.BuildID(), "debuginfo")
	}
	o.used[1].Store(debug)
	return debug
}

func (o *Object) loadSymbols() *elfobj.Symbols {
	if o.file.HasSymtab() {
		return elfobj.NewSymbols(o.rename, o.file)
	}
	if debug := o.debug(); debug != nil && debug.HasSymtab() {
		return elfobj.NewSymbols(o.rename, o.file, debug)
	}
	return elfobj.NewSymbols(o.rename, o.file, o.file.MiniDebugInfo())
}

// loadDiscardedSymbols serves a binary that kept only some symbols, as after strip -x.
func (o *Object) loadDiscardedSymbols() *elfobj.Symbols {
	if !o.file.HasSymtab() || o.debug() == nil {
		return nil
	}
	return elfobj.NewSymbols(o.rename, o.file, o.debug())
}

// dwarfFile returns the file that has the DWARF, if any has.
func (o *Object) dwarfFile() *elfobj.File {
	if !o.file.HasDWARF() && o.debug() != nil {
		return o.debug()
	}
	return o.file
}

func (o *Object) loadLines() *elfobj.LineTable {
	if !o.dwarfFile().HasDWARF() {
		return nil
	}
	table := elfobj.NewLineTable(o.rename, o.dwarfFile(), o.shared())
	table.UseSplitFiles(func(name string) []string { return o.finder.splitFiles(o.ref, o.dwarfFile(), name) })
	return table
}

func (o *Object) rename(name string) string {
	if o.finder.opts.NoDemangle {
		return name
	}
	return Demangle(name)
}

// warnOfDamage says once that lookups fail because of a damaged file.
func (o *Object) warnOfDamage() {
	for i := range o.used {
		if file := o.used[i].Load(); file != nil && file.Damage() != nil && !o.warned.Swap(true) {
			o.finder.opts.Warn(fmt.Sprintf("%s is damaged, so names or lines are missing: %v; give a good copy with --symfs DIR",
				file.Path(), file.Damage()))
		}
	}
}

func (o *Object) warnOfSplitFile() {
	if name := o.lines().MissingSplitFile(); name != "" && !o.warnedOfSplit.Swap(true) {
		o.finder.opts.Warn(fmt.Sprintf("inlined calls are missing in %s: %s was not found, or is of another build; put its .dwo files or %s.dwp beside it",
			o.ref.Path, name, filepath.Base(o.ref.Path)))
	}
}

// Symbol returns the function at a file offset.
func (o *Object) Symbol(offset uint64) (Symbol, bool) {
	addr, ok := o.file.Address(offset)
	if !ok {
		return Symbol{}, false
	}
	sym, _, ok := o.lookup(addr)
	if !ok || addr-sym.Addr > offset {
		o.warnOfDamage()
		return Symbol{}, false
	}
	return Symbol{sym.Name, offset - (addr - sym.Addr), sym.Size}, true
}

// lookup finds the function at a virtual address in whatever stripping has left
// of the symbols. It also returns the table that had it, or nil if DWARF did.
func (o *Object) lookup(addr uint64) (elfobj.Symbol, *elfobj.Symbols, bool) {
	if sym, ok := o.symbols().Lookup(addr); ok {
		return sym, o.symbols(), true
	}
	if offset, _ := o.file.Offset(addr); !o.file.HoldsCode(offset, 1) { // data is not worth reading DWARF for
		return elfobj.Symbol{}, nil, false
	}
	if table := o.discarded(); table != nil {
		if sym, ok := table.Lookup(addr); ok {
			return sym, table, true
		}
	}
	if o.lines() == nil {
		return elfobj.Symbol{}, nil, false
	}
	sym, ok := o.lines().Function(addr)
	return sym, nil, ok
}

// Lines returns the source position of a file offset, and of each call that it
// was inlined through, innermost first; nil if there is none. The last frame is
// the function that Symbol gives. For a return address, pass the offset before it.
func (o *Object) Lines(offset uint64) []Frame {
	addr, ok := o.file.Address(offset)
	sym, named := o.Symbol(offset)
	// Stubs have no source, and to learn that from DWARF takes reading all of it.
	if !ok || strings.HasSuffix(sym.Name, "@plt") || sym.Name == ".plt" || sym.Name == "__restore_rt" {
		return nil
	}
	// Go's own table is far cheaper than its DWARF, and survives stripping.
	frames := o.file.GoLines(addr)
	if frames == nil && o.lines() != nil {
		frames = o.lines().Lookup(addr)
		o.warnOfSplitFile()
	}
	if frames == nil {
		o.warnOfDamage()
		return nil
	}
	if named {
		frames[len(frames)-1].Function = sym.Name
	}
	return frames
}

// IsStripped reports whether neither the binary nor a debug file has a full symbol table or DWARF.
func (o *Object) IsStripped() bool {
	return !o.file.HasSymtab() && !o.file.HasDWARF() && o.debug() == nil
}

// Address returns the virtual address of a file offset, as objdump shows it.
func (o *Object) Address(offset uint64) (uint64, bool) { return o.file.Address(offset) }

// Offset returns the file offset of a virtual address.
func (o *Object) Offset(addr uint64) (uint64, bool) { return o.file.Offset(addr) }

// Code returns the size bytes at a file offset, or fewer where their segment ends.
func (o *Object) Code(offset, size uint64) ([]byte, error) {
	addr, ok := o.file.Address(offset)
	if !ok {
		return nil, fmt.Errorf("%s has no code at offset %#x", o.ref.Path, offset)
	}
	code, err := o.file.Code(addr, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.ref.Path, err)
	}
	return code, nil
}

// Machine returns the architecture of the code.
func (o *Object) Machine() elf.Machine { return o.file.Header().Machine }

// BuildID returns the binary's build id, or nil. It may be known where the Ref's was not.
func (o *Object) BuildID() elfobj.BuildID { return o.file.BuildID() }

// Binary returns the file that was found.
func (o *Object) Binary() *elfobj.File { return o.file }

// DebugFile returns the separate debug file, or nil if there is none or the binary needs none.
func (o *Object) DebugFile() *elfobj.File { return o.debug() }

// SharedDebugFile returns the file that dwz moved part of the DWARF into, or nil.
func (o *Object) SharedDebugFile() *elfobj.File { return o.shared() }
