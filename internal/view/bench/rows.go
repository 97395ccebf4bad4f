package bench

import (
	"io"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/noise"
)

// A row is one side of a program, in text and in CSV.
type row struct {
	*Side
	program *Program
	index   int
}

func (p *Program) rows() []row {
	var rows []row
	for i, side := range p.Sides {
		if side != nil {
			rows = append(rows, row{side, p, i})
		}
	}
	return rows
}

// WriteCSV prints a row for each side of each program. The change is in the new one's.
func (r *Result) WriteCSV(w io.Writer) error {
	var rows []row
	for _, program := range r.Programs {
		rows = append(rows, program.rows()...)
	}
	return table.WriteCSV(w, sideColumns(), rows)
}

// runsPerSecond is 0 for a program that is too short to time.
func (s *Side) runsPerSecond() float64 {
	if s.Time == nil || s.Time.Low == 0 {
		return 0
	}
	return float64(time.Second) / s.Time.Value
}

func sideColumns() []table.Column[row] {
	type column = table.Column[row]
	text := func(title, field string, value func(row) string) column {
		return column{Title: title, Field: field, Optional: true, Value: func(r row) table.Value { return table.Name(value(r)) }}
	}
	// figure leaves a row's value unknown unless it is known.
	figure := func(known func(row) bool, title, field string, value func(row) table.Value) column {
		return column{Title: title, Field: field, Role: table.Figure, Optional: true, Value: func(r row) table.Value {
			if !known(r) {
				return table.Value{}
			}
			return value(r)
		}}
	}
	timed := func(r row) bool { return r.Time != nil }
	verified := func(r row) bool { return r.Verifier != nil }
	compared := func(r row) bool { return r.index == 1 && r.program.Change != nil }
	change := func(field string, part func(*noise.Interval) float64) column {
		return figure(compared, "", field, func(r row) table.Value { return table.Percent(part(r.program.Change)) })
	}
	return []column{
		text("", "name", func(r row) string { return r.Name }),
		text("", "type", func(r row) string { return r.program.Type }),
		text(" ", "side", func(r row) string { return sideNames[r.index] }),
		text("", "object", func(r row) string { return r.Object }),
		figure(timed, "ns/run", "ns_per_run", func(r row) table.Value { return nanosecondsCell(r.Time.Value) }),
		figure(timed, "Low", "ns_low", func(r row) table.Value { return nanosecondsCell(r.Time.Low) }),
		figure(timed, "High", "ns_high", func(r row) table.Value { return nanosecondsCell(r.Time.High) }),
		figure(func(r row) bool { return r.runsPerSecond() > 0 }, "Runs/s", "runs_per_second", func(r row) table.Value {
			return table.Number(unit.Round(r.runsPerSecond(), 0), unit.Brief(r.runsPerSecond()))
		}),
		figure(verified, "Verified insns", "verified_insns", func(r row) table.Value { return table.Count(uint64(r.Verifier.Instructions)) }),
		figure(verified, "Verifier time", "verification_ns", func(r row) table.Value {
			return table.Number(float64(r.Verifier.Time), unit.Nanoseconds.Format(float64(r.Verifier.Time)))
		}),
		figure(verified, "Stack", "stack_depth", func(r row) table.Value { return table.Count(uint64(r.Verifier.Stack)) }),
		text("Returns", "returns", func(r row) string { return r.returnsText(shownReturns) }),
		change("change_percent", func(c *noise.Interval) float64 { return c.Value }),
		change("change_low", func(c *noise.Interval) float64 { return c.Low }),
		change("change_high", func(c *noise.Interval) float64 { return c.High }),
		text("", "verdict", func(r row) string {
			if !compared(r) {
				return ""
			}
			return r.program.verdict()
		}),
	}
}
