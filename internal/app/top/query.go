package top

import (
	"cmp"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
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
	// ByMap makes rows of BPF maps, whatever the sort keys are.
	ByMap bool
}

// Zoom narrows a view. The zero value shows everything.
type Zoom struct {
	Program              ledger.Key
	Thread               Thread
	Object               string
	HideKernel, HideUser bool
	// ByFunction makes rows of functions whatever the sort keys are, as Program does.
	ByFunction bool
}

// InProgram reports whether the view is of one program.
func (z *Zoom) InProgram() bool { return z.Program != ledger.Key{} }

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

// shareOf returns a weight that was scaled, as a share of a period that was not.
func shareOf(w resolve.Weight, scale, whole float64) Share {
	s := Share{Samples: float64(w.Samples) / scale, Period: float64(w.Period) / scale}
	if whole > 0 {
		s.Percent = 100 * s.Period / whole
	}
	return s
}

// isInRow reports whether a load belongs to a row of the programs view, also if it has been attached since.
func isInRow(load *resolve.Load, row ledger.Key) bool {
	program := ident.ProgramOf(load)
	if row.Attach == "" && row.ID != 0 {
		program.Attach = ""
	}
	return program == row.Program && (row.ID == 0 || row.ID == load.ID) && (!row.Gone || load.UnloadedAt != 0)
}

func (z *Zoom) keepsContext(c *stacks.Context) bool {
	if t := z.Thread; t != (Thread{}) && (t.AnyTID && t.Comm != c.Thread.Comm || !t.AnyTID && t.TID != c.Thread.TID) {
		return false
	}
	return !z.InProgram() || c.Payer != nil && c.Part != resolve.PartLoad && isInRow(c.Payer, z.Program)
}

func (z *Zoom) keepsPlace(l *resolve.Location) bool {
	if mode := l.Object.Mode; z.HideKernel && mode == perffile.ModeKernel || z.HideUser && mode != perffile.ModeKernel {
		return false
	}
	return z.Object == "" || z.Object == l.Object.Name
}

// whole returns the period that is 100%. shown is that of the samples in the view.
func (p *Profile) whole(q Query, shown float64) float64 {
	if q.Relative {
		return shown
	}
	return cmp.Or(p.event(q.Event).whole.get(q.Recent).period, shown)
}

// storeFor returns the store behind the functions and flame views, and whether it has call stacks.
func (p *Profile) storeFor(q Query) (store *decayingStore, hasStacks bool) {
	e := p.event(q.Event)
	switch {
	case e.counted.WithStack == 0, q.ByMap, p.opts.Keys.Has(keys.Map) && !q.InProgram() && !q.ByFunction:
		return e.addresses, false
	case q.InProgram():
		return e.addresses, true
	case p.opts.Stacks:
		return e.calls, true
	}
	return e.addresses, false
}

// depthOf returns how many of an entry's frames a view shows. Zoomed into a program, they end at it.
func (z *Zoom) depthOf(store *decayingStore, entry *stacks.Entry) int {
	callers := store.Callers(entry)
	if !z.InProgram() {
		return len(callers) + 1
	}
	load := store.Contexts[entry.Context].Load
	for len(callers) > 0 && (load == nil || store.Frames[callers[len(callers)-1]].Object.Load != load) {
		callers = callers[:len(callers)-1]
	}
	return len(callers) + 1
}
