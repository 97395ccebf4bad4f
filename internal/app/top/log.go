package top

import (
	"bufio"
	"io"
	"math"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/table"
)

// Log writes the intervals of a live profile, as text or as JSON.
type Log struct {
	NoStacks bool // none are taken, so the cost of helpers is unknown
	Profile  *Profile
	Query    Query
	Copies   Copies
	Entries  int // rows of each table; 0 for all
	Width    int // of the text
}

// WriteText writes the last interval: for each event its totals, the programs that ran and the functions.
func (l *Log) WriteText(w io.Writer, now time.Time) error {
	out := bufio.NewWriter(w)
	summary := l.Profile.Summary()
	for i, event := range summary.Events {
		q := l.Query
		q.Event = i
		out.WriteString(now.Format(time.DateTime) + "  " + event.Text() + "  " + summary.SamplesText(i, math.MaxInt) + "\n")
		programs := l.Profile.Programs(q, l.Copies)
		if programs.HasStats {
			out.WriteString(summary.RunStatsText() + "\n")
		}
		programs.Rows = slices.DeleteFunc(programs.Rows, func(p Program) bool { return p.IsIdle() })
		columns := slices.DeleteFunc(programs.Columns(l.Profile.opts.Measures), func(c table.Column[*Program]) bool { return c.Role == table.Trend })
		writeTable(out, columns, firstRows(programs.Rows, l.Entries), l.Width, "No BPF program was sampled or counted in this interval.")
		functions := l.Profile.Functions(q)
		writeTable(out, functions.Columns(false), firstRows(functions.Rows, l.Entries), l.Width,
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

func writeTable[Row any](out *bufio.Writer, columns []table.Column[*Row], rows []*Row, width int, ifEmpty string) {
	out.WriteString("\n")
	if len(rows) == 0 {
		out.WriteString(ifEmpty + "\n")
		return
	}
	_ = table.Plain[*Row]{Columns: columns, Width: width}.Write(out, rows) // Flush reports it
}
