package top

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Functions is a snapshot of the functions view.
type Functions struct {
	Keys      keys.List
	Measures  hist.Columns // besides the shares
	HasStacks bool
	Children  bool       // Total includes callees
	Hierarchy bool       // the rows are nested, and must stay in their order
	Rows      []Function // heaviest first

	widths       []int
	scale, whole float64
}

// Function is a row of the functions view. With other sort keys than the
// symbol, Frame and Thread are those of its heaviest stack.
type Function struct {
	Keys        keys.List // that tell it apart
	Frame       Frame
	Thread      Thread
	Self, Total Share

	row   *hist.Row
	cells []table.Value // of each key, and of its details
}

// Identity is equal for the same row of the next snapshot.
func (f *Function) Identity() hist.Identity {
	return f.row.Identity() + hist.Identity(strconv.Itoa(len(f.Keys)))
}

// Frame is a function in a row, a call tree or a flame graph.
type Frame struct {
	Name      string // told from its namesakes
	ShortName string // without the kernel's prefix for BPF code
	Object    string
	Kind      resolve.Kind
	Mode      perffile.CPUMode
	Inlined   bool
	Code      Code
}

func frameAt(l *resolve.Location, labels *ident.FunctionLabels) Frame {
	f := Frame{Name: labels.Label(l, l.Name()), Object: l.Object.Name, Kind: l.Object.Kind, Mode: l.Object.Mode, Inlined: l.IsInlined()}
	f.ShortName = f.Name
	if l.Object.Kind == resolve.KindBPF && l.Function != nil {
		f.ShortName = labels.Label(l, l.Function.ShortName())
	}
	f.Code = Code{Name: f.ShortName, function: l.Function}
	return f
}

// Text returns the frame's name, or its short one.
func (f *Frame) Text(short bool) string {
	name := f.Name
	if short {
		name = f.ShortName
	}
	if f.Inlined {
		name += " (inlined)"
	}
	return name
}

// histogram is the replay of one query. For call trees it needs a copy of every
// stack, so it has those only once a tree is asked for.
type histogram struct {
	*hist.Histogram
	reader     *keys.Reader
	forTrees   bool
	query      Query
	snapshot   Functions
	byIdentity map[hist.Identity]*hist.Row // nil until needed
}

// Functions returns the functions view.
func (p *Profile) Functions(q Query) Functions {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.histogram(q, false).snapshot
}

// shape returns the functions view of a query, without its rows.
func (p *Profile) shape(q Query, hasStacks bool) Functions {
	view := Functions{Keys: p.opts.Keys, Measures: p.opts.Measures, HasStacks: hasStacks, Children: hasStacks && p.opts.Children, scale: p.scale()}
	switch {
	case q.ByMap:
		view.Keys = keys.List{keys.Map}
	case q.InProgram():
		view.Keys = FunctionKeys
		view.Children = hasStacks
	case q.ByFunction:
		view.Keys = FunctionKeys
	default:
		view.Hierarchy = p.opts.Hierarchy
		view.widths = p.opts.Widths
	}
	if view.Keys.Needs().Locks {
		view.Measures = view.Measures.With(hist.Column{Measure: hist.Locks})
	}
	return view
}

func (p *Profile) histogram(q Query, forTrees bool) *histogram {
	if p.cached != nil && p.cached.query == q && (p.cached.forTrees || !forTrees) {
		return p.cached
	}
	p.cached = nil // or two would be in memory at once
	store, hasStacks := p.storeFor(q)
	view := p.shape(q, hasStacks)
	h := &histogram{reader: keys.NewReader(p.session, p.opts.Values), forTrees: forTrees, query: q}
	h.Histogram = hist.New(hist.Options{Keys: view.Keys, Reader: h.reader, Children: view.Children, Stacks: hasStacks && forTrees, StackKey: p.opts.StackKey})
	var sample resolve.Sample
	var shown float64
	for i, a := range store.selected(&q) {
		entry := store.At(i)
		isShown := q.keepsPlace(store.Frames[entry.Leaf])
		if !isShown && (!view.Children || q.Relative) {
			continue
		}
		store.Replay(&sample, entry, a.scaled(view.scale))
		sample.Stack = sample.Stack[:q.depthOf(store, entry)]
		before := h.Sum()
		h.Add(&sample)
		if isShown && h.Sum() != before {
			shown += a.period
		}
	}
	view.whole = p.whole(q, shown)
	rows := slices.DeleteFunc(h.Rows(), func(row *hist.Row) bool { return !q.keepsPlace(row.Location) })
	reachesLimit := func(row *hist.Row) bool {
		return shareOf(row.Total, view.scale, view.whole).Percent >= p.opts.PercentLimit
	}
	if view.Hierarchy {
		view.nest(rows, h.reader, reachesLimit)
	} else {
		view.list(rows, h.reader, reachesLimit)
	}
	h.snapshot = view
	p.cached = h
	return h
}

func (view *Functions) list(rows []*hist.Row, reader *keys.Reader, keep func(*hist.Row) bool) {
	view.Rows = make([]Function, 0, len(rows))
	for _, row := range rows {
		if keep(row) {
			view.Rows = append(view.Rows, view.describe(row, reader, view.Keys))
		}
	}
}

// describe takes all that needs the session, so that a row can be drawn without it.
func (view *Functions) describe(row *hist.Row, reader *keys.Reader, shown keys.List) Function {
	f := Function{
		Keys: view.Keys, row: row, Frame: frameAt(row.Location, &reader.Functions), Thread: Thread{Comm: row.Thread.Comm, PID: row.Thread.PID, TID: row.Thread.TID},
		Self: shareOf(row.Self, view.scale, view.whole), Total: shareOf(row.Total, view.scale, view.whole),
	}
	for _, key := range shown {
		value := row.Value(key)
		f.cells = append(f.cells, table.Name(strings.TrimLeft(key.CellOf(value), " ")))
		for _, detail := range key.Details {
			f.cells = append(f.cells, detail.Value(value))
		}
	}
	return f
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
	row := h.rowOf(id)
	if row == nil || !h.snapshot.HasStacks {
		return nil, nil
	}
	least := uint64(float64(row.Total.Period) * p.opts.CallThreshold / 100)
	tree := func(callees bool) []*Call {
		root := h.Tree(row, hist.TreeOptions{Options: calltree.Options{Callees: callees, MinPeriod: least}})
		calls := p.calls(h, root)
		if len(calls) == 1 && h.snapshot.Keys.Has(keys.Symbol) && root.Children[0].Frames[0].Name() == row.Location.Name() {
			return calls[0].Next // it only repeats the row
		}
		return calls
	}
	if h.snapshot.Children {
		callees = tree(true)
	}
	return tree(false), callees
}

func (h *histogram) rowOf(id hist.Identity) *hist.Row {
	if h.byIdentity == nil {
		h.byIdentity = map[hist.Identity]*hist.Row{}
		for _, f := range h.snapshot.Rows {
			if len(f.Keys) == len(h.snapshot.Keys) { // a sum of rows has no tree
				h.byIdentity[f.Identity()] = f.row
			}
		}
	}
	return h.byIdentity[id]
}

func (p *Profile) calls(h *histogram, n *calltree.Node) (calls []*Call) {
	for _, child := range n.Children {
		next := p.calls(h, child)
		for i := len(child.Frames) - 1; i >= 0; i-- {
			l := child.Frames[i]
			next = []*Call{{Frame: frameAt(l, &h.reader.Functions), Share: shareOf(child.Total, h.snapshot.scale, h.snapshot.whole), Next: next}}
			if p.opts.StackKey != hist.ByFunction {
				next[0].Place = p.opts.Values.SourceLine(l)
			}
		}
		calls = append(calls, next...)
	}
	return calls
}
