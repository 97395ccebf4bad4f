package top

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Functions is a snapshot of the functions view.
type Functions struct {
	Keys      []hist.Key
	HasStacks bool
	Children  bool       // Total includes callees
	Rows      []Function // heaviest first
}

// Function is a row of the functions view. With other sort keys than the
// symbol, Frame and Thread are those of its heaviest stack.
type Function struct {
	hist.Identity
	Frame       Frame
	Thread      Thread
	Self, Total Share
	Kernel      Share // the part of Self that was in kernel mode
}

// Frame is a function in a row, a call tree or a flame graph.
type Frame struct {
	Name      string
	ShortName string // without the kernel's prefix for BPF code
	Object    string
	Kind      resolve.Kind
	Mode      perffile.CPUMode
	Inlined   bool
	Code      Code
}

func frameAt(l *resolve.Location) Frame {
	f := Frame{Name: l.Name(), Object: l.Object.Name, Kind: l.Object.Kind, Mode: l.Object.Mode}
	if f.ShortName = f.Name; l.Function != nil {
		f.ShortName, f.Inlined = l.Function.ShortName(), l.Function.Inlined
	}
	f.Code = Code{Name: f.ShortName, function: l.Function}
	return f
}

// histogram is the replay of one query. For call trees it needs a copy of every
// stack, so it has those only once a tree is asked for.
type histogram struct {
	*hist.Histogram
	forTrees bool
	query    Query
	whole    float64
	rows     map[hist.Identity]*hist.Row
	snapshot Functions
}

// Functions returns the functions view.
func (p *Profile) Functions(q Query) Functions {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.histogram(q, false).snapshot
}

func (p *Profile) histogram(q Query, forTrees bool) *histogram {
	if p.cached != nil && p.cached.query == q && (p.cached.forTrees || !forTrees) {
		return p.cached
	}
	p.cached = nil // or two would be in memory at once
	stacks, hasStacks := p.stacksFor(q)
	view := Functions{Keys: p.opts.Keys, HasStacks: hasStacks, Children: hasStacks && p.opts.Children}
	if inProgram := q.Program != (ProgramKey{}); inProgram || q.ByFunction {
		view.Keys, view.Children = []hist.Key{hist.KeyObject, hist.KeySymbol}, view.Children || hasStacks && inProgram
	}
	var trace string
	h := hist.New(hist.Options{
		Keys: view.Keys, Children: view.Children, Stacks: hasStacks && forTrees, StackKey: p.opts.StackKey, FullPaths: p.opts.FullPaths,
		Cgroup: p.session.Cgroup, Trace: func(*resolve.Sample) string { return trace },
	})
	var sample resolve.Sample
	var shown float64
	for s, a := range q.selected(stacks) {
		if q.keepsPlace(s.leaf) {
			shown += a.period
		} else if !view.Children || q.Relative {
			continue
		}
		var frames []*resolve.Location
		if hasStacks && (forTrees || view.Children) {
			frames = q.framesFor(s)
		}
		s.fill(&sample, frames, amount{a.samples * p.scale(), a.period * p.scale()})
		trace = s.trace
		h.Add(&sample)
	}
	p.cached = &histogram{Histogram: h, forTrees: forTrees, query: q, whole: p.whole(q, shown), rows: map[hist.Identity]*hist.Row{}}
	for _, row := range h.Rows() {
		if q.keepsPlace(row.Location) && p.shareOf(row.Total, p.cached.whole).Percent >= p.opts.PercentLimit {
			p.cached.rows[row.Identity] = row
			view.Rows = append(view.Rows, Function{
				Identity: row.Identity, Frame: frameAt(row.Location), Thread: Thread{Comm: row.Thread.Comm, PID: row.Thread.PID, TID: row.Thread.TID},
				Self: p.shareOf(row.Self, p.cached.whole), Total: p.shareOf(row.Total, p.cached.whole),
				Kernel: p.shareOf(resolve.Weight{Period: row.KernelPeriod}, p.cached.whole),
			})
		}
	}
	p.cached.snapshot = view
	return p.cached
}

// Call is a frame in a tree of callers or of callees.
type Call struct {
	Frame
	Place string // the source line or offset, if Options.StackKey asks for one
	Share Share
	Next  []*Call // heaviest first
}

// Calls returns the callers and the callees of a row of the functions view.
func (p *Profile) Calls(q Query, id hist.Identity) (callers, callees []*Call) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.histogram(q, true)
	row := h.rows[id]
	if row == nil || !h.snapshot.HasStacks {
		return nil, nil
	}
	least := uint64(float64(row.Total.Period) * p.opts.CallThreshold / 100)
	tree := func(callees bool) []*Call {
		calls := p.calls(h.Tree(row, hist.TreeOptions{Callees: callees, MinPeriod: least}), h.whole)
		if len(calls) == 1 && calls[0].Name == id.Symbol {
			return calls[0].Next // it only repeats the row
		}
		return calls
	}
	if h.snapshot.Children {
		callees = tree(true)
	}
	return tree(false), callees
}

func (p *Profile) calls(n *hist.Node, whole float64) []*Call {
	var calls []*Call
	for _, child := range n.Children {
		next := p.calls(child, whole)
		for i := len(child.Frames) - 1; i >= 0; i-- {
			l := child.Frames[i]
			next = []*Call{{Frame: frameAt(l), Share: p.shareOf(child.Total, whole), Next: next}}
			if p.opts.StackKey != hist.ByFunction {
				next[0].Place = hist.SourceLine(l, p.opts.FullPaths)
			}
		}
		calls = append(calls, next...)
	}
	return calls
}
