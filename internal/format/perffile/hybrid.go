package perffile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// JoinCores makes one event of those that a hybrid CPU splits a request into,
// such as cpu_core/cycles/P and cpu_atom/cycles/P. Call it before Next.
func (r *Reader) JoinCores() {
	type slot struct {
		request string
		repeat  int // the same may have been asked for twice
	}
	first, repeats := map[slot][]*Event{}, map[[2]string]int{}
	r.header.Events = nil
	for at := 0; at < len(r.declared); {
		group := slices.Clone(r.declared[at:min(at+max(1, r.declared[at].GroupSize), len(r.declared))])
		pmu, request := describeRequest(group)
		key := slot{request, repeats[[2]string{pmu, request}]}
		repeats[[2]string{pmu, request}]++
		twins := first[key]
		for i, e := range group {
			if twins == nil {
				e.Index, r.header.Events = len(r.header.Events), append(r.header.Events, e)
				continue
			}
			twins[i].leavePMU()
			r.declared[at+i] = twins[i]
			_ = r.addIDs(uint64(at+i), e.IDs) // past the limit of ids, its samples count as damaged
		}
		if at += len(group); twins == nil && pmu != "" {
			first[key] = group
		}
	}
}

// describeRequest returns the kind of core that a group counts on, if only one, and a
// text that is equal for groups that were asked for alike and write samples alike.
func describeRequest(group []*Event) (pmu, request string) {
	var text []byte
	for _, e := range group {
		own, name := e.splitCorePMU()
		a := &e.Attr
		pmu, text = cmp.Or(pmu, own), fmt.Appendf(text, "%q %x\n", name, []uint64{
			uint64(a.SampleType), uint64(a.ReadFormat), a.Period, uint64(a.Flags & (FlagFreq | FlagExcludeUser | FlagExcludeKernel)),
			a.BranchSampleType, a.UserRegs, a.InterruptRegs, uint64(a.UserStackSize),
		})
	}
	if pmu == "" {
		return "", ""
	}
	return pmu, string(text)
}

// corePMUPrefixes start the names of the PMUs that count on one kind of core.
var corePMUPrefixes = []string{"cpu_", "armv7_", "armv8_", "armv9_", "apple_"}

// splitCorePMU returns "cpu_core" and "cycles/P" for cpu_core/cycles/P, and "" and the name for other events.
func (e *Event) splitCorePMU() (pmu, rest string) {
	if !NamesOneCore(e.Name) {
		return "", e.Name
	}
	pmu, rest, _ = strings.Cut(e.Name, "/")
	return pmu, rest
}

// NamesOneCore reports whether an event's name confines it to one kind of core.
func NamesOneCore(name string) bool {
	return strings.Contains(name, "/") && slices.ContainsFunc(corePMUPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// leavePMU spells the event as a CPU with one kind of core has it.
func (e *Event) leavePMU() {
	pmu, rest := e.splitCorePMU()
	if pmu == "" {
		return
	}
	name, modifiers, _ := strings.Cut(rest, "/")
	if e.Name = name; modifiers != "" {
		e.Name += ":" + modifiers
	}
	if e.Attr.Type == TypeHardware || e.Attr.Type == TypeCache {
		e.Attr.Config = uint64(uint32(e.Attr.Config)) // the upper half is the PMU's type
	}
}
