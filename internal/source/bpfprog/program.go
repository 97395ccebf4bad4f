// Package bpfprog describes BPF programs: their identity, bytecode, JIT code,
// source lines and the names that their operands stand for. A Program comes
// from the running kernel (Fetcher) or from a recording (Catalog), and looks
// the same either way.
package bpfprog

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
)

// insnSize is the size of one bytecode slot. A 64-bit load takes two.
const insnSize = 8

// Program is one load of a BPF program. Reading it from several goroutines is
// safe as long as the Catalog that it came from is not being added to.
type Program struct {
	ID    uint32
	Type  ProgType
	Tag   [8]byte
	Name  string // in full where BTF has it; may be empty
	BTFID uint32 // 0 if the program has no BTF
	Funcs []Func // the main function, then the subprograms; never empty

	// AttachPoints are all the places where it was seen attached, in order of name.
	// Attach is the first and the number of others, such as "kprobe/tcp_sendmsg +2".
	// Both are empty if unknown.
	AttachPoints []AttachPoint
	Attach       string

	// Owners are the processes that hold the program, or else the one that loaded
	// it. The first is the most likely to be its owner.
	Owners []Owner

	LoadTime      time.Duration // since boot
	UID           uint32        // of the loader
	GPL           bool
	BytecodeSize  uint32 // as the kernel reports it, even if Bytecode is missing
	JITSize       uint32 // 0 if the program is interpreted
	VerifiedInsns uint32 // 0 if unknown

	// Hidden says that the kernel withheld the JIT code and its addresses, as it
	// does under kptr_restrict.
	Hidden bool

	// LinesShifted says that the line table is wrong, as bpf_jit_harden makes it in
	// a program with subprograms. The program then has no lines.
	LinesShifted bool

	// Bytecode is the program after the verifier's rewrites, in byte order Order.
	// It is nil if the recorder did not save it or the kernel withheld it.
	Bytecode []byte
	Order    binary.ByteOrder

	// Maps are the maps that the program uses. A recording by perf has at most their ids.
	Maps []Map

	info     linear
	btf      *BTF
	callees  map[callee]string
	symbols  map[uint64]string
	target   target
	lineSkew func() uint64
	derived  *derived

	storedOrigins *Origins
	foundOrigins  func() (*Origins, error) // nil without an OriginFinder
}

// Func is the main function or a subprogram.
type Func struct {
	Name   string // as in the source; empty if unknown
	Symbol string // the kernel's bpf_prog_<tag>_<name>
	Addr   uint64 // 0 if interpreted or hidden
	Size   uint32
	Code   []byte // the JIT instructions; nil if missing

	// FirstInsn and EndInsn bound the function in the program's bytecode, in
	// 8-byte slots. If the bounds are unknown, the main function has it all.
	FirstInsn, EndInsn int

	typeID             uint32
	firstLine, endLine int
}

// Owner is a process that holds a program, one of its links, or a perf event
// that it is attached to.
type Owner struct {
	PID  int
	Comm string
}

// target is the kernel or BPF function that a tracing program was loaded for.
type target struct {
	point      AttachPoint
	function   string
	trampoline uint64 // the number in the name of its trampoline; 0 if none
}

// Contains reports whether addr is in the function's JIT code.
func (f *Func) Contains(addr uint64) bool {
	return f.Addr != 0 && addr-f.Addr < uint64(f.Size)
}

// FuncAt returns the index in Funcs of the function that holds addr.
func (p *Program) FuncAt(addr uint64) (int, bool) {
	for i := range p.Funcs {
		if p.Funcs[i].Contains(addr) {
			return i, true
		}
	}
	return 0, false
}

// TagString returns the tag as the kernel prints it.
func (p *Program) TagString() string { return hex.EncodeToString(p.Tag[:]) }

// ShortName returns the name that the loader gave the kernel, at most 15 bytes.
func (p *Program) ShortName() string { return cString(p.info.raw[infoName:][:objNameLen]) }

// MayBeCalled reports whether name is the program's, in full or as the kernel cut
// it. Without BTF, every name that would be cut to the same may be.
func (p *Program) MayBeCalled(name string) bool {
	short := p.ShortName()
	return name == p.Name || name == short || p.btf == nil && len(short) == objNameLen-1 && strings.HasPrefix(name, short)
}

// BTF returns the program's type information, or nil if it is missing.
func (p *Program) BTF() *BTF { return p.btf }

// Signature returns the C declaration of function i, or "" without BTF.
func (p *Program) Signature(i int) string { return p.btf.signature(p.Funcs[i].typeID) }

// newProgram builds what can be known without BTF. Names are set by bind.
func newProgram(l linear) *Program {
	p := &Program{
		ID:            l.u32(infoID),
		Type:          ProgType(l.u32(infoType)),
		Tag:           [8]byte(l.raw[infoTag:]),
		BTFID:         l.u32(infoBTFID),
		LoadTime:      time.Duration(l.order.Uint64(l.raw[infoLoadTime:])),
		UID:           l.u32(infoUID),
		GPL:           l.u32(infoGPL) != 0,
		BytecodeSize:  l.u32(infoBytecodeLen),
		JITSize:       l.u32(infoJITLen),
		VerifiedInsns: l.u32(infoVerifiedInsns),
		Bytecode:      l.arrays[arrayBytecode],
		Order:         l.order,
		Hidden:        l.hidden,
		info:          l,
		derived:       &derived{},
	}
	for i := range l.count(arrayMapIDs) {
		p.Maps = append(p.Maps, Map{ID: l.order.Uint32(l.record(arrayMapIDs, i))})
	}
	p.Funcs = make([]Func, max(1, l.count(arrayFuncLens), l.count(arrayFuncInfo)))
	p.placeCode()
	p.placeBytecode()
	return p
}

// placeCode gives each function its part of the JIT image, which is the code of
// all functions joined.
func (p *Program) placeCode() {
	if p.JITSize == 0 {
		return // the one address that the kernel gives is the interpreter's
	}
	l := &p.info
	image := l.arrays[arrayJIT]
	for i := range l.count(arrayFuncLens) {
		f := &p.Funcs[i]
		f.Size = l.order.Uint32(l.record(arrayFuncLens, i))
		if i < l.count(arrayAddrs) {
			f.Addr = l.order.Uint64(l.record(arrayAddrs, i))
		}
		if uint64(f.Size) > uint64(len(image)) {
			image = nil
			continue
		}
		f.Code, image = image[:f.Size:f.Size], image[f.Size:]
	}
}

// placeBytecode finds where each function starts in the bytecode.
func (p *Program) placeBytecode() {
	l := &p.info
	starts := make([]int, l.count(arrayFuncInfo))
	for i := range starts {
		rec := l.record(arrayFuncInfo, i)
		starts[i] = int(l.order.Uint32(rec))
		p.Funcs[i].typeID = l.order.Uint32(rec[4:])
	}
	if len(starts) != len(p.Funcs) {
		starts = p.subprogramStarts()
	}
	if len(starts) != len(p.Funcs) {
		starts = []int{0}
	}
	end := int(p.BytecodeSize / insnSize)
	for i := len(starts) - 1; i >= 0; i-- {
		start := min(starts[i], end)
		p.Funcs[i].FirstInsn, p.Funcs[i].EndInsn = start, end
		end = start
	}
}

// bind names the program and its functions the way the kernel does, from btf if
// it is not nil.
func (p *Program) bind(btf *BTF) {
	p.btf = btf
	p.Name = p.ShortName()
	for i := range p.Funcs {
		f := &p.Funcs[i]
		f.Name = btf.funcName(f.typeID)
		tag, suffix := p.Tag[:], f.Name
		switch {
		case i == 0 && f.Name == "":
			f.Name, suffix = p.Name, p.Name
		case i == 0:
			p.Name = f.Name
		case f.typeID == 0:
			suffix = "F" // the kernel's name for every subprogram without BTF
		}
		if i > 0 && i < p.info.count(arrayTags) {
			tag = p.info.record(arrayTags, i)
		}
		f.Symbol = "bpf_prog_" + hex.EncodeToString(tag)
		if suffix != "" {
			f.Symbol += "_" + suffix
		}
	}
	p.placeLines()
}
