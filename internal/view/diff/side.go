package diff

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Side is one of the two recordings.
type Side struct {
	*stacks.Recording
	Profile *stacks.Profile
	// Event is the one that is compared, and Whole what shares are shares of. Compare sets them.
	Event *stacks.Event
	Whole resolve.Weight

	courses []*course // by the index of the event
	names   *names
	objects map[string]string // the names of renamed objects on the other side
}

// Reading returns what a comparison needs of its sessions. Only a page needs whole stacks.
func (o *Options) Reading(wholeStacks bool) resolve.Options {
	return resolve.Options{NoStacks: !wholeStacks, BPFStacks: true, JoinCores: !perffile.NamesOneCore(o.Event), Inline: resolve.InlineNever}
}

// Read reads one side. run must run the session, which was made with Reading
// and filter, with the handler that it is given.
func (o *Options) Read(name string, session *resolve.Session, filter resolve.Filter, run func(resolve.Handler) error) (*Side, error) {
	s := &Side{Profile: &stacks.Profile{}}
	s.Recording = s.Profile.Begin(name, session, filter)
	s.Profile.Observe = func(t stacks.Tick, event uint32) { s.course(int(event)).add(t) }
	err := run(resolve.Handler{Sample: func(sample *resolve.Sample) error {
		// A sample's place is the period of its event so far, within what shares are of.
		end := session.Totals().Event(sample.Event).All.Period
		if o.Relative {
			end = s.EventOf(sample.Event).Period + sample.Period
		}
		session.InlineBPFFrames(sample)
		s.AddAt(sample, end)
		return nil
	}})
	if err != nil {
		return nil, err
	}
	s.Finish()
	s.Profile.Seal()
	return s, nil
}

func (s *Side) course(event int) *course {
	for event >= len(s.courses) {
		s.courses = append(s.courses, &course{})
	}
	return s.courses[event]
}
