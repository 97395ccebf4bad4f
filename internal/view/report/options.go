package report

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Options chooses what a report shows, and how.
type Options struct {
	Sort   hist.Columns
	Fields hist.Columns // if set, these come first, and order the rows
	Added  hist.Columns // these follow the usual shares
	Values keys.Options
	Edits  Edits

	Children     bool // callers are charged too
	WantsTotals  bool // the user asked for Children
	CallGraph    CallGraph
	WantsGraphs  bool    // the user asked for call graphs
	PercentLimit float64 // hide lighter rows
	Relative     bool    // percentages are of the samples that pass the filter
	Grouping     Grouping
	ShowEmpty    bool // also events without samples

	Format     Format
	Style      table.PerfStyle
	Hierarchy  bool   // each key's rows stand under those of the key before
	Verbose    bool   // objects are shown by path, and functions with their address
	TimeSlices string // the filter's times as the user wrote them
}

// Format is a kind of output.
type Format uint8

// The formats.
const (
	Text Format = iota
	JSON
	CSV
)

// Grouping says which events share a table.
type Grouping uint8

// The groupings.
const (
	GroupAsRecorded Grouping = iota
	GroupAll                 // as recorded, or all events if none were in a group
	GroupNone
)

// UsualSort is what rows are told apart by, unless the user says otherwise.
var UsualSort = hist.KeyColumns(keys.Comm, keys.Object, keys.Symbol)

// UseDefaultSort completes a Sort without keys as perf does: a recording of
// tracepoints alone is summed up by their fields.
func (o *Options) UseDefaultSort(session *resolve.Session) {
	if len(o.Sort) > 0 {
		return
	}
	o.Sort = hist.KeyColumns(keys.Trace)
	for _, e := range session.Header().Events {
		if !e.Attr.IsDummy() && session.TraceFormat(e) == nil {
			o.Sort = UsualSort
		}
	}
}

// Named returns the columns that are asked for by name.
func (o *Options) Named() hist.Columns { return o.Fields.With(slices.Concat(o.Added, o.Sort)...) }

// isBill reports whether the report is a table from the ledger, by some of these
// keys. Whatever that cannot show makes it an ordinary report, with a column for the key.
func (o *Options) isBill(by ...*keys.Key) bool {
	lacks := func(c hist.Column) bool {
		if c.Measure != nil {
			return c.Measure.Scale != hist.Plain
		}
		return !slices.Contains(by, c.Key)
	}
	return len(o.Sort.Keys()) > 0 && !slices.ContainsFunc(o.Named(), lacks) &&
		len(o.Fields) == 0 && !o.Hierarchy && !o.WantsGraphs && o.Grouping != GroupAll
}

// ByProgram reports whether the report is the table of BPF programs.
func (o *Options) ByProgram() bool { return o.isBill(keys.Program, keys.ProgramID) }

func (o *Options) byOwner() bool { return o.isBill(keys.Owner) }

// summing returns what the histograms must do.
func (o *Options) summing() hist.Options {
	sums := hist.Options{Keys: o.Named().Keys(), Children: o.Children, StackKey: o.CallGraph.Key}
	sums.Stacks = o.CallGraph.Style != "none" && (o.Format == Text || o.WantsGraphs)
	switch {
	case o.ByProgram():
		return hist.Options{}
	case o.byOwner():
		return hist.Options{Keys: keys.List{keys.Process}}
	case sums.Keys.AreFlat() && !o.WantsGraphs:
		sums.Stacks = false
		sums.Children = sums.Children && o.WantsTotals
	}
	return sums
}

// Reading returns what the report needs of its session.
func (o *Options) Reading() resolve.Options {
	sums := o.summing()
	needs := sums.Keys.Needs()
	opts := resolve.Options{
		NoStacks:  !sums.Children && !sums.Stacks && !needs.Stacks && o.Edits.IgnoreCallees == nil,
		BPFStacks: sums.Keys.Has(keys.Map),
		JoinCores: o.ByProgram() || o.byOwner(),
	}
	if !sums.TellsAddresses() {
		opts.Whole = func(*resolve.Function) bool { return true }
	}
	opts.Filter.AnyFrame = sums.Children
	opts.Filter.Loading = o.ByProgram()
	return opts
}

// Lacks returns a note for each thing that the options ask for and the samples do not have.
func (o *Options) Lacks(h *perffile.Header) (notes []string) {
	if o.WantsGraphs && !resolve.SamplesHave(h, perffile.SampleCallchain) {
		notes = append(notes, "there are no call graphs: the recording has no call stacks; record with -g")
	}
	return append(notes, o.Named().Keys().Lacks(h)...)
}
