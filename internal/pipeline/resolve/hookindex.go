package resolve

import (
	"iter"
	"maps"
	"math/bits"
	"path"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// place says where programs are attached, in terms that a stack can be compared with.
type place struct {
	hook hookSet // one kind
	// name is a function, tracepoint or interface, or the base name of a binary.
	name string
	// number is a kernel address, an offset in the binary, or the id of a probed program.
	number uint64
}

// Names that no attach point has. With them, number is what the comment says.
const (
	unplacedName = "?"        // the Serial of a program whose attach points are unknown
	seenName     = "@"        // an address at which samples have shown the programs
	anywhereName = "*"        // 0: the place stands for all of its kind
	lsmPrefix    = "bpf_lsm_" // starts the kernel function of an LSM hook
)

// group is the programs at one place.
type group struct {
	place    place
	loads    []*Load
	position map[*Load]int
	// namesClass says that it is on a tracepoint whose class has the same name.
	namesClass bool
	// turns counts its samples, and jointTurns those that it was first to share with other groups.
	turns, jointTurns uint
}

// candidates are the groups of one kind of hook, from the likeliest to have
// caused a sample that does not show its place to the least likely.
type candidates [numTiers]map[*group]bool

const (
	placedAndRunning = iota // running means charged with a run at least once
	unplacedAndRunning
	placed
	unplaced
	numTiers
)

var (
	anyTier       = []int{placedAndRunning, unplacedAndRunning, placed, unplaced}
	runningTiers  = []int{placedAndRunning, unplacedAndRunning}
	unplacedTiers = []int{unplacedAndRunning, unplaced}
)

// hookIndex finds the loaded programs on a hook.
type hookIndex struct {
	groups  map[place]*group
	ofLoad  map[*Load][]*group
	changed map[uint32]*Load // by Serial
	scratch []*group
	byKind  [32]candidates
	// present has the kinds that have programs, and others those that also serve something else.
	present, others hookSet
	// bpfSites are addresses that call some program, and otherSites those of probes that call none.
	bpfSites, otherSites map[place]bool
}

func (h *hookIndex) init() {
	h.groups = map[place]*group{}
	h.ofLoad = map[*Load][]*group{}
	h.changed = map[uint32]*Load{}
	h.bpfSites = map[place]bool{}
	h.otherSites = map[place]bool{}
}

// each yields the kinds in a set.
func (s hookSet) each() iter.Seq[hookSet] {
	return func(yield func(hookSet) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if lowest := rest & -rest; !yield(lowest) {
				return
			}
		}
	}
}

func (h *hookIndex) candidatesOf(kind hookSet) *candidates {
	return &h.byKind[bits.TrailingZeros32(uint32(kind))]
}

// noteChange says that there is news of a load. Its attach points may come one by one, so it is filed later.
func (h *hookIndex) noteChange(load *Load) {
	const mostWaiting = 1024
	h.changed[load.Serial] = load
	if len(h.changed) > mostWaiting {
		h.catchUp()
	}
}

func (h *hookIndex) catchUp() {
	for _, serial := range slices.Sorted(maps.Keys(h.changed)) {
		h.update(h.changed[serial])
	}
	clear(h.changed)
}

// update files a load under what the recording has said of it so far.
func (h *hookIndex) update(load *Load) {
	p := load.Program()
	if p == nil || load.UnloadedAt != 0 {
		return
	}
	if load.hooks != 0 && load.filedAs == p.Attach {
		return // and keep what its samples have shown
	}
	h.remove(load)
	load.filedAs = p.Attach
	for _, point := range p.AttachPoints {
		for _, at := range placesOf(point) {
			load.hooks |= at.hook
			h.add(load, at)
		}
	}
	load.placed = load.hooks != 0
	if !load.placed {
		load.hooks = hooksOfProgram(p)
		for kind := range load.hooks.each() {
			h.add(load, place{kind, unplacedName, uint64(load.Serial)})
		}
	}
	if load.running {
		h.promote(load)
	}
}

// placesOf returns the places of an attach point. It has none if it is too vague to be compared with a stack.
func placesOf(point bpfprog.AttachPoint) []place {
	var places []place
	kind := hookOfPoint(point)
	switch {
	case kind == 0:
	case kind&(kprobeHooks|uprobeHooks) != 0 && point.Multi:
		for _, addr := range point.Addrs {
			places = append(places, place{kind, binaryName(point.Path), addr})
		}
	case kind&uprobeHooks != 0 && point.Path != "":
		places = append(places, place{kind, binaryName(point.Path), point.Offset})
	case kind&uprobeHooks == 0 && point.Target != "":
		places = append(places, place{kind, strings.TrimPrefix(point.Target, lsmPrefix), uint64(point.Program)})
	}
	if kind&syscallHooks != 0 {
		places = append(places, place{hook: kind, name: anywhereName})
	}
	if kind&syscallHooks != 0 || kind&tracepointHooks != 0 && (point.Target == "sys_enter" || point.Target == "sys_exit") {
		places = append(places, place{hook: slowSyscallHook, name: anywhereName})
	}
	return places
}

func binaryName(file string) string {
	if file == "" {
		return ""
	}
	return path.Base(file)
}

func hookOfPoint(point bpfprog.AttachPoint) hookSet {
	switch point.Hook {
	case bpfprog.HookKprobe:
		return kprobeHook
	case bpfprog.HookKretprobe:
		return kretprobeHook
	case bpfprog.HookUprobe, bpfprog.HookUSDT:
		return uprobeHook
	case bpfprog.HookUretprobe:
		return uretprobeHook
	case bpfprog.HookFentry, bpfprog.HookFexit, bpfprog.HookFsession, bpfprog.HookFmodRet, bpfprog.HookLSM:
		return trampolineHook
	case bpfprog.HookRawTracepoint, bpfprog.HookBTFTracepoint:
		return rawTracepointHook
	case bpfprog.HookXDP:
		return xdpHook
	case bpfprog.HookTracepoint:
		switch {
		case strings.HasPrefix(point.Target, "sys_enter_"):
			return syscallEnterHook
		case strings.HasPrefix(point.Target, "sys_exit_"):
			return syscallExitHook
		}
		return tracepointHook
	case bpfprog.HookTC, bpfprog.HookTCX:
		if point.Variant == "ingress" {
			return tcIngressHook
		}
		return tcEgressHook
	default:
		return 0
	}
}

// hooksOfType has the hooks that a type of program may be on, by the kernel's name of the type.
var hooksOfType = map[string]hookSet{
	"kprobe": kprobeHooks | uprobeHooks, "tracepoint": tracepointHook | syscallHooks, "perf_event": perfEventHook,
	"raw_tracepoint": rawTracepointHook, "raw_tracepoint_writable": rawTracepointHook,
	"tracing": trampolineHook | rawTracepointHook, "lsm": trampolineHook, "struct_ops": trampolineHook,
	"sched_cls": tcHooks, "xdp": xdpHook, "netfilter": netfilterHook, "flow_dissector": flowDissectorHook,
	"cgroup_skb": cgroupSKBHook, "cgroup_sock": cgroupSockHook, "cgroup_sock_addr": cgroupSockAddrHook, "cgroup_sockopt": cgroupSockoptHook,
	"cgroup_device": cgroupDeviceHook, "cgroup_sysctl": cgroupSysctlHook, "sock_ops": sockOpsHook,
}

// hooksOfProgram returns the hooks that a program without places may be on.
func hooksOfProgram(p *bpfprog.Program) hookSet {
	hooks := hooksOfType[p.Type.KernelName()]
	if len(p.AttachPoints) == 0 {
		return hooks
	}
	switch kind := hookOfPoint(p.AttachPoints[0]); {
	case kind&kprobeHooks != 0: // an old kernel does not say which a link for many functions is
		return kprobeHooks
	case kind&uprobeHooks != 0:
		return uprobeHooks
	case kind == trampolineHook || p.AttachPoints[0].Hook == bpfprog.HookTracing:
		return trampolineHook
	case p.AttachPoints[0].Hook == bpfprog.HookIter:
		return 0
	}
	return hooks
}

func (h *hookIndex) add(load *Load, at place) {
	g := h.groups[at]
	if g == nil {
		g = &group{place: at, position: map[*Load]int{}}
		h.groups[at] = g
		if at.name == unplacedName {
			h.rank(g, unplaced)
		} else if at.name != seenName && at.name != anywhereName {
			h.rank(g, placed)
		}
	}
	if _, has := g.position[load]; !has {
		g.position[load] = len(g.loads)
		g.loads = append(g.loads, load)
		h.ofLoad[load] = append(h.ofLoad[load], g)
	}
	h.present |= at.hook
}

func (h *hookIndex) rank(g *group, tier int) {
	c := h.candidatesOf(g.place.hook)
	if c[tier] == nil {
		c[tier] = map[*group]bool{}
	}
	c[tier][g] = true
}

// noteRunning makes a load that has been seen to run likelier than those that have not.
func (h *hookIndex) noteRunning(load *Load) {
	if !load.running {
		load.running = true
		h.promote(load)
	}
}

func (h *hookIndex) promote(load *Load) {
	for _, g := range h.ofLoad[load] {
		if c := h.candidatesOf(g.place.hook); c[placed][g] {
			h.rank(g, placedAndRunning)
		} else if c[unplaced][g] {
			h.rank(g, unplacedAndRunning)
		}
	}
}

func (h *hookIndex) remove(load *Load) {
	for _, g := range h.ofLoad[load] {
		last := g.loads[len(g.loads)-1]
		g.loads[g.position[load]] = last
		g.position[last] = g.position[load]
		g.loads = g.loads[:len(g.loads)-1]
		delete(g.position, load)
		if len(g.loads) == 0 {
			h.drop(g)
		}
	}
	delete(h.ofLoad, load)
	load.hooks = 0
}

func (h *hookIndex) drop(g *group) {
	delete(h.groups, g.place)
	c := h.candidatesOf(g.place.hook)
	for tier := range c {
		delete(c[tier], g)
	}
	if len(c[placed])+len(c[unplaced]) == 0 && h.groups[place{hook: g.place.hook, name: anywhereName}] == nil {
		h.present &^= g.place.hook
	}
}

// sharers collects the groups that a sample is shared among.
type sharers struct {
	groups [6]*group
	count  int
}

// find adds the groups at a place, for each of some kinds.
func (s *sharers) find(h *hookIndex, hooks hookSet, name string, number uint64) {
	for kind := range (hooks & h.present).each() {
		if g := h.groups[place{kind, name, number}]; g != nil && s.count < len(s.groups) {
			s.groups[s.count] = g
			s.count++
		}
	}
}

// next returns the load whose turn it is, or nil if there is none.
func (s *sharers) next() *Load {
	if s.count == 0 {
		return nil
	}
	total := 0
	for _, g := range s.groups[:s.count] {
		total += len(g.loads)
	}
	first := s.groups[0]
	i := 0
	if s.count > 1 {
		i = int(first.jointTurns % uint(total))
		first.jointTurns++
	}
	for _, g := range s.groups[:s.count] {
		if i < len(g.loads) {
			return g.next()
		}
		i -= len(g.loads)
	}
	return nil
}

func (g *group) next() *Load {
	load := g.loads[g.turns%uint(len(g.loads))]
	g.turns++
	return load
}

// likeliest returns the payer of a sample that does not show its place. It takes
// the first of some tiers that has groups which fit, and reports whether one has.
// The payer is nil unless those are all at one place, or all of one program.
func (h *hookIndex) likeliest(hooks hookSet, tiers []int, fits func(*group) bool) (payer *Load, exists bool) {
	for _, tier := range tiers {
		if groups, tooMany := h.fitting(hooks, tier, fits); tooMany {
			return nil, true
		} else if len(groups) > 0 {
			return h.commonPayer(hooks, groups), true
		}
	}
	return nil, false
}

// fitting returns the groups of a tier that fit. They are valid until the next call.
func (h *hookIndex) fitting(hooks hookSet, tier int, fits func(*group) bool) (groups []*group, tooMany bool) {
	const mostGroups = 32 // which bounds the cost of a sample
	groups = h.scratch[:0]
	for kind := range (hooks & h.present).each() {
		candidates := h.candidatesOf(kind)[tier]
		if len(candidates) > mostGroups {
			return nil, true
		}
		for g := range candidates {
			if fits(g) {
				groups = append(groups, g)
			}
		}
	}
	h.scratch = groups
	return groups, false
}

func (h *hookIndex) commonPayer(hooks hookSet, groups []*group) *Load {
	first := groups[0]
	hasOther := func(g *group) bool { return len(g.loads) > 1 || g.loads[0] != first.loads[0] }
	if !slices.ContainsFunc(groups, hasOther) {
		return first.loads[0]
	}
	isElsewhere := func(g *group) bool { return g.place.name != first.place.name || g.place.number != first.place.number }
	if slices.ContainsFunc(groups, isElsewhere) {
		return nil
	}
	var found sharers
	found.find(h, hooks, first.place.name, first.place.number)
	return found.next()
}

func anyGroup(*group) bool { return true }

// isUnnamed reports whether the frames of a group's hook are not known to name it.
func isUnnamed(g *group) bool {
	return !g.namesClass && g.place.name != "sys_enter" && g.place.name != "sys_exit"
}

// noteSeen records that samples have shown a program at an address, and with it those that share its only place.
func (h *hookIndex) noteSeen(load *Load, hooks hookSet, addr uint64) {
	for kind := range (hooks & load.hooks).each() {
		seen := place{kind, seenName, addr}
		if g := h.groups[seen]; g != nil {
			if _, has := g.position[load]; has {
				continue
			}
		}
		h.add(load, seen)
		if own := h.onlyPlace(load, kind); own != nil {
			h.noteGroupSeen(own, addr)
		}
	}
}

func (h *hookIndex) noteGroupSeen(g *group, addr uint64) {
	for _, load := range g.loads {
		h.add(load, place{g.place.hook, seenName, addr})
	}
}

func (h *hookIndex) onlyPlace(load *Load, kind hookSet) (only *group) {
	for _, g := range h.ofLoad[load] {
		if g.place.hook != kind || !h.candidatesOf(kind)[placed][g] {
			continue
		}
		if only != nil {
			return nil
		}
		only = g
	}
	return only
}
