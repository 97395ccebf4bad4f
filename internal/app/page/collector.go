package page

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

// Format returns the page as a format of export, for one job.
func Format() *export.Format {
	c := &collector{events: map[eventID]*eventFacts{}}
	return &export.Format{
		Name: "html", Help: "one page with a flame graph, a timeline and annotated BPF source", Extensions: []string{".html", ".htm"},
		Detail: stacks.ByFunction, Timed: true, Add: c.add, Reject: c.reject, Finish: c.finish, Write: c.write,
	}
}

// collector takes from each recording what only its session can tell. Past
// finish it holds nothing of the session, so that export can let go of it.
type collector struct {
	threads  threadTable
	programs programTable
	sites    siteTable
	events   map[eventID]*eventFacts

	reading []*eventReading // of the current recording, by the index of the event
}

// eventID can also name an event all of whose samples the filter has rejected so far, which the profile lacks.
type eventID struct {
	name  string
	index int
}

type eventReading struct {
	event    *perffile.Event
	passed   bool // some sample has passed the filter
	ledger   ledger.Ledger
	rejected stacks.Ticks // Entry is 1 for a wait
}

// eventFacts is what holds of an event in all recordings.
type eventFacts struct {
	rejected        stacks.Ticks // on the profile's clock
	sampled, scaled float64      // CPU time by its periods, and with the ticks that did not come
	hasStacks       bool
	partOfMachine   bool
	sources         map[*program]ledger.Source
}

func (c *collector) factsOf(event *perffile.Event) *eventFacts {
	id := eventID{event.Name, event.Index}
	if c.events[id] == nil {
		c.events[id] = &eventFacts{sources: map[*program]ledger.Source{}}
	}
	return c.events[id]
}

func (c *collector) readingOf(event *perffile.Event) *eventReading {
	for event.Index >= len(c.reading) {
		c.reading = append(c.reading, nil)
	}
	if c.reading[event.Index] == nil {
		c.reading[event.Index] = &eventReading{event: event}
	}
	return c.reading[event.Index]
}

func (c *collector) add(r *stacks.Recording, s *resolve.Sample) {
	c.threads.see(r.Session, s.Thread)
	reading := c.readingOf(s.Event)
	reading.passed = true
	reading.ledger.Add(s)
	if s.Load != nil {
		c.sites.add(s)
	}
}

func (c *collector) reject(s *resolve.Sample) {
	tick := stacks.Tick{Time: s.Time, Period: s.Period}
	if s.Leaf.IsWait() {
		tick.Entry = 1
	}
	c.readingOf(s.Event).rejected.Append(tick)
}

func (c *collector) finish(r *stacks.Recording) {
	c.threads.finish()
	isFirst := true
	for _, reading := range c.reading {
		if reading == nil {
			continue
		}
		scope := ledger.ScopeOf(r.Session, reading.event, &r.Filter)
		rows := reading.ledger.AllRows(&scope, ledger.ByProgram)
		if isFirst { // loads and runs belong to no event
			c.programs.addRecording(r, &scope, rows)
			isFirst = false
		}
		c.finishEvent(r, reading, &scope, rows)
	}
	c.sites.finish(r, &c.threads, &c.programs)
	c.reading = nil
}

func (c *collector) finishEvent(r *stacks.Recording, reading *eventReading, scope *ledger.Scope, rows []*ledger.Row) {
	event := reading.event
	if reading.passed {
		event = r.EventOf(event).Event
	}
	facts := c.factsOf(event)
	for _, tick := range reading.rejected.All() {
		tick.Time = r.Elapsed(tick.Time)
		facts.rejected.Append(tick)
	}
	cpuTime := r.Session.CPUTime(reading.event)
	facts.sampled += float64(cpuTime.Sampled)
	facts.scaled += float64(cpuTime.Sampled) * cpuTime.Scale()
	facts.hasStacks = facts.hasStacks || r.Session.Totals().Event(reading.event).WithStack > 0
	facts.partOfMachine = facts.partOfMachine || !scope.WholeMachine
	for _, row := range rows {
		p := c.programs.of(row.Program)
		p.StandIn = row.IsStandIn()
		if row.IsIdle() {
			continue
		}
		c.programs.numberOf(row.Program)
		facts.sources[p] = max(facts.sources[p], row.Source)
	}
}
