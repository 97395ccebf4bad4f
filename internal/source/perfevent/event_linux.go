package perfevent

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

const trackingFlags = perffile.FlagMmap | perffile.FlagMmap2 | perffile.FlagComm | perffile.FlagCommExec | perffile.FlagTask

// An Event is a Selector ready to be opened. Opening it for the first time
// settles its Name and Attr to what the kernel and the user's rights allow.
type Event struct {
	Selector
	Attr        perffile.Attr
	Concessions []Concession // what was given up to open it
	Leads       int          // the size of the group that it leads; 0 for a member
	GroupName   string

	settled bool
}

// NewEvents applies settings to groups, and returns their members in order.
func NewEvents(groups []Group, settings Settings) ([]*Event, error) {
	var events []*Event
	for _, group := range groups {
		for i, selector := range group.Members {
			e, err := newEvent(selector, settings)
			if err != nil {
				return nil, fmt.Errorf("event %s: %w", selector.Name, err)
			}
			if i == 0 {
				e.Leads, e.GroupName = len(group.Members), group.Name
				e.Attr.Flags |= perffile.FlagDisabled | flag(e.Pinned, perffile.FlagPinned) | flag(e.Exclusive, perffile.FlagExclusive)
			}
			if group.Members[0].ReadGroup {
				e.sampleWithLeader(len(group.Members))
			}
			events = append(events, e)
		}
	}
	if settings.WaitStacks.Unwinder != NoStacks {
		e, err := newSwitchEvent(settings)
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	// Records other than samples end in the same fields, whichever event wrote them.
	var shared perffile.SampleType
	for _, e := range events {
		shared |= e.Attr.SampleType&perffile.SampleCPU | flag(len(events) > 1, perffile.SampleIdentifier)
	}
	for _, e := range events {
		e.Attr.SampleType |= shared
	}
	return events, nil
}

func flag[T ~uint64](set bool, bits T) T {
	if set {
		return bits
	}
	return 0
}

func newEvent(s Selector, settings Settings) (*Event, error) {
	clock, err := parseClock(settings.Clock)
	if err != nil {
		return nil, err
	}
	e := &Event{Selector: s}
	e.Levels = cmp.Or(s.Levels, settings.Levels)
	if settings.Levels != 0 {
		e.Levels &= settings.Levels
		if e.Levels == 0 {
			return nil, errors.New("its modifiers leave nothing of what --all-user or --all-kernel allows; drop one of them")
		}
	}
	isTracepoint := s.Type == perffile.TypeTracepoint
	e.Attr = perffile.Attr{
		Type: s.Type, Config: s.Config, Config1: s.Config1, Config2: s.Config2, BreakpointType: s.BreakpointAccess,
		ClockID:          clock,
		BranchSampleType: settings.Branches,
		ReadFormat:       perffile.ReadID | perffile.ReadLost | perffile.ReadTimeEnabled | perffile.ReadTimeRunning,
		SampleType: perffile.SampleIP | perffile.SampleTID | perffile.SampleTime |
			flag(settings.CPU || isTracepoint, perffile.SampleCPU) |
			flag(settings.Raw || isTracepoint, perffile.SampleRaw) |
			flag(settings.Address, perffile.SampleAddr|perffile.SampleDataSource) |
			flag(settings.Cgroup, perffile.SampleCgroup) |
			flag(settings.Weight, perffile.SampleWeight) |
			flag(settings.Branches != 0, perffile.SampleBranchStack),
		Flags: perffile.FlagSampleIDAll | perffile.FlagUseClockID |
			flag(!settings.NoInherit, perffile.FlagInherit) |
			flag(settings.CountPerThread, perffile.FlagInheritStat) |
			flag(s.ExcludeIdle, perffile.FlagExcludeIdle) |
			flag(s.ExcludeHost, perffile.FlagExcludeHost) |
			flag(s.ExcludeVMs, perffile.FlagExcludeGuest),
	}
	e.Attr.SetPrecise(int(s.Precise))
	if s.MostPrecise && s.Type != perffile.TypeSoftware {
		e.Attr.SetPrecise(maxPrecise)
	}
	if e.Levels != 0 {
		e.confine(e.Levels)
	}
	if e.setRate(settings); settings.StrictFrequency && slices.Contains(e.Concessions, LowerFrequency) {
		return nil, fmt.Errorf("the kernel allows only %d Hz; lower -F, or raise kernel.perf_event_max_sample_rate with sysctl", settings.MaxFrequency)
	}
	if settings.NoPeriod {
		if e.Attr.Flags&perffile.FlagFreq != 0 {
			return nil, errors.New("--no-period needs a fixed period, as from -c: at a frequency, each sample's period is its weight")
		}
		e.Attr.SampleType &^= perffile.SamplePeriod
	}
	return e, e.setCallGraph(settings.CallGraph)
}

func (e *Event) confine(levels Levels) {
	// Newer kernels refuse an ordinary user's stacks unless their kernel part is left out by name.
	e.Attr.Flags |= flag(levels&User == 0, perffile.FlagExcludeUser) |
		flag(levels&Kernel == 0, perffile.FlagExcludeKernel|perffile.FlagExcludeCallchainKernel) |
		flag(levels&Hypervisor == 0, perffile.FlagExcludeHypervisor)
}

func (e *Event) setRate(settings Settings) {
	period, frequency := e.Period, e.Frequency
	if period == 0 && frequency == 0 {
		period, frequency = settings.Period, settings.Frequency
	}
	if period == 0 && frequency == 0 && (e.Type == perffile.TypeTracepoint || e.Type == perffile.TypeBreakpoint) {
		period = 1
	}
	if period != 0 {
		// A software event that reports its period is sampled every time, whatever was asked.
		e.Attr.Period = period
		e.Attr.SampleType |= flag(settings.AlwaysPeriod || period == 1, perffile.SamplePeriod)
		return
	}
	frequency = cmp.Or(frequency, DefaultFrequency)
	e.Attr.Period = min(frequency, cmp.Or(settings.MaxFrequency, math.MaxUint64))
	e.Attr.Flags |= perffile.FlagFreq
	e.Attr.SampleType |= perffile.SamplePeriod
	if e.Attr.Period < frequency {
		e.Concessions = append(e.Concessions, LowerFrequency)
	}
}

func (e *Event) setCallGraph(graph CallGraph) error {
	if e.CallGraph != "" {
		own, err := ParseCallGraph(e.CallGraph)
		if err != nil {
			return err
		}
		own.UserOnly, own.KernelOnly = graph.UserOnly, graph.KernelOnly
		graph = own
	}
	if e.StackSize > maxStackSize || e.MaxStack > math.MaxUint16 {
		return fmt.Errorf("stack-size and max-stack may not exceed %d", maxStackSize)
	}
	if e.MaxStack != 0 && graph.Unwinder == NoStacks {
		graph.Unwinder = FramePointers
	}
	if graph.Unwinder == NoStacks {
		return nil
	}
	e.Attr.SampleType |= perffile.SampleCallchain
	e.Attr.Flags |= flag(graph.UserOnly, perffile.FlagExcludeCallchainKernel)
	e.Attr.MaxStack = cmp.Or(uint16(e.MaxStack), graph.MaxDepth)
	switch graph.Unwinder {
	case FramePointers:
		e.Attr.Flags |= flag(graph.KernelOnly, perffile.FlagExcludeCallchainUser)
		// An arm64 leaf function has no frame: only the link register names its caller.
		if runtime.GOARCH == "arm64" && !graph.KernelOnly {
			const linkRegister = 1 << 30
			e.Attr.SampleType |= perffile.SampleUserRegs
			e.Attr.UserRegs = linkRegister
		}
	case DWARF:
		e.Attr.SampleType |= perffile.SampleUserRegs | perffile.SampleUserStack
		e.Attr.UserStackSize = cmp.Or(uint32(e.StackSize+7)&^7, graph.StackSize)
		e.Attr.Flags |= flag(graph.KernelOnly, perffile.FlagExcludeCallchainUser)
		if e.Attr.UserRegs = unwindRegisters[runtime.GOARCH]; e.Attr.UserRegs == 0 {
			return fmt.Errorf("DWARF stacks are not supported on %s", runtime.GOARCH)
		}
	case LBR:
		if e.Attr.BranchSampleType != 0 {
			return errors.New("the branch records can hold either call stacks (lbr) or the last branches (-b, -j), not both")
		}
		e.Attr.SampleType |= perffile.SampleBranchStack
		e.Attr.BranchSampleType = unix.PERF_SAMPLE_BRANCH_USER | unix.PERF_SAMPLE_BRANCH_CALL_STACK |
			unix.PERF_SAMPLE_BRANCH_NO_CYCLES | unix.PERF_SAMPLE_BRANCH_NO_FLAGS
	}
	return nil
}

// unwindRegisters are the general registers of each architecture.
var unwindRegisters = map[string]uint64{
	"amd64": 0xff0fff, // all but DS, ES, FS and GS, which the kernel refuses
	"arm64": 1<<33 - 1,
}

// sampleWithLeader makes the leader's samples carry the group's counts, and the members take none.
func (e *Event) sampleWithLeader(groupSize int) {
	e.Attr.SampleType |= perffile.SampleRead
	e.Attr.ReadFormat |= flag(groupSize > 1, perffile.ReadGroup)
	if e.Leads == 0 {
		e.Attr.Period = 0
		e.Attr.Flags &^= perffile.FlagFreq
	}
}

// newDummy returns an event that takes no samples and whose records look like those of model.
func newDummy(model *Event, name string, flags perffile.AttrFlags) *Event {
	const trailer = perffile.SampleTID | perffile.SampleTime | perffile.SampleCPU | perffile.SampleIdentifier
	return &Event{
		Selector: Selector{Name: name, Type: perffile.TypeSoftware, Config: perffile.SoftwareDummy, Levels: User},
		Leads:    1,
		Attr: perffile.Attr{
			Type: perffile.TypeSoftware, Config: perffile.SoftwareDummy, ClockID: model.Attr.ClockID,
			SampleType: model.Attr.SampleType & trailer,
			ReadFormat: perffile.ReadID | perffile.ReadLost,
			Flags: flags | perffile.FlagSampleIDAll | perffile.FlagUseClockID | perffile.FlagWatermark |
				perffile.FlagExcludeKernel | perffile.FlagExcludeHypervisor,
		},
	}
}

// NewTracker returns the event that reports processes and their mappings. It is
// apart from the sampled events so that it can cover more CPUs and more time.
func NewTracker(events []*Event, settings Settings) *Event {
	// perf's unwinder finds a file's tables through its data mappings.
	unwinds := slices.ContainsFunc(events, func(e *Event) bool { return e.Attr.SampleType&perffile.SampleUserStack != 0 })
	return newDummy(events[0], "perf events", trackingFlags|
		flag(!settings.NoInherit, perffile.FlagInherit)|
		flag(!settings.NoBuildIDs && !SharesHeaders(), perffile.FlagBuildID)|
		flag(settings.Address || unwinds, perffile.FlagMmapData)|
		flag(settings.Cgroup, perffile.FlagCgroup)|
		flag(settings.Namespaces, perffile.FlagNamespaces)|
		flag(settings.Switches || settings.WaitStacks.Unwinder != NoStacks, perffile.FlagContextSwitch))
}

// NewSideBand returns the event that reports JIT symbols and BPF programs, and
// nothing else. It wakes its reader for every record. Where sample ids would harm
// other listeners (see SharesHeaders), its records have none.
func NewSideBand(model *Event) *Event {
	e := newDummy(model, "the event that follows BPF programs", perffile.FlagKsymbol|perffile.FlagBPFEvent)
	e.Attr.Wakeup = 1
	e.Attr.Flags &^= flag(SharesHeaders(), perffile.FlagSampleIDAll)
	return e
}

// ReportFor marks attr, that of a recording's first event, with the kinds of
// record that the dummy event e writes. The recording lists no dummies.
func (e *Event) ReportFor(attr *perffile.Attr) {
	const reporting = trackingFlags | perffile.FlagBuildID | perffile.FlagKsymbol | perffile.FlagBPFEvent | perffile.FlagMmapData |
		perffile.FlagContextSwitch | perffile.FlagCgroup | perffile.FlagNamespaces
	attr.Flags |= e.Attr.Flags & reporting
}
