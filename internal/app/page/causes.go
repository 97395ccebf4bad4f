package page

import (
	"errors"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// causeOf says why a location has no name or is no code, and what cures that. It is "" for
// any other. The recordings' notes know best, but speak only of what has many samples.
func causeOf(l *resolve.Location, notes []string) text {
	noteWith := func(fallback string, phrases ...string) text {
		for _, phrase := range phrases {
			if i := slices.IndexFunc(notes, func(note string) bool { return strings.Contains(note, phrase) }); i >= 0 {
				return text(notes[i])
			}
		}
		return text(fallback)
	}
	switch o := l.Object; {
	case l.IsCut():
		return noteWith("the kernel cut these stacks short; raise kernel.perf_event_max_stack with sysctl, and record again", o.Name)
	case l.Function != nil:
		return ""
	case o.Mode == perffile.ModeKernel && o.Kind == resolve.KindUnknown:
		return noteWith("the recording does not describe this kernel code; a classic filter has no symbol, and for any other code run 'bpfprof record -g' as root",
			"kernel code that the recording does not describe", "addresses are shown raw")
	case o.Mode == perffile.ModeKernel:
		return noteWith("the kernel's symbols do not name this code; give --kallsyms FILE (a copy of its /proc/kallsyms) or --vmlinux FILE",
			"addresses are shown raw", "--kallsyms")
	case o.Kind == resolve.KindUser:
		_, err := o.Code(l.Addr, 0)
		if missing, isMissing := errors.AsType[*usym.MissingError](err); isMissing {
			return text(missing.Error())
		}
		if o.Binary() == nil && strings.HasPrefix(o.Name, "[") {
			return noteWith("nothing names this generated code; have the runtime write a perf map or a jitdump (node --perf-basic-prof, python -X perf)", o.Path)
		}
		return noteWith("no symbol of "+o.Path+" covers this code; install its debug package or set DEBUGINFOD_URLS, and export again", o.Path)
	case o.Mode == perffile.ModeUser:
		return "no code was mapped at this address, which is usual for the callers of code without frame pointers; " +
			"record with 'bpfprof record --call-graph dwarf', or build with -fno-omit-frame-pointer"
	}
	return "this code ran in a guest or a hypervisor; run 'bpfprof record' there"
}
