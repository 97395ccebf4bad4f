package listing

import (
	"cmp"
	"slices"
)

// View says what Rows shows.
type View struct {
	Levels Levels // those that the listing lacks are left out
	// Full shows everything. Otherwise code under Limit, a percentage of the
	// listing, is folded. A Limit of 0 adapts to the profile.
	Full  bool
	Limit float64
}

// RowKind says what a Row shows.
type RowKind uint8

// The kinds of row.
const (
	FunctionRow RowKind = iota // the heading of Function
	SourceRow                  // Source, which has code; Fold counts that code if it is not shown
	InlineRow                  // where the source above was inlined: Source.Inlines
	ContextRow                 // Source, which has no code of its own
	BytecodeRow                // Bytecode
	MachineRow                 // Inst
	CalleeRow                  // Callee, which ran for the row above
	FoldRow                    // Fold
)

// Row is one line of a display. It refers to the listing, and is valid until
// the next Update.
type Row struct {
	Kind     RowKind
	Function *Function
	// Self and Total are the figures to show beside it. A bytecode row has them
	// only without the machine level. Self is then a whole step's, and stands on
	// its first row; the others have SharesSelf.
	Self, Total Weight
	SharesSelf  bool

	Source   *Source
	Bytecode *Bytecode
	Inst     *Instruction
	Callee   Callee
	Fold     Fold
}

// Fold is what a fold row stands for.
type Fold struct {
	Lines, Bytecode, Insts int
	// First and Last bound its source lines in the file of the first.
	First Position
	Last  int
}

const (
	defaultLimit = 0.5 // percent
	// However flat the profile, this many of the heaviest blocks and instructions are shown.
	alwaysShown = 12
	// A run of cold rows no longer than this says more than the fold would.
	shortRun = 3
	// A step with up to this many instructions is shown whole.
	shortStep = 24
	// contextRows are kept around a hot instruction or source line.
	contextRows = 3
	// maxCallees are listed beneath a call; the rest are summed.
	maxCallees = 6
)

// rowWriter collects the rows of a listing.
type rowWriter struct {
	View
	rows     []Row
	function *Function
	// The least Total.Period at which a block, an instruction or a callee is shown.
	hotBlock, hotInst, hotCallee uint64
	shown                        map[Position]bool // the lines that context must not repeat
}

// Shown returns the levels that a view of the listing shows. If it asks only
// for levels that are missing, it gets those that exist.
func (l *Listing) Shown(v View) Levels { return cmp.Or(v.Levels&l.Levels, l.Levels) }

// Rows flattens the listing for display.
func (l *Listing) Rows(v View) []Row {
	w := rowWriter{View: v}
	w.Levels = l.Shown(v)
	w.Full = v.Full || l.Total.Period == 0 || !l.Functions[0].placed
	w.setLimits(l)
	for _, f := range l.Functions {
		w.function, w.shown = f, map[Position]bool{}
		w.add(Row{Kind: FunctionRow}, &f.Cost)
		if w.Levels == SourceLevel {
			w.sourceOrder()
		} else {
			w.codeOrder()
		}
	}
	return w.rows
}

func (w *rowWriter) setLimits(l *Listing) {
	if w.Full {
		return
	}
	limit := max(1, uint64(cmp.Or(w.Limit, defaultLimit)/100*float64(l.Total.Period)))
	w.hotBlock, w.hotInst, w.hotCallee = limit, limit, max(1, limit/5)
	if w.Limit != 0 {
		return
	}
	var blocks, insts []uint64
	for _, f := range l.Functions {
		for i := range f.Blocks {
			blocks = append(blocks, f.Blocks[i].Total.Period)
		}
		for i := range f.Insts {
			insts = append(insts, f.Insts[i].Total.Period)
		}
	}
	w.hotBlock, w.hotInst = lowerLimit(limit, blocks, l.Total), lowerLimit(limit, insts, l.Total)
}

// lowerLimit lets the heaviest weights through, if the limit would hide most of the whole.
func lowerLimit(limit uint64, weights []uint64, whole Weight) uint64 {
	var shown uint64
	weights = slices.DeleteFunc(weights, func(w uint64) bool { return w == 0 })
	for _, w := range weights {
		if w >= limit {
			shown += w
		}
	}
	if len(weights) == 0 || shown >= whole.Period/2 {
		return limit
	}
	slices.Sort(weights)
	i := max(0, len(weights)-alwaysShown)
	for i > 0 && i+1 < len(weights) && weights[i] == weights[i-1] && weights[i] != weights[len(weights)-1] {
		i++ // a tie could let thousands through
	}
	return min(limit, weights[i])
}

func (w *rowWriter) add(row Row, cost *Cost) {
	row.Function = w.function
	if cost != nil {
		row.Self, row.Total = cost.Self, cost.Total
	}
	w.rows = append(w.rows, row)
}

// fold adds to the last row if that is a fold, and otherwise starts one.
func (w *rowWriter) fold(hidden Fold, cost *Cost) {
	if w.rows[len(w.rows)-1].Kind != FoldRow {
		w.add(Row{Kind: FoldRow}, nil)
	}
	row := &w.rows[len(w.rows)-1]
	if cost != nil {
		row.Self.Add(cost.Self)
		row.Total.Add(cost.Total)
	}
	f := &row.Fold
	f.Lines, f.Bytecode, f.Insts = f.Lines+hidden.Lines, f.Bytecode+hidden.Bytecode, f.Insts+hidden.Insts
	if f.First.Number == 0 {
		f.First = hidden.First
	}
	if n := hidden.First.Number; n > 0 && hidden.First.File == f.First.File {
		f.First.Number, f.Last = min(f.First.Number, n), max(f.Last, n)
	}
}

func (w *rowWriter) callees(callees []Callee) {
	for i, callee := range callees {
		if !w.Full && i+1 < len(callees) && (i == maxCallees || i > 0 && callee.Weight.Period < w.hotCallee) {
			rest := Callee{Name: plural(len(callees)-i, "other function")}
			for _, other := range callees[i:] {
				rest.Weight.Add(other.Weight)
			}
			w.add(Row{Kind: CalleeRow, Callee: rest}, nil)
			return
		}
		w.add(Row{Kind: CalleeRow, Callee: callee}, nil)
	}
}

// nearHot marks the n items that are hot or close to one, and those in between
// that are too few to fold.
func nearHot(n, context int, hot func(i int) bool) []bool {
	keep := make([]bool, n)
	last := -1 // the last item that is kept
	for i := range n {
		if !hot(i) {
			continue
		}
		from := max(i-context, last+1)
		if from-(last+1) <= shortRun {
			from = last + 1
		}
		last = min(n-1, i+context)
		for k := from; k <= last; k++ {
			keep[k] = true
		}
	}
	for k := last + 1; last >= 0 && n-(last+1) <= shortRun && k < n; k++ {
		keep[k] = true
	}
	return keep
}

// CommentColumn is where comments start in text, counted from the start of an instruction.
const CommentColumn = 34
