package listing

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// cut is one point of a function, as an index into its bytecode and one into
// its machine code.
type cut struct{ bytecode, inst int }

func (c cut) before(other cut) bool { return c.bytecode < other.bytecode || c.inst < other.inst }

// divide makes the function's blocks, and cuts each into steps.
func (f *Function) divide(starts []blockStart) {
	ends := make([]cut, len(starts))
	var cuts []cut
	for i, start := range starts {
		ends[i] = cut{len(f.Bytecode), len(f.Insts)}
		if i+1 < len(starts) {
			ends[i] = starts[i+1].cut
		}
		from := start.cut
		for _, to := range append(f.pointsAfterCalls(from, ends[i]), ends[i]) {
			cuts, from = append(append(cuts, f.pointsAtJumps(from, to)...), to), to
		}
	}
	slices.SortFunc(cuts, func(a, b cut) int { return cmp.Or(cmp.Compare(a.bytecode, b.bytecode), cmp.Compare(a.inst, b.inst)) })
	f.Blocks = make([]Block, len(starts))
	for i, start := range starts {
		block, from, end := &f.Blocks[i], start.cut, ends[i]
		block.Source, block.start = start.Source, start.offset
		for ; len(cuts) > 0 && cuts[0].bytecode < end.bytecode; cuts = cuts[1:] {
			if to := cuts[0]; to.bytecode > from.bytecode && to.inst > from.inst && to.inst < end.inst {
				block.Steps = append(block.Steps, f.step(from, to))
				from = to
			}
		}
		block.Steps = append(block.Steps, f.step(from, end))
	}
}

func (f *Function) step(from, to cut) Step {
	return Step{Bytecode: f.Bytecode[from.bytecode:to.bytecode], Insts: f.Insts[from.inst:to.inst]}
}

// pointsAfterCalls pairs the calls of a stretch of bytecode with those of its
// machine code, and returns the points after them, or nothing if their numbers differ.
func (f *Function) pointsAfterCalls(from, to cut) []cut {
	var points []cut
	for i := from.bytecode; i < to.bytecode; i++ {
		if in := &f.Bytecode[i]; in.Flow() == disasm.Call && !in.IsInlinedCall() {
			points = append(points, cut{bytecode: i + 1})
		}
	}
	n := 0
	for i := from.inst; i < to.inst; i++ {
		if f.Insts[i].Flow != disasm.Call {
			continue
		}
		if n == len(points) {
			return nil
		}
		if i+1 < to.inst && movesResult(f.Insts[i+1].Bytes) {
			i++
		}
		points[n].inst = i + 1
		n++
	}
	if n < len(points) {
		return nil
	}
	return points
}

// pointsAtJumps pairs the jumps of a stretch likewise, and returns the points
// after each and at their targets. It returns nothing unless all of them pair
// up, as they do not where the JIT adds branches of its own.
func (f *Function) pointsAtJumps(from, to cut) []cut {
	var points []cut
	for at := from; ; points = append(points, at) {
		for at.bytecode < to.bytecode && !f.bytecodeLeaves(at.bytecode) {
			at.bytecode++
		}
		for at.inst < to.inst && !f.instLeaves(at.inst) {
			at.inst++
		}
		if at == to {
			return points
		}
		if at.bytecode == to.bytecode || at.inst == to.inst {
			return nil
		}
		bytecode, inst := &f.Bytecode[at.bytecode], &f.Insts[at.inst]
		if flow := bytecode.Flow(); flow != inst.Flow && (flow != disasm.Return || inst.Flow != disasm.Jump) {
			return nil
		}
		if bytecode.Target != NoTarget && inst.Target != NoTarget {
			target, _ := f.searchBytecode(bytecode.Target)
			points = append(points, cut{target, inst.Target})
		}
		at = cut{at.bytecode + 1, at.inst + 1}
	}
}

func (f *Function) bytecodeLeaves(i int) bool {
	in := &f.Bytecode[i]
	return leaves(in.Flow(), in.Target == in.Index+1)
}

func (f *Function) instLeaves(i int) bool { return leaves(f.Insts[i].Flow, f.Insts[i].Target == i+1) }

// leaves does not count a jump to the next instruction, which some JITs drop.
func leaves(flow disasm.Flow, toNext bool) bool {
	return flow != disasm.Next && flow != disasm.Call && (flow != disasm.Jump || !toNext)
}

// movesResult recognizes the end of a call on arm64: "add x7, x0, #0" or
// "mov x7, x0", or the same with x8.
func movesResult(code []byte) bool {
	switch string(code) {
	case "\x07\x00\x00\x91", "\x08\x00\x00\x91", "\xe7\x03\x00\xaa", "\xe8\x03\x00\xaa":
		return true
	}
	return false
}
