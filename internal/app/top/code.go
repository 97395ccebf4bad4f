package top

import (
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Code is something to annotate. Holding it keeps a program's code after the
// program has gone.
type Code struct {
	Name string

	function *resolve.Function
	program  ledger.Key
	loads    []*resolve.Load
	subject  *listing.Subject
	caller   *listing.Subject // Name is a function that this calls
}

// CodeOf returns the Code of a subject from the profile's session.
func CodeOf(subject *listing.Subject) Code { return Code{Name: subject.Name, subject: subject} }

// Callee returns the Code of a function that a listing calls by name.
func Callee(from *listing.Listing, name string) Code { return Code{Name: name, caller: from.Subject} }

// Annotate passes show a listing of code with the query's samples. show may
// read the listing and its loads; after it returns, only the instructions may
// be read. previous is the listing of the last call for this code, or nil. It is
// updated in place, or left as it was, and called stale, while the code is idle.
func (p *Profile) Annotate(q Query, code Code, previous *listing.Listing, show func(l *listing.Listing, stale bool)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := q
	recent.Recent = true
	collector := p.collect(recent)
	subject := p.subjectOf(code, collector)
	idle := subject == nil || subject.Weight.Period == 0
	if previous != nil && (idle || p.live == nil) {
		show(previous, p.live != nil && previous.Total.Period > 0)
		return nil
	}
	if p.live != nil && (idle || !q.Recent) {
		q.Recent = false
		collector = p.collect(q)
		subject = p.subjectOf(code, collector)
	}
	switch {
	case subject == nil && code.caller != nil:
		return fmt.Errorf("cannot annotate %s: no sample is in it, so its place is unknown", code.Name)
	case subject == nil && len(code.loads) > 0:
		return fmt.Errorf("cannot annotate %s: it is no program; Enter shows its functions", code.Name)
	case subject == nil:
		return fmt.Errorf("cannot annotate %s: no symbol covers this address", code.Name)
	case previous != nil && slices.Equal(previous.Subject.Loads, subject.Loads):
		previous.Update(collector)
		show(previous, false)
		return nil
	}
	listing, err := p.opts.Builder.Build(collector, subject)
	if err == nil {
		show(listing, idle && listing.Total.Period > 0)
	}
	return err
}

func (p *Profile) collect(q Query) *listing.Collector {
	collector := listing.NewCollector(p.session)
	collector.Children = p.opts.AnnotateChildren
	var sample resolve.Sample
	e := p.event(q.Event)
	rest := e.whole.get(q.Recent) // what zooms and filters leave out is still part of the whole
	weightOf := func(a amount) resolve.Weight { return amount{a.samples, a.period * p.scale()}.scaled(1) }
	for i, a := range e.addresses.selected(&q) {
		e.addresses.Replay(&sample, e.addresses.At(i), weightOf(a))
		if e.counted.WithStack == 0 {
			sample.Stack = sample.Stack[:0]
		}
		collector.Add(&sample)
		rest = amount{rest.samples - a.samples, rest.period - a.period}
	}
	if rest.samples >= faded && rest.period > 0 {
		others := resolve.Sample{Leaf: elsewhere, Repeats: weightOf(rest).Samples - 1}
		others.Period = weightOf(rest).Period
		collector.Add(&others)
	}
	return collector
}

// elsewhere takes the samples that count only towards the whole.
var elsewhere = &resolve.Location{Object: &resolve.Object{}}

func (p *Profile) subjectOf(code Code, c *listing.Collector) *listing.Subject {
	switch {
	case code.subject != nil:
		return code.subject
	case code.function != nil:
		return c.ForFunction(code.function)
	case code.caller != nil:
		return calleeOf(code.caller, code.Name, c)
	case len(code.loads) == 0 || code.loads[0].StandIn():
		return nil
	}
	loads := slices.Clone(code.loads)
	for _, known := range p.programs.all {
		if known.load.Serial > code.loads[len(code.loads)-1].Serial && isInRow(known.load, code.program) {
			loads = append(loads, known.load)
		}
	}
	return c.ForLoads(loads...)[0]
}

// calleeOf looks in the caller's own program or binary first: names repeat.
func calleeOf(caller *listing.Subject, name string, c *listing.Collector) *listing.Subject {
	for _, load := range caller.Loads {
		for _, f := range load.Functions {
			if f.Name == name || f.ShortName() == name {
				return c.ForFunction(f)
			}
		}
	}
	_, _, isBPF := resolve.SplitBPFSymbol(name)
	found := slices.DeleteFunc(c.Find(name), func(s *listing.Subject) bool { return len(s.Loads) > 0 && !isBPF })
	if len(found) == 0 {
		return nil
	}
	return found[max(0, slices.IndexFunc(found, func(s *listing.Subject) bool { return s.Object == caller.Object }))]
}
