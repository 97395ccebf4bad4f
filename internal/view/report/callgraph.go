package report

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// CallGraph is the setting of -g.
type CallGraph struct {
	Style     string  // graph, fractal, flat, folded or none
	Threshold float64 // percent
	Limit     int     // branches shown at each level; 0 for all
	Order     string  // caller, callee, or "" for caller only with children
	Key       hist.StackKey
	Value     string // percent, period or count
}

// UsualCallGraph is the setting without -g.
var UsualCallGraph = CallGraph{Style: "graph", Threshold: 0.5, Value: "percent"}

// With changes the setting by perf's STYLE,THRESHOLD[,LIMIT],ORDER,KEY,VALUE, whose
// parts may be left out, abbreviated or in any order.
func (g CallGraph) With(setting string) (CallGraph, error) {
	stackKeys := []string{hist.ByFunction: "function", hist.BySourceLine: "srcline", hist.ByAddress: "address"}
	numbers := 0
	for _, word := range strings.FieldsFunc(setting, func(r rune) bool { return r == ',' }) {
		complete := func(names ...string) string {
			if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, word) }); i >= 0 {
				return names[i]
			}
			return ""
		}
		number, err := strconv.ParseFloat(word, 64)
		switch {
		case complete("none", "graph", "flat", "fractal", "folded") != "":
			g.Style = complete("none", "graph", "flat", "fractal", "folded")
		case complete("caller", "callee") != "":
			g.Order = complete("caller", "callee")
		case complete(stackKeys...) != "":
			g.Key = hist.StackKey(slices.Index(stackKeys, complete(stackKeys...)))
		case complete("percent", "period", "count") != "":
			g.Value = complete("percent", "period", "count")
		case err == nil && numbers == 0 && number >= 0 && number <= 100:
			g.Threshold, numbers = number, 1
		case err == nil && numbers == 1 && number >= 0 && number < 1<<31:
			g.Limit, numbers = int(number), 2
		default:
			return g, fmt.Errorf("%q is not part of graph|fractal|flat|folded|none,THRESHOLD[,LIMIT],caller|callee,function|srcline|address,percent|period|count", word)
		}
	}
	return g, nil
}

// NeedsText reports whether the setting has a part that the browser's trees cannot follow.
func (g CallGraph) NeedsText() bool {
	return g.Style != "graph" && g.Style != "none" || g.Value != "percent" || g.Limit > 0
}

// trees yields each row's position, with its call tree if the report has them.
func (r *Report) trees(s section, rows []sectionRow) iter.Seq2[int, *calltree.Node] {
	if !r.sums.Stacks {
		return slices.All(make([]*calltree.Node, len(rows)))
	}
	leaders := make([]*hist.Row, len(rows))
	for i, row := range rows {
		leaders[i] = row.leading
	}
	g, m := r.CallGraph, s.members[0]
	opts := hist.TreeOptions{WholeOwnStacks: true}
	opts.Callees = g.Order == "caller" || g.Order == "" && r.sums.Children
	if g.Style == "fractal" {
		opts.MinShare = g.Threshold / 100
	} else {
		opts.MinPeriod = uint64(float64(m.scope.Whole.Period) * g.Threshold / 100)
	}
	return m.Trees(leaders, opts)
}

func (r *Report) frameName(l *resolve.Location) string {
	if l.Function == nil && l.Addr == 0 {
		return "0"
	}
	if l.Function == nil {
		return "0x" + strconv.FormatUint(l.Addr, 16)
	}
	if r.CallGraph.Key == hist.ByFunction {
		return r.sums.Reader.FunctionName(l)
	}
	place := "+" + strconv.FormatUint(l.Addr-l.Function.Start, 10)
	if _, known := l.Line(); known {
		place = r.Values.SourceLine(l)
	}
	return r.sums.Reader.Functions.Label(l, l.Name()) + " " + place + l.InlinedSuffix()
}

func (g CallGraph) limited(nodes []*calltree.Node) []*calltree.Node {
	if g.Limit > 0 {
		return nodes[:min(g.Limit, len(nodes))]
	}
	return nodes
}

// graphPrinter prints the call graph of one row.
type graphPrinter struct {
	*Report
	w     *bufio.Writer
	whole uint64
}

func (r *Report) writeCallGraph(w *bufio.Writer, m *member, row *hist.Row, root *calltree.Node) {
	if root == nil || len(root.Children) == 0 {
		return
	}
	p := graphPrinter{r, w, m.scope.Whole.Period}
	if style := r.CallGraph.Style; style == "flat" || style == "folded" {
		p.writePaths(root)
	} else {
		p.writeGraph(root, row)
	}
}

func (p *graphPrinter) name(l *resolve.Location) string {
	return safetext.String(p.frameName(l))
}

func (p *graphPrinter) value(weight resolve.Weight, whole uint64) string {
	switch p.CallGraph.Value {
	case "period":
		return strconv.FormatUint(weight.Period, 10)
	case "count":
		return strconv.FormatUint(weight.Samples, 10)
	}
	share := table.Percent(unit.Percent(weight.Period, whole))
	return p.Style.Paint(share, share.Text)
}

const (
	graphMargin = "            "
	graphStep   = "          " // after each level's bar
)

func (p *graphPrinter) writeGraph(root *calltree.Node, row *hist.Row) {
	margin, branches := graphMargin, root.Children
	// A trunk that all of the row's samples share needs no percentage.
	if trunk := branches[0]; len(branches) == 1 && trunk.Total.Period == row.Total.Period {
		frames := trunk.Frames
		if len(p.Fields)+len(p.Added.Keys()) == 0 && p.Sort[0].Key == keys.Symbol && frames[0].Name() == row.Location.Name() {
			frames = frames[1:] // the row has just named it
		}
		if limit := p.CallGraph.Limit; limit > 0 {
			frames = frames[:min(limit, len(frames))]
		}
		for i, frame := range frames {
			if i == 0 {
				p.w.WriteString(margin + "|\n" + margin + "---")
				margin += "   "
			} else {
				p.w.WriteString(margin)
			}
			p.w.WriteString(p.name(frame) + "\n")
		}
		if branches = trunk.Children; len(frames)+len(branches) == 0 {
			return
		}
	}
	p.writeBranches(margin, branches, row.Total)
	p.w.WriteByte('\n')
}

// writeBranches prints one level. In a fractal graph, shares are of parent.
func (p *graphPrinter) writeBranches(margin string, branches []*calltree.Node, parent resolve.Weight) {
	fractal, whole := p.CallGraph.Style == "fractal", p.whole
	if fractal {
		whole = parent.Period
	}
	rest := parent
	for i, n := range p.CallGraph.limited(branches) {
		rest = rest.Without(n.Total)
		bar := "|"
		if i == len(branches)-1 && (!fractal || rest.Period == 0) {
			bar = " "
		}
		p.w.WriteString(margin + "|" + graphStep + "\n")
		p.w.WriteString(margin + bar + "--" + p.value(n.Total, whole) + "--" + p.name(n.Frames[0]) + "\n")
		inner := margin + bar + graphStep
		for _, frame := range n.Frames[1:] {
			p.w.WriteString(inner + p.name(frame) + "\n")
		}
		p.writeBranches(inner, n.Children, n.Total.Without(n.Self))
	}
	if fractal && rest.Period != 0 && rest != parent {
		p.w.WriteString(margin + " --" + p.value(rest, whole) + "--[...]\n")
	}
}

// writePaths prints each whole stack that is heavy enough, heaviest first.
func (p *graphPrinter) writePaths(root *calltree.Node) {
	type path struct {
		weight resolve.Weight
		text   string
	}
	separator := "\n                "
	if p.CallGraph.Style == "folded" {
		separator = cmp.Or(p.Style.Separator, ";")
	}
	least := max(1, uint64(float64(p.whole)*p.CallGraph.Threshold/100))
	var paths []path
	var visit func(n *calltree.Node, names []string)
	visit = func(n *calltree.Node, names []string) {
		for _, frame := range n.Frames {
			names = append(names, p.name(frame))
		}
		if n.Self.Period >= least && n != root {
			paths = append(paths, path{n.Self, strings.Join(names, separator)})
		}
		for _, child := range n.Children {
			visit(child, names)
		}
	}
	visit(root, nil)
	slices.SortStableFunc(paths, func(a, b path) int { return cmp.Compare(b.weight.Period, a.weight.Period) })
	for i, path := range paths {
		switch {
		case i == p.CallGraph.Limit && i > 0:
			return
		case p.CallGraph.Style == "folded":
			p.w.WriteString(p.value(path.weight, p.whole) + " " + path.text + "\n")
		default:
			p.w.WriteString("           " + p.value(path.weight, p.whole) + separator + path.text + "\n\n")
		}
	}
}
