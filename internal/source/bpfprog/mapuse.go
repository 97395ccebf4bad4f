package bpfprog

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// MapUse is one operation on a map.
type MapUse struct {
	Map     *Map // nil if it cannot be known
	Inner   bool // the operation is on one of the maps that Map holds
	Inlined bool // it is a lookup that the verifier wrote out in place of a call
}

// mapFunctions says which argument leads to the map, by a part of the name of
// the function that the verifier puts in place of a helper. For some that is
// not the map but a pointer into it. The first match counts.
var mapFunctions = [...]struct {
	part     string
	argument int
}{
	{"_lookup_elem", 1}, {"_update_elem", 1}, {"_delete_elem", 1}, {"_lookup_percpu_elem", 1},
	{"_push_elem", 1}, {"_pop_elem", 1}, {"_peek_elem", 1}, {"bpf_for_each_", 1}, {"bpf_map_sum_elem_count", 1},
	{"sock_map_lookup", 1}, {"sock_hash_lookup", 1}, {"_map_redirect", 1}, {"bpf_xdp_redirect_map", 1},
	{"bpf_ringbuf_submit_dynptr", 0}, {"bpf_ringbuf_discard_dynptr", 0}, {"bpf_ringbuf_", 1}, {"bpf_user_ringbuf_drain", 1},
	{"_storage_get", 1}, {"_storage_delete", 1}, {"bpf_get_local_storage", 1},
	{"bpf_perf_event_read", 1}, {"bpf_current_task_under_cgroup", 1}, {"bpf_arena_alloc_pages", 1}, {"bpf_arena_free_pages", 1},
	{"bpf_spin_lock", 1}, {"bpf_spin_unlock", 1},
	{"_event_output", 2}, {"bpf_get_stackid", 2}, {"bpf_skb_under_cgroup", 2}, {"sk_select_reuseport", 2},
	{"_redirect_map", 2}, {"_redirect_hash", 2}, {"bpf_sock_map_update", 2}, {"bpf_sock_hash_update", 2},
}

// mapArgument returns the register in which a kernel function gets its map, or 0.
func mapArgument(symbol string) int {
	for _, f := range mapFunctions {
		if strings.Contains(symbol, f.part) {
			return f.argument
		}
	}
	return 0
}

// IsMapFunction reports whether a kernel function that a program calls works on a map.
func IsMapFunction(symbol string) bool { return mapArgument(symbol) != 0 }

// mapPlace is the JIT code of a map operation.
type mapPlace struct {
	start, end uint64
	use        MapUse
}

// MapUseAt returns the map operation of the JIT instruction at addr: a call, or
// part of an inlined lookup. For a return address, pass addr-1.
func (p *Program) MapUseAt(arch disasm.Arch, addr uint64) (MapUse, bool) {
	p.derived.placesOnce.Do(func() { p.derived.places = p.placeMapUses(arch) })
	places := p.derived.places
	i := sort.Search(len(places), func(i int) bool { return places[i].end > addr })
	if i == len(places) || addr < places[i].start {
		return MapUse{}, false
	}
	return places[i].use, true
}

func (p *Program) placeMapUses(arch disasm.Arch) []mapPlace {
	if flow := p.mapFlow(); len(flow.calls)+len(flow.inlined) == 0 {
		return nil
	}
	var places []mapPlace
	for i := range p.Funcs {
		f := &p.Funcs[i]
		bytecode := slices.Collect(p.FuncInsns(f))
		code := disasm.Decode(arch, disasm.ATT, f.Code, f.Addr)
		places = append(places, p.placeCalls(bytecode, code)...)
		places = append(places, p.placeInlinedLookups(bytecode, code)...)
	}
	slices.SortFunc(places, func(a, b mapPlace) int { return cmp.Compare(a.start, b.start) })
	return places
}

// placeCalls pairs the calls to each map function by their order, which a JIT keeps.
func (p *Program) placeCalls(bytecode []disasm.BPFInsn, code []disasm.Inst) []mapPlace {
	uses := map[string][]MapUse{}
	for _, in := range bytecode {
		if name := p.Callee(in); in.IsKernelCall() && IsMapFunction(name) {
			uses[name] = append(uses[name], p.mapFlow().calls[in.Index])
		}
	}
	calls := map[string][]mapPlace{}
	for _, in := range code {
		if name := p.symbols[cmp.Or(in.Target, in.Ref)]; in.Flow == disasm.Call && uses[name] != nil {
			calls[name] = append(calls[name], mapPlace{start: in.Addr, end: in.Addr + uint64(in.Len)})
		}
	}
	var places []mapPlace
	for name, found := range calls {
		if len(found) == len(uses[name]) {
			for i := range found {
				found[i].use = uses[name][i]
			}
		}
		places = append(places, found...)
	}
	return places
}

// placeInlinedLookups pairs the code that starts like an inlined lookup by its order.
func (p *Program) placeInlinedLookups(bytecode []disasm.BPFInsn, code []disasm.Inst) []mapPlace {
	var starts []int
	for i := range bytecode {
		if startsInlinedLookup(bytecode[i:]) {
			starts = append(starts, bytecode[i].Index)
		}
	}
	var found []mapPlace
	for i := range code {
		if startsMachineLookup(code[i:]) {
			found = append(found, mapPlace{start: code[i].Addr, end: endOfMachineLookup(code[i:])})
		}
	}
	if len(found) != len(starts) {
		return nil
	}
	for i := range found {
		// Only a bounds check shows where a lookup ends, and the verifier may leave that out.
		if p.InsnAt(starts[i]+2).Flow() == disasm.Branch {
			found[i].use = p.mapFlow().inlined[starts[i]]
		}
	}
	return slices.DeleteFunc(found, func(place mapPlace) bool { return !place.use.Inlined || place.end <= place.start })
}

// startsMachineLookup is startsInlinedLookup in the registers of the x86-64 and arm64 JITs.
func startsMachineLookup(code []disasm.Inst) bool {
	if len(code) < 2 || code[0].Mnemonic != "add" {
		return false
	}
	add, load := code[0].Operands, code[1].Operands
	isAMD64 := strings.HasPrefix(add, "$") && strings.HasSuffix(add, ",%rdi") && strings.TrimPrefix(load, "0x0") == "(%rsi),%eax"
	isARM64 := strings.HasPrefix(add, "x0, x0, #") && (load == "w7, [x1]" || load == "w8, [x1]")
	return isAMD64 || isARM64
}

// endOfMachineLookup returns where a lookup ends, or 0. Its bounds check jumps
// to its last instruction, which makes the result NULL.
func endOfMachineLookup(code []disasm.Inst) uint64 {
	const longest, beforeCheck = 24, 6
	code = code[:min(len(code), longest)]
	check := slices.IndexFunc(code, func(in disasm.Inst) bool { return in.Flow != disasm.Next })
	if check < 0 || check > beforeCheck || code[check].Flow != disasm.Branch {
		return 0
	}
	for _, in := range code[check:] {
		if in.Addr == code[check].Target {
			return in.Addr + uint64(in.Len)
		}
	}
	return 0
}
