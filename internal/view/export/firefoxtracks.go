package export

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// track is what one thread did. Times are on the profile's clock.
type track struct {
	trackKey
	contexts []int32
	ticks    stacks.Ticks
	markers  []marker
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

// interval returns the nanoseconds that a sample stands for.
func interval(event *stacks.Event, tracks []*track) uint64 {
	if event.Attr.IsClock() && event.Period >= event.Samples {
		return event.Period / event.Samples
	}
	var gaps []uint64
	for _, t := range tracks {
		var before uint64
		for i, tick := range t.ticks.All() {
			if i > 0 {
				gaps = append(gaps, tick.Time-before)
			}
			before = tick.Time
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

// allTracks returns a track for each thread that has samples, and for each name that it had.
func allTracks(p *stacks.Profile, event *stacks.Event) []*track {
	byKey := map[trackKey]*track{}
	trackOf := map[int32]*track{} // by context
	var homeless []marker
	for _, r := range p.Recordings {
		latest := map[int32]*track{} // by thread id
		for i, tick := range r.Ticks.All() {
			entry := p.At(tick.Entry)
			if p.EventOf(entry) != event {
				continue
			}
			t := trackOf[entry.Context]
			if t == nil {
				thread := p.Contexts[entry.Context].Thread
				key := trackKey{thread.PID, thread.TID, thread.Comm}
				t = cmp.Or(byKey[key], &track{trackKey: key})
				t.contexts = append(t.contexts, entry.Context)
				byKey[key] = t
				trackOf[entry.Context] = t
			}
			tick.Time = r.Elapsed(tick.Time)
			if r.End == 0 {
				tick.Time += uint64(i) * untimedInterval
			}
			t.ticks.Append(tick)
			latest[t.tid] = t
		}
		for _, m := range markersOf(r) {
			if loader := m.load.Loader; loader != nil && latest[loader.TID] != nil {
				latest[loader.TID].markers = append(latest[loader.TID].markers, m)
			} else {
				homeless = append(homeless, m)
			}
		}
	}
	tracks := slices.Collect(maps.Values(byKey))
	slices.SortFunc(tracks, func(a, b *track) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.tid, b.tid), strings.Compare(a.name, b.name))
	})
	busiest := slices.MaxFunc(tracks, func(a, b *track) int { return a.ticks.Len() - b.ticks.Len() })
	busiest.markers = append(busiest.markers, homeless...)
	for _, t := range tracks {
		t.ticks.SortByTime()
		slices.SortStableFunc(t.markers, func(a, b marker) int { return cmp.Compare(a.time, b.time) })
	}
	return tracks
}

func markersOf(r *stacks.Recording) []marker {
	var markers []marker
	for _, load := range r.Loads {
		if load.LoadedAt != 0 && r.Filter.InTimes(load.LoadedAt) {
			markers = append(markers, marker{"BPF load", r.Elapsed(load.LoadedAt), load})
		}
		if load.UnloadedAt != 0 && r.Filter.InTimes(load.UnloadedAt) {
			markers = append(markers, marker{"BPF unload", r.Elapsed(load.UnloadedAt), load})
		}
	}
	return markers
}
