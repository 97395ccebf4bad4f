package stacks

import (
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Profile is the samples of one or more recordings. The zero value is ready to use.
type Profile struct {
	Store
	// Timed keeps a Tick for every sample, in place of Observe.
	Timed bool
	// KeepLines looks up the source lines of a recording's frames before Release lets go of it.
	KeepLines  bool
	Recordings []*Recording
	// Events are those that have samples, in the recordings' order once they are finished.
	Events []*Event

	contextEvents []*Event
	// The frames and contexts before these belong to no session any more.
	releasedFrames, releasedContexts int
}

// Begin adds a recording, whose session was made with filter. Pass it the
// session's samples, and then call Finish.
func (p *Profile) Begin(name string, session *resolve.Session, filter resolve.Filter) *Recording {
	r := &Recording{Name: name, Session: session, Header: session.Header(), Filter: filter, profile: p}
	p.Recordings = append(p.Recordings, r)
	p.frames.forgetSession()
	p.contexts.forgetSession()
	p.contexts.eventOf = r.EventOf
	if p.Timed {
		p.Observe = func(t Tick, _ uint32) { r.Ticks.Append(t) }
	}
	return r
}

// EventOf returns the event of an entry.
func (p *Profile) EventOf(e *Entry) *Event { return p.contextEvents[e.Context] }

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
			said[note] = true
			if len(p.Recordings) > 1 {
				note = r.Name + ": " + note
			}
			notes = append(notes, note)
		}
	}
	return notes
}

// Causes explains frames without a name, by the first recording that can.
func (p *Profile) Causes() (causes resolve.Causes) {
	for _, r := range p.Recordings {
		if r.Session != nil {
			r.causes = r.Session.Causes()
		}
		causes = causes.Or(r.causes)
	}
	return causes
}

// event returns the profile's event for one of a recording's.
func (p *Profile) event(h *perffile.Header, e *perffile.Event) *Event {
	key := keyOf(e)
	for _, earlier := range h.Events[:e.Index] {
		if keyOf(earlier) == keyOf(e) {
			key.repeat++
		}
	}
	if i := slices.IndexFunc(p.Events, func(known *Event) bool { return known.key == key }); i >= 0 {
		return p.Events[i]
	}
	event := &Event{Event: e, key: key}
	p.Events = append(p.Events, event)
	return event
}
