// Package unwind recovers a call stack from a thread's registers and a copy of
// its stack, on x86-64 and arm64.
//
// For each frame it uses Go's own tables, .eh_frame or .debug_frame, and where
// those say nothing, as in generated code, the frame pointer. It stops rather
// than report an address that is not in mapped code.
package unwind

import "encoding/binary"

// Space is a process's code at the time of a sample.
type Space interface {
	// Locate reports whether addr is in an executable mapping. If the file is
	// at hand it also returns its table, and the file offset of addr.
	Locate(addr uint64) (table *Table, offset uint64, mapped bool)
	// InPythonTrampoline reports whether addr is in the code that CPython
	// generates for each function, only so that it has a name in a perf map.
	InPythonTrampoline(addr uint64) bool
}

// End says why a stack has no more frames.
type End uint8

// The ends of a stack.
const (
	Complete  End = iota // the outermost frame, or the limit on frames, was reached
	Truncated            // the next frame lies beyond the copy of the stack
	Lost                 // nothing tells where the next frame is
)

// maxCachedRules bounds an Unwinder's memory.
const maxCachedRules = 1 << 16

// Unwinder unwinds stacks, allocating only to cache the rule for an address not
// seen before. Give each goroutine its own; they may share Tables.
type Unwinder struct {
	arch        *Arch
	rules       map[ruleKey]rule
	saves       []save // of the cached rules
	interpreter interpreter
}

type ruleKey struct {
	table  uint64 // its id, doubled, plus 1 for a return address
	offset uint64
}

// New returns an Unwinder for 64-bit processes of a machine.
func New(arch *Arch) *Unwinder { return &Unwinder{arch: arch, rules: map[ruleKey]rule{}} }

// place is an address in a Space.
type place struct {
	pc     uint64
	table  *Table
	offset uint64
}

// Stack is what a sample has of a thread's stack.
type Stack struct {
	Copy []byte // of memory from the stack pointer up
	// Chain is the sampled address and the callers that frame pointers led to, or nil.
	Chain []uint64
}

// Unwind appends to frames at most limit addresses, innermost first. As in perf,
// a caller's address is its return address less one, which lies in the call.
func (u *Unwinder) Unwind(frames []uint64, space Space, regs *Registers, stack Stack, limit int) ([]uint64, End) {
	pc, ok := regs.get(uint64(u.arch.pc))
	if !ok {
		return frames, Lost
	}
	sp, ok := regs.get(uint64(u.arch.sp))
	if !ok {
		return append(frames, pc), Lost
	}
	w := walk{arch: u.arch, regs: *regs, mem: memory{base: sp, data: stack.Copy}}
	fp, _ := regs.get(uint64(u.arch.fp))
	record, callers := chain(stack.Chain).beyondCopy(fp, w.mem)
	length := len(frames) + limit
	here := place{pc: pc}
	here.table, here.offset, _ = space.Locate(pc)
	for returned := false; limit > 0; limit-- {
		r := u.ruleAt(here, returned)
		if returned && r.kind != signalled {
			frames = append(frames, here.pc-1)
		} else {
			frames = append(frames, here.pc)
		}
		if r.kind == outermost {
			break
		}
		if returned && here.table == nil && w.lacksFramePointer() && space.InPythonTrampoline(here.pc-1) {
			r = pythonTrampoline
		}
		viaLink := r.kind == noRule && !returned && u.linkIsCaller(space, &w.regs, here)
		joinable := len(callers) > 0 && !viaLink && w.isAtRecord(&r, record)
		recordIsAbove := record > w.regs.values[u.arch.sp]
		w.mem.overrun = false
		var next uint64
		if r.kind != noRule && w.canApply(&r) {
			next, ok = w.apply(&r, here.table, returned)
		} else {
			next, ok = w.followFramePointer(!returned && u.linkIsCaller(space, &w.regs, here))
		}
		if !ok && joinable {
			return u.join(frames, space, callers, length)
		}
		if !ok && w.mem.overrun && recordIsAbove && u.isChain(space, callers) {
			frames, _ = u.join(append(frames, Gap), space, callers, length)
		}
		if !ok && w.mem.overrun {
			return frames, Truncated
		}
		if ok && next == 0 {
			break
		}
		if !ok {
			return frames, Lost
		}
		if here, ok = u.locateCaller(space, next); !ok {
			return frames, Lost
		}
		w.regs.set(u.arch.pc, here.pc)
		returned = r.kind != signalled
	}
	return frames, Complete
}

// pythonTrampoline is the frame of one on x86-64: a word that aligns the stack.
// Newer ones keep the frame pointer in that word, and need no rule.
var pythonTrampoline = rule{
	kind: called, link: amd64.link, cfa: cfaRule{reg: uint64(amd64.sp), offset: 16},
	saves: []save{{amd64.link, atOffset, -8}},
}

func (u *Unwinder) ruleAt(at place, returned bool) rule {
	if at.table == nil {
		return rule{}
	}
	key := ruleKey{2 * at.table.id, at.offset}
	if returned {
		key.table++
	}
	r, ok := u.rules[key]
	if !ok {
		if len(u.rules) == maxCachedRules {
			clear(u.rules)
			u.saves = u.saves[:0]
		}
		r = u.findRule(at.table, at.offset, returned)
		u.rules[key] = r
	}
	return r
}

// addressWidths are those that arm64 kernels are built with. A signed return
// address has its signature in the bits above, and samples do not say which.
var addressWidths = [...]uint{52, 48, 47, 42, 39}

func (u *Unwinder) locateCaller(space Space, addr uint64) (at place, mapped bool) {
	at.pc = addr
	at.table, at.offset, mapped = space.Locate(addr)
	for i := 0; !mapped && u.arch == arm64 && i < len(addressWidths); i++ {
		if plain := addr & (1<<addressWidths[i] - 1); plain != at.pc {
			at.pc = plain
			at.table, at.offset, mapped = space.Locate(plain)
		}
	}
	return at, mapped
}

// linkIsCaller reports whether arm64's link register must hold the caller of
// code that has no rule. After a call has returned the register points into the
// function itself, so an address in another binary is not such a leftover.
func (u *Unwinder) linkIsCaller(space Space, regs *Registers, here place) bool {
	link, known := regs.get(uint64(u.arch.link))
	if u.arch != arm64 || !known || here.table == nil {
		return false
	}
	caller, mapped := u.locateCaller(space, link)
	return mapped && caller.table != nil && caller.table != here.table
}

// LeafCaller returns the return address of an arm64 function that has not
// stored it yet, or has loaded it again. A walk of frame pointers skips that
// caller, unless it comes next anyway. regs needs only the link register.
func (u *Unwinder) LeafCaller(space Space, pc uint64, regs *Registers) (uint64, bool) {
	link, known := regs.get(uint64(u.arch.link))
	if u.arch != arm64 || !known {
		return 0, false
	}
	here := place{pc: pc}
	here.table, here.offset, _ = space.Locate(pc)
	r := u.ruleAt(here, false)
	_, saved := r.saveOf(r.link)
	inLink := r.kind == called && r.link == u.arch.link && !saved || r.kind == noRule && u.linkIsCaller(space, regs, here)
	if !inLink {
		return 0, false
	}
	caller, mapped := u.locateCaller(space, link)
	return caller.pc, mapped
}

func (r *rule) saveOf(reg uint8) (save, bool) {
	for _, s := range r.saves {
		if s.reg == reg {
			return s, true
		}
	}
	return save{}, false
}

// memory is the copy of a stack.
type memory struct {
	base    uint64
	data    []byte
	overrun bool // a read went past its end
}

func (m *memory) read(addr uint64) (uint64, bool) {
	if offset := addr - m.base; offset < uint64(len(m.data)) && uint64(len(m.data))-offset >= 8 {
		return binary.LittleEndian.Uint64(m.data[offset:]), true
	}
	// Further up than any stack is deep lies some other stack, or no stack at all.
	const maxStack = 8 << 20
	m.overrun = m.overrun || addr-m.base < maxStack
	return 0, false
}
