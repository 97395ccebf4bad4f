package stat

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/source/runprobe"
)

const histogramWidth, histogramHeight = 72, 12

type programColumn = table.Column[*runprobe.Figures]

func (s *survey) writeText() error {
	var shown []*runprobe.Figures
	for i := range s.figures {
		if s.figures[i].Runs > 0 || !slices.Contains(s.Programs, runprobe.All) {
			shown = append(shown, &s.figures[i])
		}
	}
	var b strings.Builder
	if s.Interval == 0 {
		fmt.Fprintf(&b, "\n Runs of BPF programs in %s seconds:\n\n", unit.Fixed(s.span.length.Seconds(), 3))
	}
	if len(shown) > 0 {
		_ = table.Plain[*runprobe.Figures]{Columns: s.columns(), Indent: " "}.Write(&b, shown) // a Builder takes everything
	}
	if idle := len(s.figures) - len(shown); len(s.figures) == 0 {
		b.WriteString(" No selected program is loaded.\n")
	} else if s.Interval == 0 && idle > 0 || len(shown) == 0 {
		fmt.Fprintf(&b, " %s did not run.\n", unit.Counted(uint64(idle), "loaded program"))
	}
	for _, f := range shown {
		if s.Interval == 0 && timedRuns(f) > 0 {
			s.writeDetails(&b, f)
		}
	}
	b.WriteString("\n")
	s.writeNotes(&b, shown)
	_, err := io.WriteString(s.Out, b.String())
	return err
}

func nanos(ns float64) table.Value { return table.Number(ns, unit.Nanoseconds.Format(ns)) }

func commas(n uint64) table.Value { return table.Number(float64(n), unit.Commas(n)) }

func figureColumn(title string, value func(*runprobe.Figures) table.Value) programColumn {
	return programColumn{Title: title, Role: table.Figure, Value: value}
}

// timedColumn is unknown for a program without timed runs.
func timedColumn(title string, value func(*runprobe.Figures) uint64) programColumn {
	return figureColumn(title, func(f *runprobe.Figures) table.Value {
		if timedRuns(f) == 0 {
			return table.Value{}
		}
		return nanos(float64(value(f)))
	})
}

func (s *survey) columns() (columns []programColumn) {
	if s.Interval > 0 {
		columns = append(columns, figureColumn("Time", func(*runprobe.Figures) table.Value { return table.Name(unit.Fixed(s.span.end.Seconds(), 3)) }))
	}
	columns = append(columns,
		programColumn{Title: "Program", Role: table.Primary, Value: func(f *runprobe.Figures) table.Value { return table.Name(f.Program.Name) }},
		figureColumn("Id", func(f *runprobe.Figures) table.Value { return table.Count(uint64(f.Program.ID)) }),
		figureColumn("Runs", func(f *runprobe.Figures) table.Value { return commas(f.Runs) }),
		figureColumn("Runs/s", func(f *runprobe.Figures) table.Value { return table.Name(unit.Brief(s.perSecond(f.Runs))) }),
		figureColumn("CPU", func(f *runprobe.Figures) table.Value {
			return table.Name(unit.BriefPercent(unit.Percent(f.RunTime, uint64(s.span.length))))
		}),
		figureColumn("Mean", func(f *runprobe.Figures) table.Value {
			if f.Runs == 0 {
				return table.Value{}
			}
			return nanos(float64(f.RunTime) / float64(f.Runs))
		}),
	)
	for _, percent := range []float64{50, 90, 99, 99.9} {
		columns = append(columns, timedColumn("p"+unit.Fixed(percent, -1), func(f *runprobe.Figures) uint64 { return f.Times.Percentile(percent) }))
	}
	columns = append(columns, timedColumn("Max", func(f *runprobe.Figures) uint64 { return f.Times.Max }))
	if s.Interval > 0 {
		for event, counter := range s.counters {
			columns = append(columns,
				figureColumn(counter.Name, func(f *runprobe.Figures) table.Value { return s.total(f, event) }),
				figureColumn("a run", func(f *runprobe.Figures) table.Value { return s.perRun(f, event) }))
		}
	}
	return append(columns, programColumn{Title: "Attached to", Value: func(f *runprobe.Figures) table.Value {
		return table.Name(cmp.Or(f.Program.Attach, "("+f.Program.Type.String()+")"))
	}})
}

func (s *survey) total(f *runprobe.Figures, event int) table.Value {
	count, known := s.count(f, event)
	switch {
	case s.counters[event].Unsupported:
		return table.Name("<not supported>")
	case !known:
		return table.Name("<not counted>")
	case s.counters[event].Attr.IsClock():
		return nanos(float64(count.Value))
	}
	return commas(count.Value)
}

func (s *survey) perRun(f *runprobe.Figures, event int) table.Value {
	count, known := s.count(f, event)
	if !known || timedRuns(f) == 0 {
		return table.Value{}
	}
	return s.fraction(event, float64(count.Value)/float64(timedRuns(f)))
}

func (s *survey) fraction(event int, count float64) table.Value {
	if s.counters[event].Attr.IsClock() {
		return nanos(count)
	}
	return table.Number(count, withCommas(unit.Fixed(count, 2)))
}

func label(f *runprobe.Figures) string {
	return fmt.Sprintf("%s (id %d)", safetext.String(cmp.Or(f.Program.Name, "unnamed")), f.Program.ID)
}

func (s *survey) writeDetails(b *strings.Builder, f *runprobe.Figures) {
	fmt.Fprintf(b, "\n %s, %s:\n", label(f), unit.Counted(timedRuns(f), "timed run"))
	for _, line := range f.Times.Draw(histogramWidth, histogramHeight) {
		fmt.Fprintf(b, "   %s\n", line)
	}
	if len(s.counters) == 0 {
		return
	}
	events := make([]int, len(s.counters))
	for i := range events {
		events[i] = i
	}
	b.WriteString("\n")
	_ = table.Plain[int]{Indent: "   ", Columns: []table.Column[int]{
		{Title: "Event", Value: func(event int) table.Value { return table.Name(s.counters[event].Name) }},
		{Title: "Count", Role: table.Figure, Value: func(event int) table.Value { return s.total(f, event) }},
		{Title: "A run", Role: table.Figure, Value: func(event int) table.Value { return s.perRun(f, event) }},
		{Title: "Of that, the probes", Role: table.Figure, Optional: true, Value: func(event int) table.Value {
			if _, known := s.count(f, event); !known || s.session.Overhead == nil {
				return table.Value{}
			}
			return s.fraction(event, s.session.Overhead.Events[event])
		}},
		{Title: "Counted for", Role: table.Figure, Optional: true, Value: func(event int) table.Value {
			count, known := s.count(f, event)
			if !known || count.Running == count.Enabled {
				return table.Value{}
			}
			return table.Percent(unit.Percent(count.Running, count.Enabled))
		}},
	}}.Write(b, events) // a Builder takes everything
}

// writeNotes says each thing once, with all the programs that it concerns.
func (s *survey) writeNotes(b *strings.Builder, shown []*runprobe.Figures) {
	var notes []string
	concerned := map[string][]string{}
	for _, f := range shown {
		for _, note := range notesOn(f) {
			if s.said[label(f)+note] {
				continue
			}
			s.said[label(f)+note] = true
			if concerned[note] == nil {
				notes = append(notes, note)
			}
			concerned[note] = append(concerned[note], label(f))
		}
	}
	before := b.Len()
	for _, note := range notes {
		fmt.Fprintf(b, " %s: %s.\n", strings.Join(concerned[note], ", "), safetext.String(note))
	}
	const overheadNote = " The probes slow each run by %s. Of that, %s lies between their clock readings, and is taken off these times.\n"
	probed := slices.ContainsFunc(shown, func(f *runprobe.Figures) bool { return f.Times != nil })
	if cost := s.session.Overhead; cost != nil && probed && !s.said[overheadNote] {
		s.said[overheadNote] = true
		fmt.Fprintf(b, overheadNote, nanos(float64(cost.Added)).Text, nanos(float64(cost.Floor)).Text)
	}
	if b.Len() > before {
		b.WriteString("\n")
	}
}
