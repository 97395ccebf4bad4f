package export

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// The Firefox Profiler's processed format is described in its src/types/profile.ts. This is the last
// version in which each thread has tables of its own; the profiler upgrades it as it loads it.
const (
	processedVersion = 55
	geckoVersion     = 31
)

// firefoxCategories is indexed by ident.Category. The grey one is the default.
const firefoxCategories = `[
	{"name": "Other", "color": "grey", "subcategories": ["Other"]},
	{"name": "User", "color": "yellow", "subcategories": ["Other"]},
	{"name": "Kernel", "color": "orange", "subcategories": ["Other"]},
	{"name": "BPF", "color": "green", "subcategories": ["Other"]}]`

const firefoxMarkerSchema = `[{
	"name": "BPFProgram",
	"display": ["marker-chart", "marker-table", "timeline-overview"],
	"tooltipLabel": "{marker.name}: {marker.data.program}",
	"tableLabel": "{marker.data.program}",
	"chartLabel": "{marker.data.program}",
	"fields": [
		{"key": "program", "label": "Program", "format": "string", "searchable": true},
		{"key": "id", "label": "Id", "format": "string", "searchable": true},
		{"key": "tag", "label": "Tag", "format": "string", "searchable": true},
		{"key": "programType", "label": "Type", "format": "string", "searchable": true},
		{"key": "attach", "label": "Attached to", "format": "string", "searchable": true}]}]`

type firefoxMeta struct {
	Version          int             `json:"version"`
	ProcessedVersion int             `json:"preprocessedProfileVersion"`
	Product          string          `json:"product"`
	StartTime        float64         `json:"startTime"`
	Interval         float64         `json:"interval"`
	Stackwalk        int             `json:"stackwalk"`
	ProcessType      int             `json:"processType"`
	Symbolicated     bool            `json:"symbolicated"`
	NoSymbolServer   bool            `json:"symbolicationNotSupported"`
	NoJavaScript     bool            `json:"usesOnlyOneStackType"`
	OS               string          `json:"oscpu,omitempty"`
	ABI              string          `json:"abi,omitempty"`
	CPUName          string          `json:"CPUName,omitempty"`
	LogicalCPUs      uint32          `json:"logicalCPUs,omitempty"`
	Categories       json.RawMessage `json:"categories"`
	MarkerSchema     json.RawMessage `json:"markerSchema"`
}

// writeFirefox writes the samples of an event for the Firefox Profiler. The profile must be Timed.
func writeFirefox(w io.Writer, job *Job) error {
	p := &job.Profile
	event := job.Chosen[0]
	tracks := allTracks(p, event)
	meta, err := json.Marshal(metaOf(p.Recordings[0], event, tracks))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	out.WriteString(`{"meta":` + string(meta) + `,"libs":[],"threads":[`)

	processNames := map[int32]string{}
	trackOf := make([]int32, len(p.Contexts))
	for i, t := range tracks {
		if t.tid == t.pid || processNames[t.pid] == "" {
			processNames[t.pid] = t.name
		}
		for _, context := range t.contexts {
			trackOf[context] = int32(i)
		}
	}
	frames := make([]int32, len(p.Frames))
	for i := range frames {
		frames[i] = int32(i)
	}
	thread := newFirefoxThread(p, weighingOf(event), out)
	// Paths come track by track, and in an order in which each shares all that it can with the one before.
	for path := range calltree.Paths(p, event, trackOf, frames) {
		if t := tracks[path.Labels[0]]; t != thread.track {
			if thread.track != nil {
				thread.end()
				out.WriteByte(',')
			}
			thread.begin(t, processNames[t.pid])
		}
		thread.addStack(path.Labels[1:], path.Entries)
	}
	thread.end()
	out.WriteString("]}\n")
	return out.Flush()
}

func metaOf(first *stacks.Recording, event *stacks.Event, tracks []*track) firefoxMeta {
	meta := firefoxMeta{
		Version: geckoVersion, ProcessedVersion: processedVersion, Product: "bpfprof " + safetext.String(event.Name),
		Stackwalk: 1, Symbolicated: true, NoSymbolServer: true, NoJavaScript: true,
		StartTime: milliseconds(first.WallStart), Interval: milliseconds(interval(event, tracks)),
		ABI: first.Header.Arch, CPUName: first.Header.CPUDesc, LogicalCPUs: first.Header.CPUsOnline,
		Categories: json.RawMessage(firefoxCategories), MarkerSchema: json.RawMessage(firefoxMarkerSchema),
	}
	if first.Header.OSRelease != "" {
		meta.OS = "Linux " + first.Header.OSRelease
	}
	return meta
}

// weighing says how a sample's period becomes its weight.
type weighing struct {
	kind string  // as the profiler calls it
	one  float64 // the period that weighs 1, or 0 if all samples weigh that
}

// weighingOf counts in milliseconds where periods are times. The profiler has no unit for
// cycles and the like, so those count in samples of the mean period.
func weighingOf(event *stacks.Event) weighing {
	switch {
	case event.Period == event.Samples*event.Grain:
		return weighing{kind: "samples"}
	case resolve.UnitOf(event.Event) == unit.Nanoseconds:
		return weighing{kind: "tracing-ms", one: 1e6}
	}
	return weighing{kind: "samples", one: float64(event.Period) / float64(event.Samples)}
}

func milliseconds(ns uint64) float64 { return float64(ns) / 1e6 }
