package export

import (
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Profile is the samples of one or more recordings. The zero value is ready to use.
type Profile struct {
	Table
	// Timed keeps a Tick for every sample.
	Timed      bool
	Recordings []*Recording
	// Events are those that have samples, in the recordings' order once they are finished.
	Events []*Event

	eventOf map[*perffile.Event]*Event
}

// Recording is one of a Profile's inputs.
type Recording struct {
	*resolve.Session
	Name  string
	Ticks Ticks // on its own clock
	// Start and End bound its samples, loads and unloads, on its own clock.
	Start, End uint64
	// Offset is where it starts on the profile's clock, on which recordings
	// follow each other without a gap.
	Offset uint64

	profile *Profile
	filter  resolve.Filter
	events  []*Event // by perffile.Event.Index
}

// Begin adds a recording, whose session was made with filter. Pass it the
// session's samples, and then call Finish.
func (p *Profile) Begin(name string, session *resolve.Session, filter resolve.Filter) *Recording {
	r := &Recording{Session: session, Name: name, profile: p, filter: filter}
	p.Recordings = append(p.Recordings, r)
	return r
}

// Add adds a sample and returns its event.
func (r *Recording) Add(s *resolve.Sample) *Event {
	for s.Event.Index >= len(r.events) {
		r.events = append(r.events, nil)
	}
	event := r.events[s.Event.Index]
	if event == nil {
		event = r.profile.event(r.Header(), s.Event)
		r.events[s.Event.Index] = event
	}
	event.Add(s.Weight())
	if entry := r.profile.Add(s); r.profile.Timed {
		r.Ticks.Append(Tick{s.Time, s.Period, entry})
	}
	return event
}

// Finish completes the recording once its session has run.
func (r *Recording) Finish() {
	p, totals := r.profile, r.Totals()
	for i, event := range r.events {
		if event != nil {
			event.Recorded.Add(totals.Event(r.Header().Events[i]).All)
		}
	}
	slices.SortStableFunc(p.Events, func(a, b *Event) int { return a.Index - b.Index })

	r.Start, r.End = totals.First, totals.Last
	for _, load := range r.Loads() {
		for _, time := range []uint64{load.LoadedAt, load.UnloadedAt} {
			if time > 1 && r.Start != 0 { // without sample times there is no clock
				r.Start, r.End = min(r.Start, time), max(r.End, time)
			}
		}
	}
	if len(r.filter.Times) > 0 {
		from, to := r.End, r.Start
		for _, window := range r.filter.Times {
			from, to = min(from, window.Start), max(to, window.End)
		}
		r.Start = max(r.Start, from)
		r.End = max(r.Start, min(r.End, to))
	}
	if n := len(p.Recordings); n > 1 {
		before := p.Recordings[n-2]
		r.Offset = before.Offset + before.End - before.Start
	}
}

// Elapsed converts a time on the recording's clock to the profile's.
func (r *Recording) Elapsed(time uint64) uint64 {
	return r.Offset + min(max(time, r.Start), r.End) - r.Start
}

// WallStart returns Start in nanoseconds since 1970, or 0 if the recording does not tell.
func (r *Recording) WallStart() uint64 {
	if clock := r.Header().Clock; clock != nil && r.Start != 0 {
		return clock.WallTimeNS + r.Start - clock.ClockNS
	}
	return 0
}

// SelectedLoads returns the programs that the filter admits and that were
// loaded at some time from Start to End.
func (r *Recording) SelectedLoads() []*resolve.Load {
	return slices.DeleteFunc(slices.Clone(r.Loads()), func(l *resolve.Load) bool {
		if len(r.filter.Programs) > 0 && !slices.ContainsFunc(r.filter.Programs, l.Matches) {
			return true
		}
		return r.Start != 0 && (l.LoadedAt > r.End || l.UnloadedAt != 0 && l.UnloadedAt < r.Start)
	})
}

// Duration returns the nanoseconds that all recordings span together.
func (p *Profile) Duration() uint64 {
	last := p.Recordings[len(p.Recordings)-1]
	return last.Elapsed(last.End)
}

// Notes says what is missing from the recordings or unknown in them, each thing once.
func (p *Profile) Notes() []string {
	const enough = 10 // each of a flight recorder's files may have its own count of losses
	var notes []string
	said := map[string]bool{}
	for i, r := range p.Recordings {
		if len(notes) >= enough {
			return append(notes, fmt.Sprintf("any notes on the last %d of the recordings are left out; report shows them", len(p.Recordings)-i))
		}
		for _, note := range r.Notes() {
			if said[note] {
				continue
			}
			if said[note] = true; len(p.Recordings) > 1 {
				note = r.Name + ": " + note
			}
			notes = append(notes, note)
		}
	}
	return notes
}
