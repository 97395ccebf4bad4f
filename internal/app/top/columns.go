package top

import (
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// percentValue leaves a share of nothing unsaid.
func percentValue(percent float64) table.Value {
	if percent == 0 {
		return table.Value{}
	}
	return table.Value{Text: unit.BriefPercent(percent), Number: percent}
}

func shareColumn[R any](title string, drop int, percent func(R) float64) table.Column[R] {
	return table.Column[R]{Title: title, Role: table.Share, Least: len("100.0%"), Drop: drop, Value: func(row R) table.Value { return percentValue(percent(row)) }}
}

func countColumn[R any](title string, count func(R) float64, format func(float64) string) table.Column[R] {
	return table.Column[R]{Title: title, Role: table.Figure, Value: func(row R) table.Value { return table.Value{Text: format(count(row)), Number: count(row)} }}
}

func inFull(n float64) string { return unit.Fixed(n, 0) }

func briefIfAny(n float64) string {
	if n == 0 {
		return ""
	}
	return unit.Brief(n)
}

func textColumn[R any](title string, least, drop int, text func(R) string) table.Column[R] {
	return table.Column[R]{Title: title, Least: least, Drop: drop, Value: func(row R) table.Value { return table.Name(text(row)) }}
}

func optional[R any](c table.Column[R]) table.Column[R] {
	c.Optional = true
	return c
}

// Columns returns the columns of the programs view. Those that no row has a value for are left out.
func (view *Programs) Columns(measures hist.Columns) []table.Column[*Program] {
	type row = *Program
	total := shareColumn("Total", 0, func(r row) float64 { return r.Percent })
	total.Value = view.wholeCost
	name := textColumn("Program", 16, 0, row.Label)
	name.Role = table.Primary
	columns := []table.Column[row]{
		total,
		shareColumn("Self", 1, func(r row) float64 { return r.Self.Percent }),
		shareColumn("Helpers", 2, func(r row) float64 { return r.Helpers.Percent }),
		optional(shareColumn("Hook", 2, func(r row) float64 { return r.Hook.Percent })),
		optional(shareColumn("Timed", 0, timedPercent)),
	}
	if slices.ContainsFunc(view.Rows, func(r Program) bool { return r.Load.Percent >= ledger.NoticeableLoad }) {
		columns = append(columns, shareColumn("Load", 3, func(r row) float64 { return r.Load.Percent }))
	}
	if measures.Has(hist.Samples) {
		columns = append(columns, countColumn("Samples", func(r row) float64 { return float64(r.Running().Samples) }, inFull))
	}
	if measures.Has(hist.Period) {
		columns = append(columns, countColumn("Period", func(r row) float64 { return float64(r.Running().Period) }, inFull))
	}
	columns = append(columns,
		table.Column[row]{Title: "Id", Role: table.Figure, Value: row.IDValue, Order: func(a, b row) int { return slices.Compare(a.IDs(), b.IDs()) }},
		textColumn("Type", 10, 3, func(r row) string { return r.Type }),
		name,
		optional(textColumn("Attached to", 14, 5, func(r row) string { return strings.Join(r.Attach, ", ") })),
		optional(textColumn("Owner", 12, 6, func(r row) string { return OwnersText(r.Owners) })))
	if view.HasStats {
		columns = append(columns,
			countColumn("Runs/s", func(r row) float64 { return r.RunsPerSecond }, briefIfAny),
			countColumn("ns/run", func(r row) float64 { return r.Runs.NanosPerRun() }, briefIfAny))
	}
	trend := optional(textColumn("Trend", 6, 4, func(r row) string { return sparkline(r.Trend) }))
	trend.Role = table.Trend
	return append(columns, trend)
}

func (view *Programs) wholeCost(r *Program) table.Value {
	if !r.HasPercent(view.WholeMachine) {
		return table.Value{Text: r.Source.String(), Number: r.Percent}
	}
	return percentValue(r.Percent)
}

func timedPercent(r *Program) float64 {
	if r.Source != ledger.Timed {
		return 0
	}
	return r.TimedPercent
}

// Label returns a row's name, with its number of loads and whether it has gone.
func (p *Program) Label() string {
	name := p.Name
	if len(p.Loads) > 1 {
		name += " ×" + strconv.Itoa(len(p.Loads))
	}
	if p.Gone {
		name += " (gone)"
	}
	return name
}

// OwnersText lists processes as bpftool does.
func OwnersText(owners []bpfprog.Owner) string {
	names := make([]string, len(owners))
	for i, o := range owners {
		names[i] = keys.OwnerText(o)
	}
	return strings.Join(names, ", ")
}

// Columns returns the columns of the functions view. With short, BPF functions
// go without the kernel's prefix even where there is room for it.
func (view *Functions) Columns(short bool) []table.Column[*Function] {
	type row = *Function
	columns := []table.Column[row]{shareColumn("Overhead", 0, func(r row) float64 { return r.Self.Percent })}
	if view.Children {
		columns = []table.Column[row]{
			shareColumn("Total", 0, func(r row) float64 { return r.Total.Percent }),
			shareColumn("Self", 0, func(r row) float64 { return r.Self.Percent }),
		}
	}
	for _, m := range view.Measures.Measures() {
		if m != hist.Overhead && m != hist.Children {
			columns = append(columns, view.measureColumn(m))
		}
	}
	if view.Hierarchy {
		return append(columns, view.hierarchyColumn())
	}
	columns = append(columns, view.keyColumns(short)...)
	for i, width := range view.widths[:min(len(view.widths), len(columns))] {
		columns[i].Fixed = width
	}
	return columns
}

func (view *Functions) keyColumns(short bool) (columns []table.Column[*Function]) {
	type row = *Function
	cell := func(c table.Column[row]) table.Column[row] {
		index := len(columns)
		c.Value = func(r row) table.Value { return r.cells[index] }
		return c
	}
	for _, key := range view.Keys {
		c := cell(table.Column[row]{Title: strings.TrimSpace(key.Title), Least: 13, Order: func(a, b row) int { return a.row.CompareBy(key, b.row) }})
		if key == keys.Symbol {
			c = asSymbolColumn(c, short)
		} else if view.Keys.Has(keys.Symbol) { // which a narrow screen must not lose to these
			c.Drop = key.Drop
		}
		columns = append(columns, c)
		for _, detail := range key.Details {
			columns = append(columns, cell(table.Column[row]{Title: detail.Title, Role: detail.Role, Drop: detail.Drop}))
		}
	}
	return columns
}

func (view *Functions) measureColumn(m *hist.Measure) table.Column[*Function] {
	figure := func(r *Function) float64 { return m.Figure(&r.row.Counts, uint64(view.whole*view.scale)) }
	if m.Scale == hist.Plain {
		return countColumn(m.Title, func(r *Function) float64 { return figure(r) / view.scale }, inFull)
	}
	return shareColumn(m.Title, 0, figure)
}

// asSymbolColumn lets a column of functions be shortened as their names allow.
func asSymbolColumn(c table.Column[*Function], short bool) table.Column[*Function] {
	tag := func(r *Function) string { return "[" + resolve.ModeLetter(r.Frame.Mode) + "] " }
	c.Role = table.Primary
	c.Least = 20
	c.Short = func(r *Function, width int) string {
		return tag(r) + ident.Shorten(r.Frame.Text(true), width-len(tag(r)))
	}
	if short {
		c.Value = func(r *Function) table.Value { return table.Name(tag(r) + r.Frame.Text(true)) }
	}
	return c
}
