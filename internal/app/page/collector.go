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
	c := &collector{events: map[*stacks.Event]*eventFacts{}}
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
	events   map[*stacks.Event]*eventFacts

	reading []*eventReading // of the current recording, by the index of the event
}

type eventReading struct {
	event    *perffile.Event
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
	c.readingOf(s.Event).ledger.Add(s)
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
	event := r.EventOf(reading.event)
	if c.events[event] == nil {
		c.events[event] = &eventFacts{sources: map[*program]ledger.Source{}}
	}
	facts := c.events[event]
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
