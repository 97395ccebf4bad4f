package stacks

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Recording is one of a Profile's inputs.
type Recording struct {
	Name    string
	Session *resolve.Session // nil after Release
	Header  *perffile.Header // after Release, it describes only the machine
	Filter  resolve.Filter
	Ticks   Ticks // on its own clock
	// Start and End bound its samples, loads and unloads, on its own clock.
	Start, End uint64
	// Offset is where it starts on the profile's clock, on which recordings
	// follow each other without a gap.
	Offset uint64
	// WallStart is Start in nanoseconds since 1970, or 0 if the recording does not tell.
	WallStart uint64
	// Loads are the programs that the filter admits and that were loaded at some
	// time from Start to End. After Release, only those that came or went are left.
	Loads []*resolve.Load

	profile *Profile
	events  []*Event // by perffile.Event.Index
	// These are set by Release.
	notes  []string
	causes resolve.Causes
}

// Add adds a sample and returns its event.
func (r *Recording) Add(s *resolve.Sample) *Event { return r.AddAt(s, s.Time) }

// AddAt is Add with another time for the sample's Tick. Its tag is the index of its event.
func (r *Recording) AddAt(s *resolve.Sample, time uint64) *Event {
	p, event := r.profile, r.EventOf(s.Event)
	event.add(s)
	if context := p.Add(s, s.Stack, Mark{Time: time, Tag: uint32(s.Event.Index)}); int(context) == len(p.contextEvents) {
		p.contextEvents = append(p.contextEvents, event)
	}
	return event
}

// EventOf returns the profile's event for one of the recording's.
func (r *Recording) EventOf(e *perffile.Event) *Event {
	for e.Index >= len(r.events) {
		r.events = append(r.events, nil)
	}
	if r.events[e.Index] == nil {
		r.events[e.Index] = r.profile.event(r.Header, e)
	}
	return r.events[e.Index]
}

// AddEmptyEvents lists the events of a finished recording all of whose samples the filter rejected.
func (r *Recording) AddEmptyEvents() {
	for _, e := range r.Header.Events {
		if all := r.Session.Totals().Event(e).All; all.Samples > 0 {
			r.EventOf(e).Recorded = all
		}
	}
}

// Finish completes the recording once its session has run.
func (r *Recording) Finish() {
	p := r.profile
	p.Flush()
	for i, event := range r.events {
		if event != nil {
			event.Recorded.Add(r.Session.Totals().Event(r.Header.Events[i]).All)
		}
	}
	slices.SortStableFunc(p.Events, func(a, b *Event) int { return a.Index - b.Index })
	r.findSpan()
	if n := len(p.Recordings); n > 1 {
		before := p.Recordings[n-2]
		r.Offset = before.Offset + before.End - before.Start
	}
	if start, known := r.Header.WallTime(r.Start); known && r.Start != 0 {
		r.WallStart = uint64(start.UnixNano())
	}
	r.Loads = slices.DeleteFunc(slices.Clone(r.Session.Loads()), func(l *resolve.Load) bool {
		isOutside := r.Start != 0 && (l.LoadedAt > r.End || l.UnloadedAt != 0 && l.UnloadedAt < r.Start)
		return isOutside || !r.Filter.KeepsLoad(l)
	})
}

func (r *Recording) findSpan() {
	r.Start = r.Session.Totals().First
	r.End = r.Session.Totals().Last
	for _, load := range r.Session.Loads() {
		for _, time := range []uint64{load.LoadedAt, load.UnloadedAt} {
			if time > 1 && r.Start != 0 { // without sample times there is no clock
				r.Start = min(r.Start, time)
				r.End = max(r.End, time)
			}
		}
	}
	if len(r.Filter.Times) == 0 {
		return
	}
	from, to := r.End, r.Start
	for _, window := range r.Filter.Times {
		from = min(from, window.Start)
		to = max(to, window.End)
	}
	r.Start = max(r.Start, from)
	r.End = max(r.Start, min(r.End, to))
}

// Release lets go of a finished recording's session, so that merging thousands
// takes memory only for what is new in each. Call it before the next Begin.
func (r *Recording) Release() {
	p := r.profile
	copies := resolve.Detacher{Lines: p.KeepLines}
	for i := p.releasedFrames; i < len(p.Frames); i++ {
		p.Frames[i] = copies.Location(p.Frames[i])
	}
	for i := p.releasedContexts; i < len(p.Contexts); i++ {
		c := &p.Contexts[i]
		c.Event = p.contextEvents[i].Event
		c.Thread = copies.Thread(c.Thread)
		c.Payer = copies.Load(c.Payer)
		c.Load = copies.Load(c.Load)
	}
	p.releasedFrames = len(p.Frames)
	p.releasedContexts = len(p.Contexts)

	var transient []*resolve.Load
	for _, load := range r.Loads {
		if load.LoadedAt != 0 || load.UnloadedAt != 0 {
			transient = append(transient, copies.Load(load))
		}
	}
	h := r.Header
	r.Loads = transient
	r.notes = r.Session.Notes()
	r.causes = r.Session.Causes()
	r.Header = &perffile.Header{Hostname: h.Hostname, OSRelease: h.OSRelease, Arch: h.Arch, CPUDesc: h.CPUDesc, CPUsOnline: h.CPUsOnline}
	r.Session = nil
}

// Notes says what is missing from the recording or unknown in it.
func (r *Recording) Notes() []string {
	if r.Session == nil {
		return r.notes
	}
	return r.Session.Notes()
}

// Elapsed converts a time on the recording's clock to the profile's.
func (r *Recording) Elapsed(time uint64) uint64 {
	return r.Offset + min(max(time, r.Start), r.End) - r.Start
}
