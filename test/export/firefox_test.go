package export

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// The types and rules below are those of src/types/profile.ts in the Firefox Profiler.

type firefoxThread struct {
	Name    string
	TID     int
	Samples struct {
		Stack        []int
		Time, Weight []float64
		WeightType   string
	}
	StackTable struct {
		Prefix []*int
		Frame  []int
	}
	FrameTable struct{ Func, Category []int }
	FuncTable  struct{ Name []int }
	Markers    struct {
		Name      []int
		StartTime []float64
		Data      []map[string]string
	}
	StringArray []string
}

type firefoxProfile struct {
	Meta struct {
		Interval     float64
		Categories   []struct{ Name, Color string }
		MarkerSchema []struct {
			Name   string
			Fields []struct{ Key string }
		}
	}
	Threads []firefoxThread
}

type jsonObject = map[string]json.RawMessage

func assertKeys[V any](t *testing.T, object map[string]V, required string) {
	t.Helper()
	for key := range strings.FieldsSeq(required) {
		if _, found := object[key]; !found {
			t.Errorf("no %s among %v", key, slices.Sorted(maps.Keys(object)))
		}
	}
}

var firefoxTables = map[string]string{
	"samples":       "stack time",
	"markers":       "name startTime endTime phase category data",
	"stackTable":    "prefix frame",
	"frameTable":    "func category subcategory address inlineDepth innerWindowID nativeSymbol line column",
	"funcTable":     "name resource isJS relevantForJS fileName lineNumber columnNumber",
	"resourceTable": "name type lib host",
	"nativeSymbols": "libIndex address name functionSize",
}

// exportFirefox returns an export after checking its form.
func exportFirefox(t *testing.T, s *testenv.Sandbox, args ...string) firefoxProfile {
	t.Helper()
	text := s.Bpfprof(append([]string{"export", "--format", "firefox"}, args...)...)
	loose := decode[struct {
		Meta    jsonObject
		Threads []jsonObject
	}](t, text)
	assertKeys(t, loose.Meta, "version preprocessedProfileVersion startTime categories markerSchema interval stackwalk processType product")
	for _, thread := range loose.Threads {
		assertKeys(t, thread, "name pid tid isMainThread processType processStartupTime registerTime pausedRanges stringArray")
		for name, columns := range firefoxTables {
			table := decode[jsonObject](t, string(thread[name]))
			for column := range strings.FieldsSeq(columns) {
				assertEqual(t, name+"."+column, len(decode[[]json.RawMessage](t, string(table[column]))), decode[int](t, string(table["length"])))
			}
		}
	}
	p := decode[firefoxProfile](t, text)
	for _, thread := range p.Threads {
		for row, prefix := range thread.StackTable.Prefix {
			if prefix != nil && *prefix >= row {
				t.Fatalf("stack %d has the prefix %d", row, *prefix)
			}
		}
		if !slices.IsSorted(thread.Samples.Time) {
			t.Error("the samples are out of order")
		}
	}
	return p
}

func (thread *firefoxThread) leaf(stack int) string {
	return thread.StringArray[thread.FuncTable.Name[thread.FrameTable.Func[thread.StackTable.Frame[stack]]]]
}

func TestFirefoxFormat(t *testing.T) {
	s := newSandbox(t)
	p := exportFirefox(t, s, "-i", "hostile.data")
	assertEqual(t, "the default category's colour", p.Meta.Categories[0].Color, "grey")

	byThread, byFunction, byCategory := map[string]uint64{}, map[string]uint64{}, map[string]uint64{}
	for _, thread := range p.Threads {
		assertEqual(t, "weights of equal periods", len(thread.Samples.Weight), 0)
		byThread[strconv.Itoa(thread.TID)] += uint64(len(thread.Samples.Stack))
		for _, stack := range thread.Samples.Stack {
			byCategory[p.Meta.Categories[thread.FrameTable.Category[thread.StackTable.Frame[stack]]].Name]++
			if name := thread.leaf(stack); name[0] != '[' {
				byFunction[name]++
			}
		}
	}
	want := report(t, s, "-i", "hostile.data", "--no-children", "--sort", "tid,sym")
	assertEqual(t, "samples by thread", byThread, want.samplesBy(func(row reportRow) string { return strconv.Itoa(row.TID) }))
	assertEqual(t, "samples by function", byFunction, want.samplesBy(namedSymbol))
	assertEqual(t, "samples in BPF", byCategory["BPF"], want.BPF.Self.Samples+want.BPF.Trampolines.Samples)
	assertEqual(t, "interval", p.Meta.Interval, float64(want.Period/want.Samples)/1e6)
}

func TestFirefoxWeighsByPeriod(t *testing.T) {
	t.Parallel()
	const softwareEvent, cpuClock, pageFaults = 1, 0, 2
	for config, want := range map[uint64]struct {
		kind  string
		total float64
	}{cpuClock: {"tracing-ms", 12}, pageFaults: {"samples", 4}} {
		s := testenv.New(t)
		b := perffiletest.New()
		b.Event.Attr.Type = softwareEvent
		b.Event.Attr.Config = config
		b.Load(1, "often", 0xffffffffc0000000, 0x10)
		b.Load(2, "long", 0xffffffffc0001000, 0x10)
		b.Event.Attr.Period = 1e6
		for range 3 {
			b.Sample(0xffffffffc0000000)
		}
		b.Event.Attr.Period = 9e6
		b.Sample(0xffffffffc0001000)
		s.Write("perf.data", b.Bytes(t))

		samples := exportFirefox(t, s, "-i", "perf.data").Threads[0].Samples
		assertEqual(t, "the type of weights", samples.WeightType, want.kind)
		for i, share := range []float64{1. / 12, 1. / 12, 1. / 12, 9. / 12} {
			if math.Abs(samples.Weight[i]-share*want.total) > 1e-5 {
				t.Errorf("the weights are %v %s", samples.Weight, want.kind)
			}
		}
	}
}

func TestFirefoxHasTheStacksOfFolded(t *testing.T) {
	s := newSandbox(t)
	inputs := []string{"known.data", "rebuilt.data", "known.data"}
	got, want := map[string]uint64{}, map[string]uint64{}
	for _, thread := range exportFirefox(t, s, inputs...).Threads {
		var paths []string
		for row, prefix := range thread.StackTable.Prefix {
			path := ""
			if prefix != nil {
				path = paths[*prefix]
			}
			paths = append(paths, path+";"+strings.TrimSuffix(thread.leaf(row), " (inlined)"))
		}
		for _, stack := range thread.Samples.Stack {
			got[paths[stack]]++
		}
	}
	for stack, count := range folded(t, s, inputs...) {
		want[stack[strings.IndexByte(stack, ';'):]] += count
	}
	assertEqual(t, "samples by stack", got, want)
}

func TestFirefoxMarksLoadsAndUnloads(t *testing.T) {
	s := newSandbox(t)
	p := exportFirefox(t, s, "-i", "two.data", "-i", "known.data", "--prog", "timed,known")
	markers := map[float64]string{}
	for _, thread := range p.Threads {
		for i, data := range thread.Markers.Data {
			assertEqual(t, "marker type", data["type"], p.Meta.MarkerSchema[0].Name)
			for _, field := range p.Meta.MarkerSchema[0].Fields {
				assertKeys(t, data, field.Key)
			}
			markers[thread.Markers.StartTime[i]] = thread.StringArray[thread.Markers.Name[i]] + " " + data["program"]
		}
	}
	var inOrder []string
	for _, time := range slices.Sorted(maps.Keys(markers)) {
		inOrder = append(inOrder, markers[time])
	}
	assertEqual(t, "markers", inOrder, []string{"BPF load timed", "BPF unload timed", "BPF load known"})
}
