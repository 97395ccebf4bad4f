package page

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// An explainer has the notes of the recordings, which know best but speak only of what has many samples.
type explainer struct {
	causes resolve.Causes
	notes  []string
}

func newExplainer(p *stacks.Profile) explainer { return explainer{p.Causes(), p.Notes()} }

// noteOn returns the note that names an object, or else fallback.
func (e *explainer) noteOn(o *resolve.Object, fallback string) text {
	if i := slices.IndexFunc(e.notes, func(note string) bool { return strings.Contains(note, o.Path) }); i >= 0 {
		return text(e.notes[i])
	}
	return text(fallback)
}

// causeOf says why a location has no name or is no code, and what cures that. It is "" for any other.
func (e *explainer) causeOf(l *resolve.Location) text {
	switch o := l.Object; {
	case l.IsCut():
		return text(cmp.Or(e.causes.CutStacks, "the kernel cut these stacks short; raise kernel.perf_event_max_stack with sysctl, and record again"))
	case l.Function != nil:
		return ""
	case o.Mode == perffile.ModeKernel && o.Kind == resolve.KindUnknown:
		return text(cmp.Or(e.causes.KernelCode, e.causes.KernelSymbols,
			"the recording does not describe this kernel code; a classic filter has no symbol, and for any other code run 'bpfprof record -g' as root"))
	case o.Mode == perffile.ModeKernel:
		return text(cmp.Or(e.causes.KernelSymbols,
			"the kernel's symbols do not name this code; give --kallsyms FILE (a copy of its /proc/kallsyms) or --vmlinux FILE"))
	case o.Kind == resolve.KindUser:
		_, err := o.Code(l.Addr, 0)
		if missing, isMissing := errors.AsType[*usym.MissingError](err); isMissing {
			return text(missing.Error())
		}
		if o.Binary() == nil && strings.HasPrefix(o.Name, "[") {
			return e.noteOn(o, "nothing names this generated code; have the runtime write a perf map or a jitdump (node --perf-basic-prof, python -X perf)")
		}
		return e.noteOn(o, "no symbol of "+o.Path+" covers this code; install its debug package or set DEBUGINFOD_URLS, and export again")
	case o.Mode == perffile.ModeUser:
		return "no code was mapped at this address, which is usual for the callers of code without frame pointers; " +
			"record with 'bpfprof record --call-graph dwarf', or build with -fno-omit-frame-pointer"
	}
	return "this code ran in a guest or a hypervisor; run 'bpfprof record' there"
}
