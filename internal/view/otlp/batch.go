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
	dictionary   *dictionary
	profiles     map[profileKey]*profile
	distinct     int // pairs of a stack and attributes
	observations int
	identity     []int32
}

type profileKey struct {
	container string
	event     *perffile.Event
}

type profile struct {
	*profilespb.Profile
	samples map[string]*profilespb.Sample
}

// NewBatch returns an empty Batch.
func NewBatch() *Batch {
	return &Batch{dictionary: newDictionary(), profiles: map[profileKey]*profile{}}
}

// Empty reports whether nothing has been added.
func (b *Batch) Empty() bool { return b.observations == 0 }

// Full reports that the batch should be sent before it grows. The limits keep
// its memory to some megabytes, and its request far below a Collector's 20 MB.
func (b *Batch) Full() bool {
	const maxEntries, maxObservations = 20_000, 200_000
	return b.distinct+len(b.dictionary.locations.entries) >= maxEntries || b.observations >= maxObservations
}

// Add adds a sample that was taken at a time.
func (b *Batch) Add(s *resolve.Sample, at time.Time, process Process) {
	d, p := b.dictionary, b.profile(profileKey{process.ContainerID, s.Event}, s.Period)
	b.identity = b.appendAttributes(append(b.identity[:0], d.stack(s.Frames())), s, process)
	key := d.keyOf(b.identity)
	sample := p.samples[key]
	if sample == nil {
		sample = &profilespb.Sample{StackIndex: b.identity[0], AttributeIndices: slices.Clone(b.identity[1:])}
		p.samples[key], p.Samples = sample, append(p.Samples, sample)
		b.distinct++
	}
	value := int64(s.Period)
	if s.Event.Attr.IsClock() {
		value = 1
	}
	sample.Values = append(sample.Values, value)
	sample.TimestampsUnixNano = append(sample.TimestampsUnixNano, uint64(at.UnixNano()))
	b.observations++
}

// profile describes a timer as OpenTelemetry's own profiler does, which is what
// stores take for CPU time. Other events have no steady period, and are summed.
func (b *Batch) profile(key profileKey, period uint64) *profile {
	if p := b.profiles[key]; p != nil {
		return p
	}
	d, event := b.dictionary, key.event
	p := &profile{Profile: &profilespb.Profile{ProfileId: make([]byte, 16)}, samples: map[string]*profilespb.Sample{}}
	_, _ = rand.Read(p.ProfileId) // it cannot fail
	p.AttributeIndices = d.appendText(nil, "perf.event.name", event.Name)
	if event.Attr.IsClock() {
		p.SampleType, p.PeriodType, p.Period = d.valueType("samples", "count"), d.valueType("cpu", "nanoseconds"), int64(period)
	} else {
		p.SampleType, p.PeriodType, p.Period = d.valueType(event.Name, "count"), d.valueType(event.Name, "count"), 1
		if event.Attr.Flags&perffile.FlagFreq == 0 {
			p.Period = int64(event.Attr.Period)
		}
	}
	b.profiles[key] = p
	return p
}

func (b *Batch) appendAttributes(list []int32, s *resolve.Sample, process Process) []int32 {
	d := b.dictionary
	list = d.appendID(list, "process.pid", int64(s.Thread.PID))
	if process.Executable != "" {
		list = d.appendText(list, "process.executable.name", path.Base(process.Executable))
		list = d.appendText(list, "process.executable.path", process.Executable)
	}
	list = d.appendText(list, "process.linux.cgroup", process.Cgroup)
	list = d.appendID(list, "thread.id", int64(s.Thread.TID))
	list = d.appendText(list, "thread.name", s.Thread.Comm)
	if load := s.Load; load != nil {
		list = d.appendText(list, "bpf.program.name", load.Name())
		list = d.appendID(list, "bpf.program.id", int64(load.ID))
		list = d.appendText(list, "bpf.program.tag", load.Tag)
		list = d.appendText(list, "bpf.program.type", load.Type())
		list = d.appendText(list, "bpf.program.attach", load.Attach())
	}
	return list
}

// A Source describes the sender of profiles.
type Source struct {
	Version    string      // of bpfprof
	Attributes []Attribute // of every resource; the last of a key wins
}

// request has a resource for the host's own processes, then one for each container.
func (b *Batch) request(source Source, start, end time.Time) *collectorpb.ExportProfilesServiceRequest {
	request := &collectorpb.ExportProfilesServiceRequest{Dictionary: b.dictionary.message()}
	keys := slices.SortedFunc(maps.Keys(b.profiles), func(a, b profileKey) int {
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
		p := b.profiles[key].Profile
		p.TimeUnixNano, p.DurationNano = uint64(start.UnixNano()), uint64(end.Sub(start))
		scope.Profiles = append(scope.Profiles, p)
	}
	return request
}
