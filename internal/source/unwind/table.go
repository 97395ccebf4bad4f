package unwind

import (
	"sync"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Table is what one binary says about its frames. It loads on first use, and
// is safe for concurrent use.
type Table struct {
	id         uint64 // lets caches refer to it without keeping it alive
	binary     *elfobj.File
	ehFrame    func() *section
	debugFrame func() *section
}

var lastTableID atomic.Uint64

// NewTable returns the table of binary. debugFile returns its separate debug
// file or nil, and is called only for code that the binary does not describe.
func NewTable(binary *elfobj.File, debugFile func() *elfobj.File) *Table {
	t := &Table{id: lastTableID.Add(1), binary: binary}
	t.ehFrame = sync.OnceValue(func() *section {
		frame, header := binary.EHFrame()
		s := &section{data: frame.Data, addr: frame.Addr}
		if !s.useHeader(header.Data, header.Addr) {
			s.buildIndex()
		}
		return s
	})
	t.debugFrame = sync.OnceValue(func() *section {
		s := &section{data: binary.DebugFrame(), debug: true}
		if s.data == nil {
			if file := debugFile(); file != nil {
				s.data = file.DebugFrame()
			}
		}
		s.buildIndex()
		return s
	})
	return t
}

// ruleKind says how a frame is left.
type ruleKind uint8

const (
	noRule    ruleKind = iota // only the frame pointer can tell
	called                    // the caller is at a return address
	signalled                 // the caller was interrupted
	outermost                 // there is no caller
)

// rule says how to get from the registers at one instruction to the caller's.
type rule struct {
	kind   ruleKind
	link   uint8 // the register that then holds the caller's address
	linked bool  // the function keeps a frame record, to which its frame pointer points
	cfa    cfaRule
	saves  []save
	from   source // the section that expressions lie in
}

type source uint8

const (
	fromEHFrame source = iota
	fromDebugFrame
)

func (t *Table) section(from source) *section {
	if from == fromDebugFrame {
		return t.debugFrame()
	}
	return t.ehFrame()
}

// findRule returns the rule at a file offset, which is either the next
// instruction to run or a return address. The rule's saves are appended to u.saves.
func (u *Unwinder) findRule(t *Table, offset uint64, returned bool) rule {
	a := u.arch
	addr, ok := t.binary.Address(offset)
	if returned { // the call may be the last instruction of its function, or its segment
		addr, ok = t.binary.Address(offset - 1)
	}
	if !ok || t.binary.Header().Machine != a.machine {
		return rule{}
	}
	// musl, Go and arm64's vDSO do not describe their signal trampolines.
	signalRule := rule{kind: signalled, link: a.pc, cfa: cfaRule{reg: uint64(a.sp)}, saves: a.signalFrame}
	if returned && t.hasCode(addr+1, a.sigreturn) {
		return signalRule
	}
	if frame, ok := t.binary.GoFrame(addr); ok {
		return u.goRule(frame)
	}
	if r := u.cfiRule(t, fromEHFrame, addr); r.kind != noRule {
		return r
	}
	if !returned {
		if t.binary.InPLTEntry(addr) {
			return u.frameRule(0)
		}
		for _, step := range a.sigreturnSteps {
			if t.hasCode(addr-step, a.sigreturn) {
				return signalRule
			}
		}
	}
	return u.cfiRule(t, fromDebugFrame, addr)
}

func (t *Table) hasCode(addr uint64, want string) bool {
	code, _ := t.binary.Code(addr, uint64(len(want)))
	return string(code) == want
}

func (u *Unwinder) cfiRule(t *Table, from source, addr uint64) rule {
	s := t.section(from)
	f, ok := s.find(addr)
	if !ok || !u.interpreter.rowAt(s, &f, addr) {
		return rule{}
	}
	row := &u.interpreter.row
	if row.saves[f.link].how == undefined {
		return rule{kind: outermost}
	}
	r := rule{kind: called, link: uint8(f.link), cfa: row.cfa, from: from}
	if f.signal {
		r.kind = signalled
	}
	first := len(u.saves)
	for _, s := range row.saves {
		if s.how != unchanged {
			u.saves = append(u.saves, s)
		}
	}
	r.saves = u.saves[first:]
	// On x86-64, functions without frame pointers save that register in the same place.
	r.linked = r.cfa.expression == 0 && u.arch.savesRecord(&r) && (u.arch == arm64 || r.cfa.reg == uint64(u.arch.fp))
	return r
}

func (u *Unwinder) goRule(frame elfobj.GoFrame) rule {
	switch {
	case frame.Outermost:
		return rule{kind: outermost}
	case frame.SwitchesStack:
		return rule{}
	}
	return u.frameRule(int64(frame.Size))
}

// frameRule describes a frame of the given size as Go lays it out. With size 0
// that is any function at its entry.
func (u *Unwinder) frameRule(size int64) rule {
	a, first := u.arch, len(u.saves)
	switch {
	case a == amd64:
		u.saves = append(u.saves, save{a.link, atOffset, -8})
		if size > 0 {
			u.saves = append(u.saves, save{a.fp, atOffset, -16})
		}
		size += 8
	case size > 0:
		u.saves = append(u.saves, save{a.link, atOffset, -size}, save{a.fp, atOffset, -size - 8})
	}
	r := rule{kind: called, link: a.link, cfa: cfaRule{reg: uint64(a.sp), offset: size}, saves: u.saves[first:]}
	r.linked = a.savesRecord(&r)
	return r
}
