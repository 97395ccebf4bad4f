// Package ledger adds up what each load of a BPF program cost, and joins that with
// the kernel's run statistics. resolve decides what a sample is; the ledger only adds.
package ledger

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Ledger holds the costs of one event. The zero value is ready to use.
type Ledger struct {
	// KeepLines also adds up by source line. The callees of lines need Options.BPFStacks of resolve.
	KeepLines bool
	// Totals is the cost of all loads together. Its All has only their samples.
	Totals resolve.EventTotals

	byLoad intmap.Map[*Cost]
	costs  []*Cost
}

// Parts has a weight for each part of a cost.
type Parts [resolve.NumParts]resolve.Weight

// Add adds other to p.
func (p *Parts) Add(other *Parts) {
	for part := range p {
		p[part].Add(other[part])
	}
}

func (p *Parts) sum(parts ...resolve.Part) (w resolve.Weight) {
	for _, part := range parts {
		w.Add(p[part])
	}
	return w
}

// Inside returns the cost of a program's own code and of what it called.
func (p *Parts) Inside() resolve.Weight { return p.sum(resolve.PartSelf, resolve.PartHelpers) }

// Running returns the whole cost of running a program: Inside, and its hook.
func (p *Parts) Running() resolve.Weight {
	return p.sum(resolve.PartSelf, resolve.PartHelpers, resolve.PartHook)
}

// Cost is what one load, or one stand-in, cost.
type Cost struct {
	Load *resolve.Load
	Parts

	byCaller map[*resolve.Location]*instructionCost
}

// Add adds a sample. It ignores those outside BPF.
func (l *Ledger) Add(s *resolve.Sample) {
	if s.Payer != nil {
		l.charge(s)
	}
}

func (l *Ledger) charge(s *resolve.Sample) {
	cost := l.byLoad.Get(uint64(s.Payer.Serial))
	if cost == nil {
		cost = &Cost{Load: s.Payer}
		l.byLoad.Put(uint64(s.Payer.Serial), cost)
		l.costs = append(l.costs, cost)
	}
	cost.Parts[s.Part].Add(s.Weight())
	l.Totals.Add(s)
	if l.KeepLines && s.Caller != nil {
		cost.addToInstruction(s)
	}
}

// Costs returns the cost of each load that has samples, in the order of their first.
func (l *Ledger) Costs() []*Cost { return l.costs }

// Of returns what some loads cost together.
func (l *Ledger) Of(loads ...*resolve.Load) (parts Parts) {
	for _, load := range loads {
		if cost := l.byLoad.Get(uint64(load.Serial)); cost != nil {
			parts.Add(&cost.Parts)
		}
	}
	return parts
}
