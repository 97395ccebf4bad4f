package listing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// tailCallName describes a tail call: its array, and the programs that it can reach.
func tailCallName(p *bpfprog.Program, in disasm.BPFInsn) string {
	const maxNames = 3
	site := p.TailCallAt(in.Index)
	if site.Array == nil {
		return ""
	}
	text := mapName(p, site.Array.ID)
	if site.Fixed {
		text += fmt.Sprintf("[%d]", site.Slot)
	}
	targets := slices.DeleteFunc(slices.Clone(site.Array.TailCalls), func(c bpfprog.TailCall) bool { return !site.Allows(site.Array.ID, c.Slot) })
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
				if load.Program().MayTailCall(m.ID, target.Slot) {
					names[target.ProgID] = targetName(target)
				}
			}
		}
	}
	var all Cost
	for _, name := range names {
		all.Callees = append(all.Callees, Callee{Name: name})
	}
	for load, counted := range c.loads {
		if name, ok := names[load.ID]; ok && !slices.Contains(l.Subject.Loads, load) {
			all.Callees = append(all.Callees, Callee{name, c.costOf(counted).Total})
		}
	}
	all.sortCallees()
	return all.Callees
}

func targetName(c bpfprog.TailCall) string {
	return cmp.Or(c.Name, fmt.Sprintf("program %d", c.ProgID))
}
