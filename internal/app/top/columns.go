package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/view/report"
)

// TopExtras are the optional columns of top's tables.
type TopExtras struct{ Samples, Period, Modes bool }

// Add turns on the columns that a list of sort keys names.
func (e *TopExtras) Add(sort []report.Column) {
	for _, c := range sort {
		e.Samples = e.Samples || c.Name == "sample"
		e.Period = e.Period || c.Name == "period"
		e.Modes = e.Modes || c.Name == "overhead_sys" || c.Name == "overhead_us"
	}
}

func numberColumn[Row any](title string, width, drop int, value func(*Row) float64, format func(float64) string) TopColumn[Row] {
	return TopColumn[Row]{
		Title: title, Role: TopNumber, least: width, drop: drop,
		text:    func(r *Row) string { return format(value(r)) },
		Compare: func(a, b *Row) int { return cmp.Compare(value(b), value(a)) },
	}
}

func shareColumn[Row any](title string, drop int, percent func(*Row) float64) TopColumn[Row] {
	c := numberColumn(title, len("100.0%"), drop, percent, TopPercent)
	c.Percent = percent
	return c
}

func textColumn[Row any](title string, least, drop int, text func(*Row) string) TopColumn[Row] {
	return TopColumn[Row]{
		Title: title, least: least, drop: drop, text: text,
		Compare: func(a, b *Row) int { return cmp.Compare(text(a), text(b)) },
	}
}

func extraColumns[Row any](extras TopExtras, share func(*Row) Share) (columns []TopColumn[Row]) {
	whole := func(n float64) string { return strconv.FormatFloat(n, 'f', 0, 64) }
	if extras.Samples {
		columns = append(columns, numberColumn("Samples", 0, 0, func(r *Row) float64 { return share(r).Samples }, whole))
	}
	if extras.Period {
		columns = append(columns, numberColumn("Period", 0, 0, func(r *Row) float64 { return share(r).Period }, whole))
	}
	return columns
}

func countOrDash(n float64) string {
	if n == 0 {
		return "-"
	}
	return unit.Brief(n)
}

// TopProgramColumns returns the columns of the programs view. Those that no row has a value for are left out.
func TopProgramColumns(view Programs, extras TopExtras) []TopColumn[Program] {
	type row = Program
	id := textColumn("Id", 0, 0, TopProgramID)
	id.Role, id.Compare = TopNumber, func(a, b *row) int { return slices.Compare(a.IDs, b.IDs) }
	name := textColumn("Program", 16, 0, TopProgramName)
	name.Role = TopName
	columns := slices.Concat(
		[]TopColumn[row]{
			shareColumn("Total", 0, func(r *row) float64 { return r.Total.Percent }),
			shareColumn("Self", 1, func(r *row) float64 { return r.Self.Percent }),
			shareColumn("Helpers", 2, func(r *row) float64 { return r.Helpers.Percent }),
		},
		extraColumns(extras, func(r *row) Share { return r.Total }),
		[]TopColumn[row]{id, textColumn("Type", 10, 3, func(r *row) string { return r.Type }), name},
	)
	addIf := func(some func(row) bool, c TopColumn[row]) {
		if slices.ContainsFunc(view.Rows, some) {
			columns = append(columns, c)
		}
	}
	addIf(func(r row) bool { return len(r.Attach) > 0 }, textColumn("Attached to", 14, 5, func(r *row) string { return strings.Join(r.Attach, ", ") }))
	addIf(func(r row) bool { return len(r.Owners) > 0 }, textColumn("Owner", 12, 6, func(r *row) string { return TopOwners(r.Owners) }))
	if view.HasStats {
		columns = append(columns,
			numberColumn("Runs/s", 0, 0, func(r *row) float64 { return r.RunsPerSecond }, countOrDash),
			numberColumn("ns/run", 0, 0, func(r *row) float64 { return r.Runs.NanosPerRun() }, countOrDash))
	}
	addIf(func(r row) bool { return len(r.Trend) > 0 }, TopColumn[row]{
		Title: "Trend", Role: TopTrend, least: 6, drop: 4,
		text: func(r *row) string { return sparkline(r.Trend) },
	})
	return columns
}

// TopProgramID returns a row's id, or * for several.
func TopProgramID(p *Program) string {
	switch len(p.IDs) {
	case 0:
		return "-"
	case 1:
		return strconv.FormatUint(uint64(p.IDs[0]), 10)
	}
	return "*"
}

// TopProgramName returns a row's name, with its number of loads and whether it has gone.
func TopProgramName(p *Program) string {
	name := p.Key.Name
	if p.Loads > 1 {
		name += " ×" + strconv.Itoa(p.Loads)
	}
	if p.Gone {
		name += " (gone)"
	}
	return name
}

// TopOwners lists processes as bpftool does.
func TopOwners(owners []bpfprog.Owner) string {
	names := make([]string, len(owners))
	for i, o := range owners {
		names[i] = fmt.Sprintf("%s(%d)", o.Comm, o.PID)
	}
	return strings.Join(names, ", ")
}

// TopFunctionColumns returns the columns of the functions view. With short, BPF
// functions go without the kernel's prefix even where there is room for it.
func TopFunctionColumns(view Functions, extras TopExtras, short bool) []TopColumn[Function] {
	type row = Function
	columns := []TopColumn[row]{shareColumn("Overhead", 0, func(r *row) float64 { return r.Self.Percent })}
	if view.Children {
		columns = []TopColumn[row]{
			shareColumn("Total", 0, func(r *row) float64 { return r.Total.Percent }),
			shareColumn("Self", 0, func(r *row) float64 { return r.Self.Percent }),
		}
	}
	if extras.Modes {
		columns = append(columns,
			shareColumn("sys", 0, func(r *row) float64 { return r.Kernel.Percent }),
			shareColumn("usr", 0, func(r *row) float64 { return max(0, r.Self.Percent-r.Kernel.Percent) }))
	}
	columns = append(columns, extraColumns(extras, func(r *row) Share { return r.Self })...)
	for _, key := range view.Keys {
		c := keyColumn(key, short)
		if slices.Contains(view.Keys, hist.KeySymbol) { // which a narrow screen must not lose to these
			c.drop = map[hist.Key]int{hist.KeyObject: 2, hist.KeyComm: 1}[key]
		}
		columns = append(columns, c)
	}
	return columns
}

func keyColumn(key hist.Key, short bool) TopColumn[Function] {
	type row = Function
	title, value := report.KeyColumn(key)
	c := textColumn(strings.TrimSpace(title), 13, 0, func(r *row) string { return value(&hist.Row{Identity: r.Identity}) })
	c.Compare = func(a, b *row) int { return key.Compare(&a.Identity, &b.Identity) }
	switch key {
	case hist.KeyThread:
		c.text = func(r *row) string { return fmt.Sprintf("%d:%s", r.TID, r.Thread.Comm) }
	case hist.KeyProcess:
		c.text = func(r *row) string { return fmt.Sprintf("%d:%s", r.PID, r.Thread.Comm) }
	case hist.KeySymbol:
		c.Role, c.least = TopName, 20
		c.text = func(r *row) string { return modeTag(r.Frame) + TopFrameName(r.Frame, short) }
		c.short = func(r *row, width int) string {
			tag := modeTag(r.Frame)
			return tag + FitName(TopFrameName(r.Frame, true), width-len(tag))
		}
	}
	return c
}

func modeTag(f Frame) string {
	return "[" + resolve.ModeLetter(f.Mode) + "] "
}

// TopFrameName returns the name of a frame, as recorded.
func TopFrameName(f Frame, short bool) string {
	name := f.Name
	if short {
		name = f.ShortName
	}
	if f.Inlined {
		name += " (inlined)"
	}
	return name
}
