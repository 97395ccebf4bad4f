package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/noise"
)

const (
	indent       = "  "
	shownRows    = 8
	shownReturns = 4
	// leastShare is the part of a program's time below which text leaves out a line or a function.
	leastShare = 0.01
)

var sideNames = [...]string{"old", "new"}

// printer writes text. Errors wait in the buffer until it is flushed.
type printer struct {
	*bufio.Writer
	color bool
}

func (p printer) line(i ink.Ink, format string, args ...any) {
	text := safetext.String(fmt.Sprintf(format, args...))
	if p.color {
		text = i.Paint(text)
	}
	fmt.Fprintln(p, text)
}

func writeTable[R any](p printer, columns []table.Column[R], rows []R) {
	_ = table.Plain[R]{Columns: columns, Indent: indent}.Write(p, rows)
}

// WriteText prints the result for people.
func (r *Result) WriteText(w io.Writer, color bool) error {
	p := printer{bufio.NewWriter(w), color}
	if len(r.Objects) == 2 {
		p.line(ink.Plain, "old: %s", r.Objects[0])
		p.line(ink.Plain, "new: %s", r.Objects[1])
	} else {
		p.line(ink.Plain, "Object: %s", r.Objects[0])
	}
	if r.Input != "" {
		p.line(ink.Plain, "Input: %s.", r.Input)
	}
	if r.Loads > 0 {
		p.line(ink.Plain, "Timed over %s on CPU %d, with %g%% confidence intervals. Maps keep their state between runs.",
			unit.Counted(uint64(r.Loads), "load"), r.CPU, 100*confidence)
	}
	for _, program := range r.Programs {
		fmt.Fprintln(p)
		p.program(program)
	}
	return p.Flush()
}

func (p printer) program(program *Program) {
	p.heading(program)
	p.sides(program)
	for _, warning := range program.Warnings {
		p.line(ink.Hot, "%sWarning: %s.", indent, warning)
	}
	if program.NotRun != "" {
		p.line(ink.Plain, "%sTo time it attached, use 'bpfprof stat'; to compare, 'bpfprof diff' on recordings with --bpf-stats.", indent)
		return
	}
	p.line(ink.Faint, "%sTaken off: %s ns a run, which an empty program takes in the same harness.", indent, nanoseconds(program.Harness))
	if program.OneByOne != "" {
		p.line(ink.Faint, "%sEach run was a system call, which is less precise: %s.", indent, program.OneByOne)
	}
	p.changes(program)
	for i, side := range program.Sides {
		if side == nil {
			continue
		}
		of := ""
		if len(program.Sides) == 2 {
			of = " of " + sideNames[i]
		}
		p.hotLines(side, of)
		p.hotFunctions(side, of)
	}
}

func (p printer) heading(program *Program) {
	title := fmt.Sprintf("%s (%s)", program.Name, program.Type)
	if program.Change != nil && program.Sides[1].Name != program.Name {
		title = fmt.Sprintf("%s and %s (%s)", program.Name, program.Sides[1].Name, program.Type)
	}
	switch verdict := program.verdict(); {
	case program.NotRun != "":
		p.line(ink.Bold, "%s: not run, because %s", title, program.NotRun)
	case verdict == slower:
		p.line(ink.Hot, "%s: slower, %s", title, changeText(*program.Change))
	case verdict == faster:
		p.line(ink.Warm, "%s: faster, %s", title, changeText(*program.Change))
	case verdict == same:
		p.line(ink.Bold, "%s: the same within noise, %s", title, changeText(*program.Change))
	case len(program.Sides) == 2:
		p.line(ink.Bold, "%s: only in %s", title, cmp.Or(program.Sides...).Object)
	default:
		p.line(ink.Bold, "%s", title)
	}
}

// nanoseconds has enough decimals to show a change of a percent.
func nanoseconds(ns float64) string {
	switch {
	case ns >= 1000:
		return unit.Commas(uint64(ns + 0.5))
	case ns >= 100:
		return unit.Fixed(ns, 1)
	}
	return unit.Fixed(ns, 2)
}

func nanosecondsCell(ns float64) table.Value { return table.Number(ns, nanoseconds(ns)) }

func changeText(change noise.Interval) string {
	return fmt.Sprintf("%+.2f%% (%s)", change.Value, changeRange(change))
}

func changeRange(change noise.Interval) string {
	return fmt.Sprintf("%+.2f%% to %+.2f%%", change.Low, change.High)
}

// returnsText lists return values, the most frequent first.
func (s *Side) returnsText(most int) string {
	names := slices.SortedFunc(maps.Keys(s.Returns), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.Returns[b], s.Returns[a]), cmp.Compare(a, b))
	})
	if len(names) == 1 {
		return names[0]
	}
	runs := s.runs()
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, name+" "+unit.BriefPercent(unit.Percent(s.Returns[name], runs)))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(parts, ", ")
}

func (p printer) sides(program *Program) {
	rows := slices.DeleteFunc(program.rows(), func(r row) bool { return r.Verifier == nil })
	if len(rows) == 0 {
		return
	}
	columns := sideColumns()
	if len(program.Sides) == 1 {
		columns = slices.DeleteFunc(columns, func(c table.Column[row]) bool { return c.Field == "side" })
	}
	writeTable(p, columns, rows)
}

func (l Line) place() string {
	if l.File == "" {
		return "(no line)"
	}
	return path.Base(l.File) + ":" + strconv.Itoa(l.Number)
}

func lineColumns[R any](lineOf func(R) Line) []table.Column[R] {
	return []table.Column[R]{
		{Title: "Line", Value: func(r R) table.Value { return table.Name(lineOf(r).place()) }},
		{Title: "Function", Optional: true, Value: func(r R) table.Value { return table.Name(lineOf(r).Function) }},
		{Title: "Source", Role: table.Primary, Optional: true, Value: func(r R) table.Value { return table.Name(lineOf(r).source()) }},
	}
}

// source is the line's text, and the helper that has most of its time.
func (l Line) source() string {
	if l.Callee == "" || l.Helpers < l.Time/2 {
		return l.Text
	}
	return strings.TrimSpace(l.Text + "  -> " + l.Callee)
}

func (s *Side) timeColumns() []table.Column[Line] {
	return []table.Column[Line]{
		{Title: "ns/run", Role: table.Figure, Value: func(l Line) table.Value { return nanosecondsCell(l.Time) }},
		{Title: "Share", Role: table.Share, Value: func(l Line) table.Value { return table.Percent(100 * l.Time / s.Time.Value) }},
		{Title: "In helpers", Role: table.Figure, Optional: true, Value: func(l Line) table.Value {
			if l.Helpers == 0 {
				return table.Value{}
			}
			return nanosecondsCell(l.Helpers)
		}},
	}
}

func (p printer) hotLines(side *Side, of string) {
	lines := side.heaviest(side.Lines)
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(p)
	p.line(ink.Bold, "%sHottest lines%s, from %s of program %d:", indent, of, unit.Counted(side.Samples, "sample"), side.ID)
	writeTable(p, slices.Concat(side.timeColumns(), lineColumns(func(l Line) Line { return l })), lines)
}

// hotFunctions shows what the lines cannot: a function whose time is spread over many.
func (p printer) hotFunctions(side *Side, of string) {
	functions := side.heaviest(side.functions())
	if len(functions) < 2 {
		return
	}
	fmt.Fprintln(p)
	p.line(ink.Bold, "%sHottest functions%s:", indent, of)
	name := table.Column[Line]{Title: "Function", Role: table.Primary, Value: func(l Line) table.Value { return table.Name(l.Function) }}
	writeTable(p, append(side.timeColumns(), name), functions)
}

// heaviest returns the first of some sorted lines that are worth showing.
func (s *Side) heaviest(lines []Line) []Line {
	count := 0
	for count < min(len(lines), shownRows) && lines[count].Time > leastShare*s.Time.Value {
		count++
	}
	return lines[:count]
}

func (p printer) changes(program *Program) {
	if program.verdict() != slower && program.verdict() != faster {
		return
	}
	changes := program.changedLines()
	if len(changes) == 0 {
		p.line(ink.Faint, "%sNo line changed by more than sampling noise; a longer --duration takes more samples.", indent)
		return
	}
	fmt.Fprintln(p)
	p.line(ink.Bold, "%sLines that explain the change, in ns a run:", indent)
	writeTable(p, append([]table.Column[lineChange]{
		{Title: "Change", Role: table.Figure, Value: func(c lineChange) table.Value {
			return table.Number(c.amount(), fmt.Sprintf("%+.2f", c.amount()))
		}},
		{Title: "Old", Role: table.Figure, Value: func(c lineChange) table.Value { return nanosecondsCell(c.before.Time) }},
		{Title: "New", Role: table.Figure, Value: func(c lineChange) table.Value { return nanosecondsCell(c.after.Time) }},
	}, lineColumns(lineChange.line)...), changes[:min(len(changes), shownRows)])
}
