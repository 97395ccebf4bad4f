package report

import (
	"bufio"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// costColumn is a column of the table of BPF programs.
type costColumn struct {
	header, csv string
	kind        costKind
	value       func(*hist.ProgramRow) string // "" if unknown
}

type costKind uint8

const (
	costText costKind = iota
	costNumber
	costShare
)

func hasRunStats(rows []*hist.ProgramRow) bool {
	return slices.ContainsFunc(rows, func(p *hist.ProgramRow) bool { return p.HasStats })
}

func (r *Report) costColumns(m member, withStats bool) []costColumn {
	type row = *hist.ProgramRow
	share := func(w resolve.Weight) string {
		return strconv.FormatFloat(unit.Percent(w.Period, m.whole.Period), 'f', 2, 64)
	}
	number := func(n uint64, known bool) string {
		if !known {
			return ""
		}
		return strconv.FormatUint(n, 10)
	}
	list := []costColumn{
		{"Total", "total_percent", costShare, func(p row) string { return share(p.Total()) }},
		{"Self", "self_percent", costShare, func(p row) string { return share(p.Self) }},
		{"Helpers", "helpers_percent", costShare, func(p row) string {
			if !m.knowsHelpers() {
				return ""
			}
			return share(p.Helpers)
		}},
	}
	if r.ShowSamples || hasColumn(r.Named(), columnSamples) {
		list = append(list, costColumn{"Samples", "total_samples", costNumber, func(p row) string { return number(p.Total().Samples, true) }})
	}
	if r.ShowPeriod || hasColumn(r.Named(), columnPeriod) {
		list = append(list, costColumn{"Period", "total_period", costNumber, func(p row) string { return number(p.Total().Period, true) }})
	}
	list = append(list,
		costColumn{"Id", "id", costNumber, soleID},
		costColumn{"Type", "type", costText, func(p row) string { return p.Type }},
		costColumn{"Program", "prog", costText, func(p row) string { return p.Name }},
		costColumn{"Loads", "loads", costNumber, func(p row) string { return number(uint64(len(p.Loads)), len(p.Loads) > 0) }},
	)
	if withStats {
		list = append(list,
			costColumn{"Runs", "runs", costNumber, func(p row) string { return number(p.Stats.Runs, p.HasStats) }},
			costColumn{"ns/run", "ns_per_run", costNumber, func(p row) string { return number(uint64(p.Stats.NanosPerRun()+0.5), p.Stats.Runs > 0) }},
		)
	}
	return append(list, costColumn{"Attach", "attach", costText, attachPoints})
}

func soleID(p *hist.ProgramRow) string {
	switch ids := p.IDs(); len(ids) {
	case 0:
		return ""
	case 1:
		return strconv.FormatUint(uint64(ids[0]), 10)
	}
	return "*"
}

func attachPoints(p *hist.ProgramRow) string {
	const shown = 3
	if len(p.Attach) > shown {
		return strings.Join(p.Attach[:shown], " ") + " +" + strconv.Itoa(len(p.Attach)-shown)
	}
	return strings.Join(p.Attach, " ")
}

// writePrograms prints the table of BPF programs.
func (r *Report) writePrograms(w *bufio.Writer, m member) {
	rows := r.programRows(m)
	columns := r.costColumns(m, hasRunStats(rows))
	grid := make([]gridColumn, len(columns))
	lines := make([][]string, len(rows))
	for i, c := range columns {
		grid[i] = gridColumn{header: c.header, width: len(c.header), right: c.kind != costText, ragged: true}
		for j, row := range rows {
			value := c.value(row)
			if c.kind == costShare {
				if grid[i].width = shareWidth; value != "" {
					value += "%"
				}
			}
			lines[j] = append(lines[j], r.protect(cmp.Or(value, "-")))
			grid[i].width = max(grid[i].width, utf8.RuneCountInString(lines[j][i]))
		}
	}
	r.setWidths(grid)
	r.writeHeaders(w, grid)
	for _, cells := range lines {
		for i := range cells {
			if grid[i].right {
				cells[i] = table.AlignRight(cells[i], grid[i].width-len(grid[i].margin))
			}
		}
		_ = r.writeCells(w, grid, cells) // Flush reports it
	}
}
