package export

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/resolve"
	"github.com/bpfprof/bpfprof/internal/safetext"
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

// track is what one thread did. Times are on the profile's clock.
type track struct {
	trackKey
	ticks   []Tick
	markers []marker
}

type trackKey struct {
	pid, tid int32
	name     string
}

type marker struct {
	name string
	time uint64
	load *resolve.Load
}

// WriteFirefox writes the samples of an event in the Gecko format, which the
// Firefox Profiler loads. The profile must be Timed.
func (p *Profile) WriteFirefox(w io.Writer, event *Event) error {
	tracks := p.tracks(event)
	header := p.Recordings[0].Header()
	meta := geckoMeta{
		Version: geckoVersion, Product: "bpfprof " + safetext.String(event.Name), Stackwalk: 1, Presymbolicated: true,
		StartTime: milliseconds(p.Recordings[0].WallStart()), Interval: milliseconds(interval(event, tracks)),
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
	for i, t := range tracks {
		if i > 0 {
			out.WriteByte(',')
		}
		(&geckoThread{Profile: p, out: out}).write(t, processNames[t.pid])
	}
	out.WriteString("]}\n")
	return out.Flush()
}

func milliseconds(ns uint64) float64 { return float64(ns) / 1e6 }

// interval returns the nanoseconds that a sample stands for.
func interval(event *Event, tracks []*track) uint64 {
	if event.Attr.IsClock() && event.Period >= event.Samples {
		return event.Period / event.Samples
	}
	var gaps []uint64
	for _, t := range tracks {
		for i := 1; i < len(t.ticks); i++ {
			gaps = append(gaps, t.ticks[i].Time-t.ticks[i-1].Time)
		}
	}
	if len(gaps) == 0 {
		return untimedInterval
	}
	slices.Sort(gaps)
	return max(gaps[len(gaps)/2], 1)
}

// untimedInterval spaces out the samples of a recording that has no times.
const untimedInterval = 1e6

// tracks returns the threads that have samples, each under its last name.
func (p *Profile) tracks(event *Event) []*track {
	var tracks []*track
	byKey := map[trackKey]*track{}
	var homeless []marker
	for _, r := range p.Recordings {
		own := r.tracks(event)
		for _, m := range r.markers() {
			if loader := m.load.Loader; loader != nil && own[trackKey{pid: loader.PID, tid: loader.TID}] != nil {
				t := own[trackKey{pid: loader.PID, tid: loader.TID}]
				t.markers = append(t.markers, m)
			} else {
				homeless = append(homeless, m)
			}
		}
		for _, t := range own {
			if known := byKey[t.trackKey]; known != nil {
				known.ticks, known.markers = append(known.ticks, t.ticks...), append(known.markers, t.markers...)
			} else {
				tracks, byKey[t.trackKey] = append(tracks, t), t
			}
		}
	}
	slices.SortFunc(tracks, func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.tid, b.tid), strings.Compare(a.name, b.name))
	})
	busiest := slices.MaxFunc(tracks, func(a, b *track) int { return len(a.ticks) - len(b.ticks) })
	busiest.markers = append(busiest.markers, homeless...)
	for _, t := range tracks {
		slices.SortStableFunc(t.ticks, func(a, b Tick) int { return cmp.Compare(a.Time, b.Time) })
		slices.SortStableFunc(t.markers, func(a, b marker) int { return cmp.Compare(a.time, b.time) })
	}
	return tracks
}

// tracks returns the recording's threads by their ids alone.
func (r *Recording) tracks(event *Event) map[trackKey]*track {
	p, tracks := r.profile, map[trackKey]*track{}
	for i, tick := range r.Ticks {
		entry := &p.Entries[tick.Entry]
		if p.EventOf(entry) != event {
			continue
		}
		thread := p.Contexts[entry.Context].Thread
		key := trackKey{pid: thread.PID, tid: thread.TID}
		t := tracks[key]
		if t == nil {
			t = &track{trackKey: key}
			tracks[key] = t
		}
		if tick.Time = r.Elapsed(tick.Time); r.End == 0 {
			tick.Time += uint64(i) * untimedInterval
		}
		t.name, t.ticks = thread.Comm, append(t.ticks, tick)
	}
	return tracks
}

func (r *Recording) markers() []marker {
	var markers []marker
	for _, load := range r.SelectedLoads() {
		if load.LoadedAt != 0 && r.filter.InTimes(load.LoadedAt) {
			markers = append(markers, marker{"BPF load", r.Elapsed(load.LoadedAt), load})
		}
		if load.UnloadedAt != 0 && r.filter.InTimes(load.UnloadedAt) {
			markers = append(markers, marker{"BPF unload", r.Elapsed(load.UnloadedAt), load})
		}
	}
	return markers
}
