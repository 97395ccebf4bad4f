package export

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
)

// The format is described in src/types/gecko-profile.ts of the Firefox Profiler,
// which upgrades older versions as it loads them.
const geckoVersion = 31

// geckoCategories is indexed by Category. The grey one is the default.
const geckoCategories = `[
	{"name": "Other", "color": "grey", "subcategories": ["Other"]},
	{"name": "User", "color": "yellow", "subcategories": ["Other"]},
	{"name": "Kernel", "color": "orange", "subcategories": ["Other"]},
	{"name": "BPF", "color": "green", "subcategories": ["Other"]}]`

const geckoMarkerSchema = `[{
	"name": "BPFProgram",
	"display": ["marker-chart", "marker-table", "timeline-overview"],
	"tooltipLabel": "{marker.name}: {marker.data.program}",
	"tableLabel": "{marker.data.program}",
	"chartLabel": "{marker.data.program}",
	"data": [
		{"key": "program", "label": "Program", "format": "string", "searchable": true},
		{"key": "id", "label": "Id", "format": "string", "searchable": true},
		{"key": "tag", "label": "Tag", "format": "string", "searchable": true},
		{"key": "programType", "label": "Type", "format": "string", "searchable": true},
		{"key": "attach", "label": "Attached to", "format": "string", "searchable": true}]}]`

type geckoMeta struct {
	Version         int             `json:"version"`
	Product         string          `json:"product"`
	StartTime       float64         `json:"startTime"`
	ShutdownTime    *float64        `json:"shutdownTime"`
	Interval        float64         `json:"interval"`
	Stackwalk       int             `json:"stackwalk"`
	Debug           int             `json:"debug"`
	GCPoison        int             `json:"gcpoison"`
	AsyncStack      int             `json:"asyncstack"`
	ProcessType     int             `json:"processType"`
	Presymbolicated bool            `json:"presymbolicated"`
	OS              string          `json:"oscpu,omitempty"`
	ABI             string          `json:"abi,omitempty"`
	CPUName         string          `json:"CPUName,omitempty"`
	LogicalCPUs     uint32          `json:"logicalCPUs,omitempty"`
	Categories      json.RawMessage `json:"categories"`
	MarkerSchema    json.RawMessage `json:"markerSchema"`
}

// writeFirefox writes the samples of an event in the Gecko format, which the
// Firefox Profiler loads. The profile must be Timed.
func writeFirefox(w io.Writer, job *Job) error {
	p, event := &job.Profile, job.Chosen[0]
	tracks := allTracks(p, event)
	header := p.Recordings[0].Header
	meta := geckoMeta{
		Version: geckoVersion, Product: "bpfprof " + safetext.String(event.Name), Stackwalk: 1, Presymbolicated: true,
		StartTime: milliseconds(p.Recordings[0].WallStart), Interval: milliseconds(interval(event, tracks)),
		ABI: header.Arch, CPUName: header.CPUDesc, LogicalCPUs: header.CPUsOnline,
		Categories: json.RawMessage(geckoCategories), MarkerSchema: json.RawMessage(geckoMarkerSchema),
	}
	if header.OSRelease != "" {
		meta.OS = "Linux " + header.OSRelease
	}
	encoded, err := json.Marshal(meta)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, bufferSize)
	out.WriteString(`{"meta":` + string(encoded) + `,"libs":[],"processes":[],"pausedRanges":[],"threads":[`)
	processNames := map[int32]string{}
	for _, t := range tracks {
		if t.tid == t.pid || processNames[t.pid] == "" {
			processNames[t.pid] = t.name
		}
	}
	// Paths come track by track, and in an order in which each shares all that it can with the one before.
	trackOf, frames := make([]int32, len(p.Contexts)), make([]int32, len(p.Frames))
	for i, t := range tracks {
		for _, context := range t.contexts {
			trackOf[context] = int32(i)
		}
	}
	for i := range frames {
		frames[i] = int32(i)
	}
	thread := geckoThread{Profile: p, names: frameNames(p.Frames), out: out, stackOf: make([]int32, p.Len()), frameRows: make([]int32, len(p.Frames))}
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

func milliseconds(ns uint64) float64 { return float64(ns) / 1e6 }
