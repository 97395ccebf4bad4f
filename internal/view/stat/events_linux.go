package stat

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// detailedEvents has the events that each -d adds.
var detailedEvents = []string{
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
}

func (o *Options) isCPUWide() bool {
	t := &o.Target
	return len(t.PIDs)+len(t.TIDs) == 0 && (t.All || len(t.CPUs) > 0 || o.NewCommand == nil)
}

func (o *Options) defaultEvents(machine perfevent.Machine) []string {
	events := []string{"task-clock", "context-switches", "cpu-migrations", "page-faults", "cycles"}
	if o.isCPUWide() {
		events[0] = "cpu-clock"
	}
	for _, stalls := range []string{"stalled-cycles-frontend", "stalled-cycles-backend"} {
		if machine.NamesEvent("cpu", stalls) {
			events = append(events, stalls)
		}
	}
	return append(events, "instructions", "branches", "branch-misses")
}

func (o *Options) chooseEvents() ([]recorder.CountedGroup, error) {
	machine := perfevent.ThisMachine()
	var names []string
	if len(o.Events) == 0 && o.Programs == nil && !o.NoEvents {
		names = o.defaultEvents(machine)
	}
	names = append(names, detailedEvents[:min(o.Detail, len(detailedEvents))]...)
	groups := o.Events
	if len(names) > 0 {
		added, err := machine.Parse(strings.Join(names, ","))
		if err != nil {
			return nil, err
		}
		groups = slices.Concat(groups, added)
	}
	switch {
	case len(o.Cgroups) == 0:
		return inEachCgroup(groups, []string{""}), nil
	case !o.isCPUWide():
		return nil, errors.New("a cgroup is counted CPU by CPU: give -a or -C as well, and neither -p nor -t")
	case o.EachCgroup || len(o.Cgroups) == 1:
		return inEachCgroup(groups, o.Cgroups), nil
	}
	return pairWithCgroups(groups, o.Cgroups)
}

func inEachCgroup(groups []perfevent.Group, cgroups []string) (counted []recorder.CountedGroup) {
	for _, cgroup := range cgroups {
		for _, group := range groups {
			counted = append(counted, recorder.CountedGroup{Group: group, Cgroup: cgroup})
		}
	}
	return counted
}

// pairWithCgroups gives each event the cgroup in its position, as perf does. Later events get none.
func pairWithCgroups(groups []perfevent.Group, cgroups []string) (counted []recorder.CountedGroup, err error) {
	for _, group := range groups {
		names := make([]string, len(group.Members))
		cgroups = cgroups[copy(names, cgroups):]
		if len(slices.Compact(names)) > 1 {
			return nil, fmt.Errorf("-G must name the same cgroup for each event in the group of %s", group.Members[0].Name)
		}
		counted = append(counted, recorder.CountedGroup{Group: group, Cgroup: names[0]})
	}
	if len(cgroups) > 0 {
		return nil, errors.New("-G names more cgroups than there are events; --for-each-cgroup counts all events in each")
	}
	return counted, nil
}
