package bpfprog

import (
	"slices"
	"strings"
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// The kernel does not say which map a call uses, so this file follows map
// pointers through registers, the stack and subprograms until nothing changes.
// It leans on the verifier: a register that is a number on one path and a map on
// another can only be the map when a helper gets it.

const (
	numRegisters = 11
	framePointer = 10
	lastArgument = 5
	stackSlots   = 512 / 8

	// maxFlowStates and maxFlowVisits bound memory, and the passes over the code.
	// Past them every map is unknown. The kernel allows a million instructions.
	maxFlowStates = 200_000
	maxFlowVisits = 64
)

type valueKind uint8

const (
	unset        valueKind = iota
	constant               // the number n
	number                 // no pointer
	mapPointer             // to the map with id n
	element                // a pointer into the map with id n
	stackPointer           // n bytes from the frame pointer
	anything
)

// value is what is known of a register or a stack slot.
type value struct {
	kind  valueKind
	inner bool // the map is one of those that the map with id n holds
	n     int32
}

func (v value) isPointer() bool { return v.kind > number }
func (v value) hasMap() bool    { return v.kind == mapPointer || v.kind == element }

func (v value) as(kind valueKind) value {
	v.kind = kind
	return v
}

// merge returns what is true of two values.
func (v value) merge(other value) value {
	switch {
	case v == other || other.kind == unset:
		return v
	case v.kind == unset:
		return other
	case v.isPointer() && other.isPointer():
		return value{kind: anything}
	case v.isPointer():
		return v
	case other.isPointer():
		return other
	}
	return value{kind: number}
}

// offsetBy returns the value after an unknown number is added.
func (v value) offsetBy(other value) value {
	switch {
	case v.hasMap():
		return v.as(element)
	case other.hasMap():
		return other.as(element)
	case v.isPointer() || other.isPointer():
		return value{kind: anything}
	}
	return value{kind: number}
}

// flowState has the registers, and then the slots of the stack from the top down.
type flowState [numRegisters + stackSlots]value

func (s *flowState) merge(other *flowState) (changed bool) {
	for i := range s {
		merged := s[i].merge(other[i])
		changed = changed || merged != s[i]
		s[i] = merged
	}
	return changed
}

// slot returns the stack slot at an offset from a pointer, or nil.
func (s *flowState) slot(base value, offset int16) *value {
	depth := -(int(base.n) + int(offset))
	if base.kind != stackPointer || depth <= 0 || depth > 8*stackSlots {
		return nil
	}
	return &s[numRegisters+(depth-1)/8]
}

// mapFlow is where a program uses which map. Its keys are bytecode slots.
type mapFlow struct {
	calls     map[int]MapUse
	inlined   map[int]MapUse // by the first instruction of an inlined array lookup
	tailCalls map[int]TailCallSite
}

// derived holds what is worked out from a program's code when first asked for.
type derived struct {
	flowOnce, placesOnce sync.Once
	flow                 mapFlow
	places               []mapPlace
}

func (p *Program) mapFlow() *mapFlow {
	p.derived.flowOnce.Do(func() {
		insns := slices.Collect(p.Insns())
		follower := flowFollower{program: p, insns: insns}
		finished := follower.run()
		if follower.mapsEscape {
			follower = flowFollower{program: p, insns: insns, callsSpoilStack: true}
			finished = follower.run()
		}
		if !finished {
			follower.forgetAll()
		}
		p.derived.flow = follower.mapFlow
	})
	return &p.derived.flow
}

// flowFollower works out a mapFlow. Its indexes count in insns.
type flowFollower struct {
	mapFlow
	program *Program
	insns   []disasm.BPFInsn

	states  map[int]*flowState // at the start of each block
	pending []bool             // the blocks whose state has changed
	results []value            // of each function
	callers []map[int]bool     // for each function, the blocks that call it

	// mapsEscape says that a map pointer is stored where it is not followed,
	// which may be a caller's stack. The second run then has callsSpoilStack.
	mapsEscape, callsSpoilStack bool
}

// run reports whether it came to an end within the limits.
func (f *flowFollower) run() bool {
	if len(f.insns) == 0 || !f.findBlocks() {
		return len(f.insns) == 0
	}
	f.pending = make([]bool, len(f.insns))
	f.results = make([]value, len(f.program.Funcs))
	f.callers = make([]map[int]bool, len(f.program.Funcs))
	f.enter(0, nil)
	for range maxFlowVisits {
		for block := range f.pending {
			if f.pending[block] {
				f.pending[block] = false
				f.followBlock(block)
			}
		}
		if !slices.Contains(f.pending, true) {
			return true
		}
	}
	return false
}

func (f *flowFollower) findBlocks() bool {
	f.states = map[int]*flowState{}
	for _, in := range f.insns {
		if target, ok := in.JumpTarget(); ok {
			f.states[f.indexOf(target)] = nil
		} else if in.Flow() == disasm.Jump {
			return false // an indirect jump could land anywhere
		}
	}
	return len(f.states) <= maxFlowStates
}

func (f *flowFollower) indexOf(slot int) int {
	i, _ := slices.BinarySearchFunc(f.insns, slot, func(in disasm.BPFInsn, slot int) int { return in.Index - slot })
	return i
}

// forgetAll lists every map operation, with no map.
func (f *flowFollower) forgetAll() {
	f.mapFlow = mapFlow{}
	for _, in := range f.insns {
		if in.IsTailCall() {
			setIn(&f.tailCalls, in.Index, TailCallSite{})
		} else if in.IsKernelCall() && IsMapFunction(f.program.Callee(in)) {
			setIn(&f.calls, in.Index, MapUse{})
		}
	}
}

func (f *flowFollower) flowTo(block int, state *flowState) {
	if block >= len(f.insns) {
		return
	}
	if f.states[block] == nil {
		f.states[block] = new(flowState)
	}
	if f.states[block].merge(state) {
		f.pending[block] = true
	}
}

// enter starts a function. Without a caller, nothing is known of its arguments.
func (f *flowFollower) enter(slot int, caller *flowState) {
	var state flowState
	state[framePointer] = value{kind: stackPointer}
	for reg := 1; reg <= lastArgument; reg++ {
		state[reg] = value{kind: anything}
		if caller != nil && caller[reg].kind != stackPointer {
			state[reg] = caller[reg]
		}
	}
	f.flowTo(f.indexOf(slot), &state)
}

func (f *flowFollower) followBlock(block int) {
	state := *f.states[block]
	for i := block; i < len(f.insns); i++ {
		if _, startsBlock := f.states[i]; startsBlock && i > block {
			f.flowTo(i, &state)
			return
		}
		in := f.insns[i]
		if target, ok := in.JumpTarget(); ok {
			taken := state
			if in.JumpsIfZero() && in.Dst < framePointer {
				taken[in.Dst] = value{kind: constant}
			}
			f.flowTo(f.indexOf(target), &taken)
		}
		switch {
		case in.Dst >= numRegisters || in.Src >= numRegisters:
			f.stepHidden(in, &state)
		case in.Flow() == disasm.Call:
			f.call(in, &state, block)
		case in.Flow() == disasm.Return:
			f.leave(in, state[0])
			return
		default:
			f.noteInlinedLookup(i, &state)
			f.step(in, &state)
		}
		if in.Flow() == disasm.Jump {
			return
		}
	}
}

// stepHidden follows an instruction on the register that the kernel keeps for its own rewrites.
func (f *flowFollower) stepHidden(in disasm.BPFInsn, state *flowState) {
	switch in.Effect() {
	case disasm.NoEffect, disasm.StoreNumber, disasm.Exchange:
	case disasm.Store:
		if in.Dst < numRegisters {
			f.store(in, state, value{kind: anything})
		}
	case disasm.AddRegister, disasm.SubRegister:
		if in.Dst < numRegisters {
			state[in.Dst] = state[in.Dst].offsetBy(value{kind: number})
		}
	default:
		if in.Dst < numRegisters {
			state[in.Dst] = value{kind: anything}
		}
	}
}

func (f *flowFollower) step(in disasm.BPFInsn, state *flowState) {
	dst := &state[in.Dst]
	switch in.Effect() {
	case disasm.SetConstant:
		*dst = value{kind: constant, n: in.Imm}
	case disasm.SetWide:
		*dst = f.wideValue(in)
	case disasm.Copy:
		*dst = state[in.Src]
	case disasm.AddConstant:
		if dst.kind == stackPointer {
			dst.n += in.Imm
		} else {
			*dst = dst.offsetBy(value{kind: number})
		}
	case disasm.AddRegister:
		*dst = dst.offsetBy(state[in.Src])
	case disasm.SubRegister:
		*dst = dst.offsetBy(value{kind: number})
	case disasm.Compute:
		*dst = value{kind: number}
	case disasm.Load:
		*dst = f.load(in, state)
	case disasm.Store:
		f.store(in, state, state[in.Src])
	case disasm.StoreNumber:
		f.store(in, state, value{kind: constant, n: in.Imm})
	case disasm.Exchange:
		f.store(in, state, value{kind: anything})
		if reg, ok := in.Fetches(); ok {
			state[reg] = value{kind: anything}
		}
	case disasm.LoadPacket:
		state[0] = value{kind: number}
	case disasm.NoEffect:
	}
}

func (f *flowFollower) wideValue(in disasm.BPFInsn) value {
	if id, ok := in.MapRef(); ok {
		return value{kind: mapPointer, n: int32(id)}
	}
	if id, _, ok := in.MapValueRef(); ok {
		return value{kind: element, n: int32(id)}
	}
	if callback, ok := f.program.Subprogram(in); ok {
		f.enter(f.program.Funcs[callback].FirstInsn, nil)
	}
	return value{kind: number}
}

func (f *flowFollower) load(in disasm.BPFInsn, state *flowState) value {
	base := state[in.Src]
	slot := state.slot(base, in.Off)
	switch {
	case in.Size() < 8:
		return value{kind: number}
	case slot != nil && slot.kind == unset:
		return value{kind: number} // a helper filled it
	case slot != nil:
		return *slot
	case base.kind == element && f.holdsMaps(base):
		return value{kind: mapPointer, inner: true, n: base.n}
	case !base.isPointer():
		return value{} // the path that makes it a pointer is yet to be followed
	}
	return value{kind: anything}
}

func (f *flowFollower) holdsMaps(v value) bool {
	m := f.program.Map(uint32(v.n))
	return !v.inner && m != nil && (m.Type == mapTypeArrayOfMaps || m.Type == mapTypeHashOfMaps)
}

func (f *flowFollower) store(in disasm.BPFInsn, state *flowState, stored value) {
	// A constant in memory is not trusted, since any helper may overwrite it.
	if in.Size() < 8 || stored.kind == constant {
		stored = value{kind: number}
	}
	if slot := state.slot(state[in.Dst], in.Off); slot != nil {
		*slot = stored
	} else if stored.hasMap() {
		f.mapsEscape = true
	}
}

func (f *flowFollower) call(in disasm.BPFInsn, state *flowState, block int) {
	result := value{kind: anything}
	if callee, ok := f.program.Subprogram(in); ok {
		f.enter(f.program.Funcs[callee].FirstInsn, state)
		setIn(&f.callers[callee], block, true)
		result = f.results[callee]
	} else if in.IsTailCall() {
		setIn(&f.tailCalls, in.Index, f.tailCallSite(state))
	} else if in.IsKernelCall() {
		result = f.callKernel(in, state)
	}
	state[0] = result
	for reg := 1; reg <= lastArgument && !in.IsInlinedCall(); reg++ {
		state[reg] = value{kind: anything}
	}
	for i := numRegisters; i < len(state) && f.callsSpoilStack; i++ {
		state[i] = value{kind: anything}
	}
}

func (f *flowFollower) tailCallSite(state *flowState) TailCallSite {
	const arrayRegister, slotRegister = 2, 3
	var site TailCallSite
	if array := state[arrayRegister]; !array.inner {
		site.Array = f.useOf(array).Map
	}
	if slot := state[slotRegister]; slot.kind == constant {
		site.Slot = uint32(slot.n)
		site.Fixed = true
	}
	return site
}

// callKernel notes the map of a call to a helper or kfunc, and returns its result.
func (f *flowFollower) callKernel(in disasm.BPFInsn, state *flowState) value {
	name := f.program.Callee(in)
	reg := mapArgument(name)
	if reg == 0 {
		return value{kind: anything}
	}
	used := state[reg]
	setIn(&f.calls, in.Index, f.useOf(used))
	switch {
	case !used.isPointer():
		return value{}
	case used.kind != mapPointer:
		return value{kind: anything}
	case f.holdsMaps(used) && !strings.HasPrefix(name, "__"): // such as __htab_map_lookup_elem, which stops one load short
		return value{kind: mapPointer, inner: true, n: used.n}
	}
	return used.as(element)
}

func (f *flowFollower) useOf(v value) MapUse {
	if !v.hasMap() {
		return MapUse{}
	}
	return MapUse{Map: f.program.Map(uint32(v.n)), Inner: v.inner}
}

func (f *flowFollower) leave(in disasm.BPFInsn, result value) {
	i := slices.IndexFunc(f.program.Funcs, func(fn Func) bool { return fn.FirstInsn <= in.Index && in.Index < fn.EndInsn })
	if i < 0 {
		return
	}
	if result.kind == constant {
		result = value{kind: number} // an extension could return another
	}
	if merged := f.results[i].merge(result); merged != f.results[i] {
		f.results[i] = merged
		for block := range f.callers[i] {
			f.pending[block] = true
		}
	}
}

// noteInlinedLookup recognizes the start of the verifier's code for a lookup in an array.
func (f *flowFollower) noteInlinedLookup(i int, state *flowState) {
	if !startsInlinedLookup(f.insns[i:]) {
		return
	}
	if state[1].kind != mapPointer {
		delete(f.inlined, f.insns[i].Index)
		return
	}
	use := f.useOf(state[1])
	use.Inlined = true
	setIn(&f.inlined, f.insns[i].Index, use)
}

// startsInlinedLookup looks for "r1 += offset of the values; r0 = *(u32 *)(r2 + 0)".
func startsInlinedLookup(insns []disasm.BPFInsn) bool {
	if len(insns) < 2 {
		return false
	}
	add, load := insns[0], insns[1]
	return add.Effect() == disasm.AddConstant && add.Dst == 1 &&
		load.Effect() == disasm.Load && load.Size() == 4 && load.Dst == 0 && load.Src == 2 && load.Off == 0
}
