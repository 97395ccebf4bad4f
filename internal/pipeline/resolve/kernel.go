package resolve

import (
	"path"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/timeline"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

const kernelName = "[kernel.kallsyms]"

// kernelSpace is the kernel's part of every address space.
type kernelSpace struct {
	symbols *kernelsym.Resolver
	// generated is the code that records announce. It comes before all symbols.
	generated timeline.Table[*Object]
	// static caches the addresses that mean the same all through a recording,
	// exact ones and return addresses.
	static     [2]locationTable
	core       *Object
	start, end uint64             // of the core, if recorded
	modules    map[string]*Object // by name
	listed     map[uint64]*Object // generated code that only kallsyms knows, by address
}

func (s *Session) initKernel() (err error) {
	k := &s.kernel
	if k.symbols, err = kernelsym.NewResolver(s.opts.Kernel); err != nil {
		return err
	}
	k.modules, k.listed = map[string]*Object{}, map[uint64]*Object{}
	k.core = k.newObject(kernelName, kernelName)
	s.describeKernel(perffile.Mmap{})
	return nil
}

func (k *kernelSpace) newObject(name, path string) *Object {
	return &Object{Name: name, Path: path, Kind: KindKernel, Mode: perffile.ModeKernel, source: kernelSource{k.symbols}}
}

// describeKernel takes the kernel's mapping, named for the symbol at its Offset.
func (s *Session) describeKernel(m perffile.Mmap) {
	core := s.kernel.core
	if core.BuildID = m.BuildID; !core.BuildID.Known() {
		core.BuildID = s.buildIDOf(kernelName)
	}
	for _, id := range s.header.BuildIDs { // perf stores it under the path of a vmlinux that it found
		if id.Mode == perffile.ModeKernel && !core.BuildID.Known() && strings.Contains(path.Base(id.Path), "vmlinux") {
			core.BuildID = id.ID
		}
	}
	_, anchor, _ := strings.Cut(m.Path, "]")
	s.kernel.symbols.SetKernel(kernelsym.Kernel{
		Hostname: s.header.Hostname, Release: s.header.OSRelease, BuildID: core.BuildID,
		Anchor: anchor, AnchorAddr: m.Offset, Length: m.Len, Saves: s.header.Native,
	})
}

func (s *Session) addKernelMapping(m perffile.Mmap) {
	k := &s.kernel
	k.static = [2]locationTable{}
	clear(s.marker.plain[:])
	if strings.HasPrefix(m.Path, strings.TrimSuffix(kernelName, "]")) {
		if k.start != m.Addr || k.end == 0 {
			k.start, k.end = m.Addr, m.Addr+min(m.Len, 1<<64-1-m.Addr)
			k.core.base = m.Addr
			s.describeKernel(m)
			k.symbols.Prefetch()
		}
		return
	}
	name, ok := moduleName(m.Path)
	if !ok {
		return
	}
	o := k.newObject("["+name+"]", m.Path)
	o.base = m.Addr
	if o.BuildID = m.BuildID; !o.BuildID.Known() {
		o.BuildID = s.buildIDOf(m.Path)
	}
	if !o.BuildID.Known() {
		o.Path = o.Name // as in perf
	}
	k.modules[name] = o
	k.symbols.AddModule(kernelsym.Module{Name: name, Start: m.Addr, End: m.Addr + m.Len, BuildID: o.BuildID})
}

// moduleName takes "[name]" or the path of a module's file.
func moduleName(mapped string) (string, bool) {
	name := strings.Trim(mapped, "[]")
	if strings.HasPrefix(mapped, "/") {
		name, _, _ = strings.Cut(path.Base(mapped), ".ko")
	}
	return strings.ReplaceAll(name, "-", "_"), name != mapped
}

// KernelLocation resolves a kernel address as it was at a time up to Now.
func (s *Session) KernelLocation(addr, time uint64) *Location {
	return s.kernelLocation(addr, time, exact)
}

func (s *Session) kernelLocation(addr, time uint64, role addressRole) *Location {
	k := &s.kernel
	generated := k.generated.InBounds(addr)
	if generated {
		if o := k.generated.At(addr, time); o != nil {
			return s.location(o, addr, role)
		}
	}
	l := k.static[role&1].get(addr)
	if l == nil {
		l = s.location(s.staticKernelObject(addr), addr, role)
		k.static[role&1].put(addr, l)
	}
	// kallsyms lists generated code as of one moment. Where records have
	// spoken, they alone know what was there.
	if generated && l.Function != nil && k.listed[l.Function.Start] == l.Object && k.generated.Ever(addr) {
		return s.location(s.unknownObject(perffile.ModeKernel), addr, role)
	}
	return l
}

func (s *Session) staticKernelObject(addr uint64) *Object {
	k := &s.kernel
	sym, named := k.symbols.Lookup(addr)
	switch module := k.symbols.ModuleAt(addr); {
	case named && sym.Generated():
		if k.listed[sym.Addr] == nil {
			k.listed[sym.Addr] = s.newGeneratedObject(sym.Name, sym.Addr, sym.Size, sym.Module == kernelsym.BPFModule, 0)
		}
		return k.listed[sym.Addr]
	case named && sym.Module != "":
		if k.modules[sym.Module] == nil {
			k.modules[sym.Module] = k.newObject("["+sym.Module+"]", "["+sym.Module+"]")
		}
		return k.modules[sym.Module]
	case named:
		return k.core
	case module != nil && !k.generated.Ever(addr):
		return k.modules[module.Name]
	case k.start <= addr && addr < k.end:
		return k.core
	}
	return s.unknownObject(perffile.ModeKernel)
}

// forget drops ended code, and the unknown addresses that it leaves behind.
func (k *kernelSpace) forget(before uint64) {
	k.generated.Forget(before)
	k.static = [2]locationTable{}
}

// kernelSource is the content of the kernel and of its modules.
type kernelSource struct{ symbols *kernelsym.Resolver }

// symbol takes a return address as it is. kallsyms has no sizes, so the byte
// before a function always seems to belong to another, and the kernel plants
// return addresses at the very start of its trampolines.
func (k kernelSource) symbol(addr uint64, _ bool) (name string, start, size uint64, ok bool) {
	s, ok := k.symbols.Lookup(addr)
	return s.Name, s.Addr, s.Size, ok && !s.Generated()
}

func (k kernelSource) lines(addr uint64) []Line { return linesOf(k.symbols.Lines(addr)) }

func (k kernelSource) code(addr, size uint64) ([]byte, error) { return k.symbols.Code(addr, size) }

// The kernel functions through which traps and interrupts enter, on x86 and arm64.
var (
	trapEntries = []string{"asm_sysvec_", "asm_common_interrupt", "asm_spurious_interrupt", "asm_exc_", "el1h_64_"}
	// A fault is not among these: the code that faulted caused it.
	interruptEntries = []string{
		"asm_sysvec_", "sysvec_", "asm_common_interrupt", "common_interrupt", "asm_spurious_interrupt",
		"asm_exc_nmi", "exc_nmi", "end_repeat_nmi", "apic_timer_interrupt", "ret_from_intr",
		"el0t_64_irq", "el0t_64_fiq", "el0_interrupt", "el1h_64_irq", "el1h_64_fiq", "el1_interrupt", "el1_irq", "gic_handle_irq", "call_on_irq_stack",
		"irq_exit", "__irq_exit_rcu", "__do_softirq", "handle_softirqs", "__softirqentry_text_start",
	}
)

func hasAnyPrefix(name string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
