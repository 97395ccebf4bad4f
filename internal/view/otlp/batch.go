package otlp

import (
	"cmp"
	"crypto/rand"
	"maps"
	"path"
	"slices"
	"time"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profilespb "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	resourcepb "go.opentelemetry.io/proto/slim/otlp/resource/v1"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// A Process is what is known of a sample's process. Any field may be empty.
type Process struct {
	Executable  string
	Cgroup      string
	ContainerID string
}

// A Batch is the samples of one interval: a profile for each container and event.
type Batch struct {
	store        stacks.Store
	ticks        stacks.Ticks // with times since 1970
	processes    []Process    // by the Tag of a context
	tags         map[Process]uint32
	observations int
}

// NewBatch returns an empty Batch.
func NewBatch() *Batch {
	b := &Batch{tags: map[Process]uint32{}}
	b.store.Detail = stacks.ByInstruction
	b.store.Observe = func(t stacks.Tick, _ uint32) { b.ticks.Append(t) }
	return b
}

// Empty reports whether nothing has been added.
func (b *Batch) Empty() bool { return b.observations == 0 }

// Full reports that the batch should be sent before it grows. The limits keep
// its memory to some megabytes, and its request far below a Collector's 20 MB.
func (b *Batch) Full() bool {
	const maxEntries, maxObservations, countedEvery = 20_000, 200_000, 500
	if b.observations%countedEvery != 0 {
		return false
	}
	b.store.Flush()
	return b.store.Len()+len(b.store.Frames) >= maxEntries || b.observations >= maxObservations
}

// Add adds a sample that was taken at a time.
func (b *Batch) Add(s *resolve.Sample, at time.Time, process Process) {
	tag, known := b.tags[process]
	if !known {
		tag = uint32(len(b.processes))
		b.tags[process] = tag
		b.processes = append(b.processes, process)
	}
	b.store.Add(s, s.Stack, stacks.Mark{Time: uint64(at.UnixNano()), Tag: tag})
	b.observations++
}

type profileKey struct {
	container string
	event     *perffile.Event
}

// profiles returns the batch's profiles, and fills the dictionary that they refer to.
func (b *Batch) profiles(d *dictionary) map[profileKey]*profilespb.Profile {
	b.store.Flush()
	profiles := map[profileKey]*profilespb.Profile{}
	samples := make([]*profilespb.Sample, b.store.Len())
	attributes := make([][]int32, len(b.store.Contexts))
	stackIndices := d.addStacks(&b.store)
	for _, tick := range b.ticks.All() {
		entry := b.store.At(tick.Entry)
		c := &b.store.Contexts[entry.Context]
		if samples[tick.Entry] == nil {
			key := profileKey{b.processes[c.Tag].ContainerID, c.Event}
			if profiles[key] == nil {
				profiles[key] = d.newProfile(c.Event, tick.Period)
			}
			if attributes[entry.Context] == nil {
				attributes[entry.Context] = d.sampleAttributes(c, b.processes[c.Tag])
			}
			samples[tick.Entry] = &profilespb.Sample{StackIndex: stackIndices[tick.Entry], AttributeIndices: attributes[entry.Context]}
			profiles[key].Samples = append(profiles[key].Samples, samples[tick.Entry])
		}
		value := int64(tick.Period)
		if isCPUTime(c.Event) {
			value = 1
		}
		sample := samples[tick.Entry]
		sample.Values = append(sample.Values, value)
		sample.TimestampsUnixNano = append(sample.TimestampsUnixNano, tick.Time)
	}
	return profiles
}

func isCPUTime(event *perffile.Event) bool { return event.Attr.IsClock() }

// newProfile describes a timer as OpenTelemetry's own profiler does, which is what
// stores take for CPU time. Other events have no steady period, and are summed.
func (d *dictionary) newProfile(event *perffile.Event, period uint64) *profilespb.Profile {
	p := &profilespb.Profile{ProfileId: make([]byte, 16), AttributeIndices: d.appendText(nil, "perf.event.name", event.Name)}
	_, _ = rand.Read(p.ProfileId) // it cannot fail
	unit := resolve.UnitOf(event).String()
	if isCPUTime(event) {
		p.SampleType = d.valueType("samples", "count")
		p.PeriodType = d.valueType("cpu", unit)
		p.Period = int64(period)
		return p
	}
	p.SampleType = d.valueType(event.Name, unit)
	p.PeriodType = p.SampleType
	p.Period = 1
	if event.Attr.Flags&perffile.FlagFreq == 0 {
		p.Period = int64(event.Attr.Period)
	}
	return p
}

func (d *dictionary) sampleAttributes(c *stacks.Context, process Process) []int32 {
	list := d.appendID(nil, "process.pid", int64(c.Thread.PID))
	if process.Executable != "" {
		list = d.appendText(list, "process.executable.name", path.Base(process.Executable))
		list = d.appendText(list, "process.executable.path", process.Executable)
	}
	list = d.appendText(list, "process.linux.cgroup", process.Cgroup)
	list = d.appendID(list, "thread.id", int64(c.Thread.TID))
	list = d.appendText(list, "thread.name", c.Thread.Comm)
	if load := c.Payer; load != nil && c.Part != resolve.PartLoad {
		owner, _ := load.Owner()
		list = d.appendText(list, "bpf.program.name", load.Name())
		list = d.appendID(list, "bpf.program.id", int64(load.ID))
		list = d.appendText(list, "bpf.program.tag", load.Tag)
		list = d.appendText(list, "bpf.program.type", load.Type())
		list = d.appendText(list, "bpf.program.attach", load.Attach())
		list = d.appendText(list, "bpf.program.owner", owner.Comm)
	}
	return d.appendText(list, "bpf.part", c.Part.String())
}

// A Source describes the sender of profiles.
type Source struct {
	Version    string      // of bpfprof
	Attributes []Attribute // of every resource; the last of a key wins
}

// request has a resource for the host's own processes, then one for each container.
func (b *Batch) request(source Source, start, end time.Time) *collectorpb.ExportProfilesServiceRequest {
	d := newDictionary()
	profiles := b.profiles(d)
	request := &collectorpb.ExportProfilesServiceRequest{Dictionary: d.message()}
	keys := slices.SortedFunc(maps.Keys(profiles), func(a, b profileKey) int {
		return cmp.Or(cmp.Compare(a.container, b.container), cmp.Compare(a.event.Index, b.event.Index))
	})
	var scope *profilespb.ScopeProfiles
	for i, key := range keys {
		if i == 0 || key.container != keys[i-1].container {
			attributes := source.Attributes
			if key.container != "" {
				attributes = append(slices.Clip(attributes), Attribute{"container.id", key.container})
			}
			scope = &profilespb.ScopeProfiles{Scope: &commonpb.InstrumentationScope{Name: "bpfprof", Version: source.Version}}
			request.ResourceProfiles = append(request.ResourceProfiles, &profilespb.ResourceProfiles{
				Resource: &resourcepb.Resource{Attributes: keyValues(attributes)}, ScopeProfiles: []*profilespb.ScopeProfiles{scope},
			})
		}
		p := profiles[key]
		p.TimeUnixNano = uint64(start.UnixNano())
		p.DurationNano = uint64(end.Sub(start))
		scope.Profiles = append(scope.Profiles, p)
	}
	return request
}
