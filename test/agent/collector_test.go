package agent

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profilespb "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	"google.golang.org/protobuf/proto"
)

// A collector keeps what it accepts.
type collector struct {
	*httptest.Server

	mu       sync.Mutex
	requests []*http.Request
	profiles []profile
	// misbehave, if set, answers in the collector's stead.
	misbehave http.HandlerFunc
}

// newCollector returns one that is not started yet.
func newCollector(t *testing.T) *collector {
	c := &collector{}
	c.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(r)
		c.mu.Lock()
		c.requests = append(c.requests, r)
		misbehave := c.misbehave
		if err == nil && misbehave == nil {
			c.profiles = append(c.profiles, decode(t, body)...)
		}
		c.mu.Unlock()
		if misbehave != nil {
			misbehave(w, r)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func startCollector(t *testing.T, misbehave http.HandlerFunc) *collector {
	c := newCollector(t)
	c.misbehave = misbehave
	c.Start()
	return c
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(r.Body)
	}
	unpacked, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacked)
}

func (c *collector) behave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.misbehave = nil
}

func (c *collector) seen() []*http.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

func (c *collector) received() []profile {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.profiles)
}

// A profile is an OTLP profile with its references followed.
type profile struct {
	resource   map[string]string
	kind       string // the sample type and the period type
	period     int64
	start, end uint64
	samples    []sample // one for each observation
}

type sample struct {
	time       uint64
	value      int64
	attributes map[string]string
	stack      []frame
}

type frame struct{ function, position, object string }

func samplesOf(profiles []profile) (samples []sample) {
	for _, p := range profiles {
		samples = append(samples, p.samples...)
	}
	return samples
}

func decode(t *testing.T, body []byte) (profiles []profile) {
	var request collectorpb.ExportProfilesServiceRequest
	if err := proto.Unmarshal(body, &request); err != nil {
		t.Error(err)
	}
	d := request.GetDictionary()
	for _, zero := range []proto.Message{d.MappingTable[0], d.LocationTable[0], d.FunctionTable[0], d.AttributeTable[0], d.StackTable[0]} {
		if proto.Size(zero) != 0 || d.StringTable[0] != "" || len(d.LinkTable) == 0 {
			t.Errorf("a table does not start with its zero value: %v", zero)
		}
	}
	for _, resource := range request.ResourceProfiles {
		attributes := map[string]string{}
		for _, kv := range resource.Resource.Attributes {
			attributes[kv.Key] = valueText(kv.Value)
		}
		for _, p := range resource.ScopeProfiles[0].Profiles {
			text := d.StringTable
			profiles = append(profiles, profile{
				resource: attributes, period: p.Period, start: p.TimeUnixNano, end: p.TimeUnixNano + p.DurationNano, samples: decodeSamples(d, p),
				kind: fmt.Sprintf("%s/%s %s/%s", text[p.SampleType.TypeStrindex], text[p.SampleType.UnitStrindex],
					text[p.PeriodType.TypeStrindex], text[p.PeriodType.UnitStrindex]),
			})
		}
	}
	return profiles
}

func decodeSamples(d *profilespb.ProfilesDictionary, p *profilespb.Profile) (samples []sample) {
	for _, s := range p.Samples {
		decoded := sample{attributes: map[string]string{}}
		for _, i := range s.AttributeIndices {
			decoded.attributes[d.StringTable[d.AttributeTable[i].KeyStrindex]] = valueText(d.AttributeTable[i].Value)
		}
		for _, i := range d.StackTable[s.StackIndex].LocationIndices {
			location := d.LocationTable[i]
			f := frame{object: d.StringTable[d.MappingTable[location.MappingIndex].FilenameStrindex]}
			for _, line := range location.Lines {
				function := d.FunctionTable[line.FunctionIndex]
				f.function = d.StringTable[function.NameStrindex]
				f.position = fmt.Sprintf("%s:%d", path.Base(d.StringTable[function.FilenameStrindex]), line.Line)
			}
			decoded.stack = append(decoded.stack, f)
		}
		for i, time := range s.TimestampsUnixNano {
			decoded.time, decoded.value = time, s.Values[i]
			samples = append(samples, decoded)
		}
	}
	return samples
}

func valueText(v *commonpb.AnyValue) string {
	if number, ok := v.Value.(*commonpb.AnyValue_IntValue); ok {
		return strconv.FormatInt(number.IntValue, 10)
	}
	return v.GetStringValue()
}

func (s sample) calls(function string) bool {
	return slices.ContainsFunc(s.stack, func(f frame) bool { return f.function == function })
}

// hottestLine returns the BPF line that most samples are in.
func hottestLine(samples []sample) (hottest string) {
	counts := map[string]int{}
	for _, s := range samples {
		if leaf := s.stack[0]; leaf.object == "[bpf]" {
			if counts[leaf.position]++; counts[leaf.position] > counts[hottest] {
				hottest = leaf.position
			}
		}
	}
	return hottest
}
