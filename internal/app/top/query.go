package top

import (
	"cmp"
	"iter"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Query says which samples a view shows.
type Query struct {
	Event int // index into Summary.Events
	Zoom
	// Recent takes the last interval alone, not the earlier ones with decay.
	Recent bool
	// Relative makes shares add up over what is shown, not over all samples.
	Relative bool
}

// Zoom narrows a view. The zero value shows everything.
type Zoom struct {
	Program              ProgramKey
	Thread               Thread
	Object               string
	HideKernel, HideUser bool
	// ByFunction makes rows of functions whatever the sort keys are, as Program does.
	ByFunction bool
}

// Thread is a thread or, with AnyTID, all threads of a name.
type Thread struct {
	Comm     string
	PID, TID int32
	AnyTID   bool
}

// Share is a part of the samples. A decayed one has fractions of samples.
type Share struct {
	Percent, Samples, Period float64
}

func share(part amount, whole float64) Share {
	s := Share{Samples: part.samples, Period: part.period}
	if whole > 0 {
		s.Percent = 100 * part.period / whole
	}
	return s
}

// shareOf undoes the scale of a replayed weight.
func (p *Profile) shareOf(w resolve.Weight, whole float64) Share {
	return share(amount{float64(w.Samples) / p.scale(), float64(w.Period) / p.scale()}, whole)
}

func (z *Zoom) keepsOrigin(s *stack) bool {
	if t := z.Thread; t != (Thread{}) && (t.AnyTID && t.Comm != s.thread.Comm || !t.AnyTID && t.TID != s.thread.TID) {
		return false
	}
	return z.Program == ProgramKey{} || z.Program.matches(runnerOf(s))
}

func (z *Zoom) keepsPlace(l *resolve.Location) bool {
	if mode := l.Object.Mode; z.HideKernel && mode == perffile.ModeKernel || z.HideUser && mode != perffile.ModeKernel {
		return false
	}
	return z.Object == "" || z.Object == l.Object.Name
}

// selected yields the stacks of a table that have an amount and the origin that a query asks for.
func (q *Query) selected(t *table) iter.Seq2[*stack, amount] {
	return func(yield func(*stack, amount) bool) {
		for s := range t.stacks() {
			if a := s.get(q.Recent); a.samples > 0 && q.keepsOrigin(s) && !yield(s, a) {
				return
			}
		}
	}
}

// whole returns the period that is 100%. shown is that of the samples in the view.
func (p *Profile) whole(q Query, shown float64) float64 {
	if q.Relative {
		return shown
	}
	return cmp.Or(p.event(q.Event).whole.get(q.Recent).period, shown)
}

// stacksFor returns the table behind the functions and flame views, and whether it has call stacks.
func (p *Profile) stacksFor(q Query) (t *table, hasStacks bool) {
	e := p.event(q.Event)
	switch {
	case e.counted.WithStack == 0:
		return &e.sites, false
	case q.Program != ProgramKey{}:
		return &e.sites, true
	case p.opts.Stacks:
		return &e.calls, true
	}
	return &e.sites, false
}

// framesFor returns a stack's frames. Zoomed into a program, they end at it.
func (q *Query) framesFor(s *stack) []*resolve.Location {
	if q.Program == (ProgramKey{}) {
		return s.frames
	}
	end := len(s.frames)
	for end > 0 && (s.load == nil || s.frames[end-1].Object.Load != s.load) {
		end--
	}
	return s.frames[:end]
}
