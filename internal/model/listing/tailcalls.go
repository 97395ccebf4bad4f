package listing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// tailCallName describes the tail call at index i: its array, and the programs
// that it can reach.
func (f *Function) tailCallName(p *bpfprog.Program, i int) string {
	const arrayReg, slotReg, maxNames = 2, 3, 3
	id, ok := f.lastWrite(i, arrayReg).MapRef()
	m := p.Map(id)
	if !ok || m == nil {
		return ""
	}
	text, targets := mapName(p, id), m.TailCalls
	if slot, ok := f.lastWrite(i, slotReg).Constant(); ok {
		text += fmt.Sprintf("[%d]", slot)
		targets = slices.DeleteFunc(slices.Clone(targets), func(c bpfprog.TailCall) bool { return c.Slot != uint32(slot) })
	}
	if len(targets) == 0 {
		return "tail call through " + text
	}
	var names []string
	for _, target := range targets {
		if name := targetName(target); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > maxNames+1 {
		names = append(names[:maxNames], fmt.Sprintf("%d more", len(names)-maxNames))
	}
	return "tail call to " + strings.Join(names, " or ") + " through " + text
}

// lastWrite returns the instruction that sets a register on every path to index
// i, or the zero instruction.
func (f *Function) lastWrite(i int, reg uint8) disasm.BPFInsn {
	const reach = 64
	for first := max(0, i-reach); i > first && !f.Bytecode[i].IsTarget; i-- {
		if in := f.Bytecode[i-1].BPFInsn; in.Overwrites(reg) {
			if in.Dst == reg {
				return in
			}
			break
		}
	}
	return disasm.BPFInsn{}
}

// nameTailCall labels the jump that leaves the program, if the step has just one tail call.
func (s *Step) nameTailCall() {
	var names []string
	for _, in := range s.Bytecode {
		if in.IsTailCall() {
			names = append(names, cmp.Or(in.Comment, "tail call"))
		}
	}
	if len(names) != 1 {
		return
	}
	for i := range s.Insts {
		in := &s.Insts[i]
		if in.Flow == disasm.Jump && in.Target == NoTarget && !strings.Contains(in.Callee, "return_thunk") {
			in.Comment = names[0]
			return
		}
	}
	// The code was saved before the slot was filled and the kernel patched in the jump.
	if n := len(s.Insts); n > 0 && strings.HasPrefix(s.Insts[n-1].Mnemonic, "nop") {
		s.Insts[n-1].Comment = "patched into the " + names[0]
	}
}

// tailCalls returns the programs that a listing's code can reach, with their costs.
func (c *Collector) tailCalls(l *Listing) []Callee {
	isTailCall := func(in Bytecode) bool { return in.IsTailCall() }
	if !slices.ContainsFunc(l.Functions, func(f *Function) bool { return slices.ContainsFunc(f.Bytecode, isTailCall) }) {
		return nil
	}
	names := map[uint32]string{}
	for _, load := range l.Subject.Loads {
		for _, m := range load.Program().Maps {
			for _, target := range m.TailCalls {
				names[target.ProgID] = targetName(target)
			}
		}
	}
	var all Cost
	for _, name := range names {
		all.Callees = append(all.Callees, Callee{Name: name})
	}
	for load, counted := range c.loads {
		if name, ok := names[load.ID]; ok && !slices.Contains(l.Subject.Loads, load) {
			all.Callees = append(all.Callees, Callee{name, counted.cost().Total})
		}
	}
	all.sortCallees()
	return all.Callees
}

func targetName(c bpfprog.TailCall) string {
	return cmp.Or(c.Name, fmt.Sprintf("program %d", c.ProgID))
}
