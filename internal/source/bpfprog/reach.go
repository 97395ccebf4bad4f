package bpfprog

import (
	"cmp"
	"slices"
)

// Reach says that one program can hand control to another. The kernel's run
// statistics then count the second one's time in the first, and none of its runs.
type Reach struct {
	From, To uint32
	ToName   string // empty if unknown
	// Extension marks a program that replaces the function Via. Otherwise Via is
	// the program array of a tail call.
	Extension bool
	Via       string
}

// Reaches returns the direct steps between programs, in order of From and To.
func (c *Catalog) Reaches() []Reach {
	var all []Reach
	for id, e := range c.programs {
		for _, point := range e.program.AttachPoints {
			if point.Hook == HookFreplace && point.Program != 0 {
				all = append(all, Reach{From: point.Program, To: id, ToName: c.ByID(id).Name, Extension: true, Via: point.Target})
			}
		}
		if slices.ContainsFunc(e.program.Maps, func(m Map) bool { return len(m.TailCalls) > 0 }) {
			all = append(all, c.ByID(id).tailCallReaches()...)
		}
	}
	slices.SortFunc(all, func(a, b Reach) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To), cmp.Compare(a.Via, b.Via))
	})
	return slices.Compact(all)
}

func (p *Program) tailCallReaches() []Reach {
	var reaches []Reach
	for i := range p.Maps {
		array := &p.Maps[i]
		for _, call := range array.TailCalls {
			if p.MayTailCall(array.ID, call.Slot) {
				reaches = append(reaches, Reach{From: p.ID, To: call.ProgID, ToName: call.Name, Via: array.Name})
			}
		}
	}
	return reaches
}

// TailCallSite is what the bytecode tells of one tail call.
type TailCallSite struct {
	Array *Map // nil if it cannot be known
	Slot  uint32
	Fixed bool // Slot is the same every time
}

// Allows reports whether the call could go through a slot of a program array.
func (t TailCallSite) Allows(mapID, slot uint32) bool {
	return (t.Array == nil || t.Array.ID == mapID) && (!t.Fixed || t.Slot == slot)
}

// TailCallAt describes the tail call in a bytecode slot.
func (p *Program) TailCallAt(insn int) TailCallSite { return p.mapFlow().tailCalls[insn] }

// MayTailCall reports whether some tail call of the program could go through a
// slot of a program array. Without bytecode, any could.
func (p *Program) MayTailCall(mapID, slot uint32) bool {
	for _, site := range p.mapFlow().tailCalls {
		if site.Allows(mapID, slot) {
			return true
		}
	}
	return p.Bytecode == nil
}
