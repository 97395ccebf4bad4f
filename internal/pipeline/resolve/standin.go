package resolve

// standIn names a cost that has no program to be charged to. Its name is in
// brackets, which the kernel allows in no program's name.
type standIn struct{ name, kind string }

var (
	interpreterStandIn = standIn{"[interpreter]", "interpreted"}
	seccompStandIn     = standIn{"[seccomp filter]", "classic"}
	socketStandIn      = standIn{"[socket filter]", "classic"}
	anySocketStandIn   = standIn{"[socket filter]", "unknown"} // classic, or a program that the recording missed
	unknownLoadStandIn = standIn{"[unknown loads]", "load"}
	rejectedStandIn    = standIn{"[rejected loads]", "load"}
)

// hookNames names the hooks whose programs are unknown. The first that has all of their kinds counts.
var hookNames = []struct {
	hooks hookSet
	name  string
}{
	{kretprobeHook, "[kretprobe hook]"}, {kprobeHooks, "[kprobe hook]"}, {uprobeHooks, "[uprobe hook]"}, {trampolineHook, "[trampoline hook]"},
	{tracepointHooks | syscallHooks | slowSyscallHook, "[tracepoint hook]"}, {tcHooks, "[tc hook]"}, {xdpHook, "[xdp hook]"},
	{cgroupHooks, "[cgroup hook]"}, {netfilterHook, "[netfilter hook]"}, {flowDissectorHook, "[flow dissector hook]"}, {perfEventHook, "[perf_event hook]"},
}

func hookStandIn(hooks hookSet) standIn {
	for _, known := range hookNames {
		if hooks&^known.hooks == 0 {
			return standIn{known.name, "hook"}
		}
	}
	return standIn{"[tracing hook]", "hook"}
}

// trampolineStandIn is for a trampoline or dispatcher whose programs are unknown.
func trampolineStandIn(symbol string) standIn { return standIn{symbol, "trampoline"} }

// StandIn reports whether l is no program, but stands for a cost that has none:
// the interpreter, classic filters, a hook whose programs are unknown, or
// rejected loads. Of its fields only Serial is set.
func (l *Load) StandIn() bool { return l.standIn != standIn{} }

// standInFor returns the one Load of a stand-in.
func (p *programs) standInFor(what standIn) *Load {
	load := p.standIns[what]
	if load == nil {
		load = p.newLoad(0, "")
		load.standIn = what
		p.standIns[what] = load
	}
	return load
}
