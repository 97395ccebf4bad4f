package stacks

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Context is what a sample has besides its stack. The fields are those of resolve.Sample and Mark.
type Context struct {
	Event  *perffile.Event
	Thread *resolve.Thread
	Payer  *resolve.Load
	Load   *resolve.Load
	Part   resolve.Part
	InLock bool
	Tag    uint32

	// Example, if the Store's user sets it, has the other fields for Replay.
	Example *resolve.Sample
}

// portableContext is a Context in terms that hold across the recordings of a machine.
type portableContext struct {
	event    *Event
	pid, tid int32
	comm     string
	program  ident.Program
	id       uint32
	part     resolve.Part
	inLock   bool
}

type contextNumbers struct {
	recent    Context // that of the latest sample
	number    int32   // of recent
	inSession map[Context]int32
	// eventOf is set in a Profile, whose recordings share the contexts that they have in common.
	eventOf  func(*perffile.Event) *Event
	portable map[portableContext]int32
}

func (n *contextNumbers) forgetSession() {
	n.recent = Context{}
	n.inSession = nil
}

func (s *Store) contextOf(sample *resolve.Sample, tag uint32) int32 {
	n := &s.contexts
	c := Context{
		Event: sample.Event, Thread: sample.Thread, Payer: sample.Payer, Load: sample.Load, Part: sample.Part, InLock: sample.InLock, Tag: tag,
	}
	if c == n.recent {
		return n.number
	}
	number, known := n.inSession[c]
	if !known {
		number = int32(len(s.Contexts))
		if n.eventOf != nil {
			number = numberIn(&n.portable, c.portable(n.eventOf(c.Event)), number)
		}
		if int(number) == len(s.Contexts) {
			s.Contexts = append(s.Contexts, c)
		}
		numberIn(&n.inSession, c, number)
	}
	n.recent = c
	n.number = number
	return number
}

func (c *Context) portable(event *Event) portableContext {
	p := portableContext{event: event, pid: c.Thread.PID, tid: c.Thread.TID, comm: c.Thread.Comm, part: c.Part, inLock: c.InLock}
	if c.Payer != nil {
		p.program = ident.ProgramOf(c.Payer)
		p.id = c.Payer.ID
	}
	return p
}
