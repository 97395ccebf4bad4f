package top

import (
	"bufio"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// TopLog writes the intervals of a live profile, as text or as JSON.
type TopLog struct {
	NoStacks bool // none are taken, so the cost of helpers is unknown
	Profile  *Profile
	Query    Query
	Copies   Copies
	Extras   TopExtras
	Entries  int // rows of each table; 0 for all
	Width    int // of the text
}

// WriteText writes the last interval: for each event its totals, the programs that ran and the functions.
func (l *TopLog) WriteText(w io.Writer, now time.Time) error {
	out := bufio.NewWriter(w)
	summary := l.Profile.Summary()
	for i, event := range summary.Events {
		q := l.Query
		q.Event = i
		out.WriteString(now.Format(time.DateTime) + "  " + TopCost(event) + "  " + TopSamples(summary, i, math.MaxInt) + "\n")
		programs := l.Profile.Programs(q, l.Copies)
		if programs.HasStats {
			out.WriteString(TopRunStats(summary) + "\n")
		}
		programs.Rows = slices.DeleteFunc(programs.Rows, func(p Program) bool { return p.Total.Samples == 0 && p.Runs.Runs == 0 })
		columns := slices.DeleteFunc(TopProgramColumns(programs, l.Extras), func(c TopColumn[Program]) bool { return c.Role == TopTrend })
		writeTopTable(out, columns, firstRows(programs.Rows, l.Entries), l.Width, "No BPF program was sampled or counted in this interval.")
		functions := l.Profile.Functions(q)
		writeTopTable(out, TopFunctionColumns(functions, l.Extras, false), firstRows(functions.Rows, l.Entries), l.Width,
			"No function to show: nothing was sampled, or the filters hide it all.")
		out.WriteString("\n")
	}
	return out.Flush()
}

func firstRows[Row any](rows []Row, limit int) []*Row {
	if limit > 0 {
		rows = rows[:min(len(rows), limit)]
	}
	first := make([]*Row, len(rows))
	for i := range rows {
		first[i] = &rows[i]
	}
	return first
}

func writeTopTable[Row any](out *bufio.Writer, columns []TopColumn[Row], rows []*Row, width int, ifEmpty string) {
	if out.WriteString("\n"); len(rows) == 0 {
		out.WriteString(ifEmpty + "\n")
		return
	}
	const gap = "  "
	columns = FitTop(columns, rows, width, len(gap))
	line := func(cell func(*TopColumn[Row]) string) {
		cells := make([]string, len(columns))
		for i := range columns {
			cells[i] = cell(&columns[i])
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
	}
	line((*TopColumn[Row]).Heading)
	for _, row := range rows {
		line(func(c *TopColumn[Row]) string { return c.Cell(row) })
	}
}
