// Package annotate prints listings: source lines and instructions with their share of the samples.
package annotate

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/listing"
)

// Figure is what the columns of an annotation count.
type Figure uint8

// The figures.
const (
	ShowPercent Figure = iota
	ShowSamples
	ShowPeriod
)

// Options say how to lay out a listing.
type Options struct {
	listing.View
	Event  string // the name of the event that was sampled
	Figure Figure
	// Percentages are of the listing and by period, unless these say otherwise.
	OfRecording, BySamples bool

	Filtered  bool // some samples may have been left out
	Color     bool
	NoSummary bool
	FullPaths bool
	RawBytes  bool // show the bytes of machine instructions
}

// Annotation lays out one listing as lines of text, for a stream or a screen.
// The lines are safe to print.
type Annotation struct {
	Options
	Listing *listing.Listing

	levels      listing.Levels
	hasInlines  bool
	placeWidth  int // of "file.c:NN"
	numberWidth int // of offsets and bytecode indexes
	bytesWidth  int
	indents     map[*listing.Function]int // that all its source lines share
}

// NewAnnotation measures a listing's columns. It stays right when the listing is updated.
func NewAnnotation(l *listing.Listing, opts Options) *Annotation {
	const widestAligned = 32
	a := &Annotation{Options: opts, Listing: l, levels: l.Shown(opts.View), indents: map[*listing.Function]int{}}
	for _, f := range l.Functions {
		for _, line := range f.Lines {
			if width := len(a.place(line.Position)); width <= widestAligned || a.placeWidth == 0 {
				a.placeWidth = max(a.placeWidth, width)
			}
			a.hasInlines = a.hasInlines || len(line.Inlines) > 0
			text := safetext.Untab(line.Text)
			indent := len(text) - len(strings.TrimLeft(text, " "))
			if least, ok := a.indents[f]; text != "" && (!ok || indent < least) {
				a.indents[f] = indent
			}
		}
		if n := len(f.Bytecode); n > 0 {
			a.numberWidth = max(a.numberWidth, len(strconv.Itoa(f.Bytecode[n-1].Index)))
		}
		for i := range f.Insts {
			a.bytesWidth = max(a.bytesWidth, 3*len(f.Insts[i].Bytes))
		}
		if n := len(f.Insts); n > 0 {
			a.numberWidth = max(a.numberWidth, len(strconv.FormatUint(f.Insts[n-1].Offset, 16)))
		}
	}
	return a
}

// Write writes a listing: what it is, its hottest lines, and its code.
func Write(w io.Writer, l *listing.Listing, opts Options) error {
	a := NewAnnotation(l, opts)
	out := bufio.NewWriterSize(w, 64<<10)
	line := func(s string) {
		out.WriteString(strings.TrimRight(s, " "))
		out.WriteByte('\n')
	}
	for _, s := range a.Heading() {
		line(s)
	}
	summary := a.Summary()
	if len(summary) == 0 || opts.NoSummary {
		summary = []string{a.ColumnHeads()}
	}
	line("")
	for _, s := range summary {
		line(s)
	}
	for i, row := range l.Rows(opts.View) {
		if row.Kind == listing.FunctionRow && (i > 0 || len(summary) > 1) {
			line("")
		}
		line(a.Row(row))
	}
	return out.Flush()
}

// Heading says what the listing shows, what that cost, and what is missing.
func (a *Annotation) Heading() []string {
	lines := []string{a.title(), a.totals()}
	for _, line := range []string{a.hook(), a.Listing.Advice, a.tailCalls()} {
		if line != "" {
			lines = append(lines, a.paint(ink.Plain, line))
		}
	}
	for _, note := range a.Listing.Notes {
		lines = append(lines, a.paint(ink.Faint, "note: "+note))
	}
	return lines
}

func (a *Annotation) title() string {
	s := a.Listing.Subject
	if len(s.Loads) == 0 {
		return a.paint(ink.Bold, s.Label) + "  " + a.paint(ink.Plain, s.Object)
	}
	first := s.Loads[0]
	var parts []string
	if !s.WholeProgram && s.Name != first.Name() {
		parts = append(parts, "in "+first.Name())
	}
	if kind := first.Type(); kind != "" {
		parts = append(parts, kind)
	}
	if len(s.Loads) > 1 && (first.Samples == 0 || s.Loads[1].Samples > 0) {
		parts = append(parts, unit.Counted(uint64(len(s.Loads)), "load"))
	} else if first.ID != 0 {
		parts = append(parts, fmt.Sprintf("id %d", first.ID))
	}
	parts = append(parts, "tag "+first.Tag)
	if point := first.Attach(); point != "" {
		parts = append(parts, "at "+point)
	}
	return a.paint(ink.Bold, s.Label) + "  " + a.paint(ink.Plain, strings.Join(parts, "  "))
}

func (a *Annotation) totals() string {
	l := a.Listing
	if l.Total.Period == 0 && a.Filtered {
		return "no samples that pass the filters"
	}
	if l.Total.Period == 0 && len(l.Subject.Loads) > 0 {
		return "no samples in its code: " + whyUnsampled(l)
	}
	if l.Total.Period == 0 {
		return "no samples"
	}
	s := fmt.Sprintf("%s, %s of %s", unit.Counted(l.Total.Samples, "sample"), annotatePercent(l.Total, l.Recorded), a.Event)
	if called := (listing.Weight{Period: l.Total.Period - l.Self.Period}); called.Period > 0 {
		s += fmt.Sprintf(": %s in its own code, %s in what it calls", annotatePercent(l.Self, l.Total), annotatePercent(called, l.Total))
	}
	return a.paint(ink.Plain, s)
}

func whyUnsampled(l *listing.Listing) string {
	const blindness = "with interrupts off, where a timer cannot sample it"
	blind := l.Subject.Loads[0].TimerBlind()
	switch {
	case l.Runs == nil && blind:
		return "it runs " + blindness + "; record with --bpf-stats to time it"
	case l.Runs == nil:
		return "it took too little time to be sampled, or ran outside what was recorded"
	case l.Runs.Runs == 0:
		return "the kernel counted no run of it"
	}
	ran := fmt.Sprintf("the program had %s, of %s in all", unit.Counted(l.Runs.Runs, "run"), unit.Nanoseconds.Format(float64(l.Runs.RunTime)))
	if blind {
		return ran + ", " + blindness
	}
	return ran
}

// hook gives the cost of getting to the program, which is not in its Total.
func (a *Annotation) hook() string {
	l := a.Listing
	if l.Hook.Period == 0 {
		return ""
	}
	return fmt.Sprintf("hook: another %s, %s of %s, for the kernel to get to it and back",
		unit.Counted(l.Hook.Samples, "sample"), annotatePercent(l.Hook, l.Recorded), a.Event)
}

// tailCalls names the programs that this one hands over to. Their time is not in its Total.
func (a *Annotation) tailCalls() string {
	const maxNamed = 4
	calls := a.Listing.TailCalls
	var parts []string
	for _, call := range calls[:min(len(calls), maxNamed)] {
		if call.Weight.Period > 0 {
			call.Name += fmt.Sprintf(" (another %s of %s)", annotatePercent(call.Weight, a.Listing.Recorded), a.Event)
		}
		parts = append(parts, call.Name)
	}
	if len(calls) > maxNamed {
		parts = append(parts, unit.Counted(uint64(len(calls)-maxNamed), "other"))
	}
	if len(parts) == 0 {
		return ""
	}
	return "can tail-call " + strings.Join(parts, ", ")
}

// Summary returns the table of the hottest lines or, without lines,
// instructions. It is nil if there are no samples.
func (a *Annotation) Summary() []string {
	const maxCalleesNamed = 2
	hottest := a.Listing.HottestLines()
	if len(hottest) == 0 {
		return a.instructionSummary()
	}
	width := 0
	for _, line := range hottest {
		width = max(width, len(a.place(line.Position)))
	}
	lines := []string{a.ColumnHeads() + a.paint(ink.Bold, "Hottest lines")}
	for _, line := range hottest {
		place := a.place(line.Position)
		s := a.figures(line.Total, line.Self) + a.paint(ink.Place, place) + table.Spaces(width-len(place)+2) +
			a.paint(ink.Plain, strings.TrimSpace(safetext.Untab(line.Text)))
		var remarks []string
		if len(line.Inlines) > 0 {
			remarks = append(remarks, "in "+a.name(line.Inlines[0].Function))
		} else if line.Spread {
			remarks = append(remarks, "in "+line.Function.Name+" and elsewhere")
		} else if line.Function != a.Listing.Functions[0] {
			remarks = append(remarks, "in "+line.Function.Name)
		}
		mostlyCalls := line.Self.Period < line.Total.Period/2
		for i, callee := range line.Callees[:min(len(line.Callees), maxCalleesNamed)] {
			if callee.Weight.Period >= line.Total.Period/5 || i == 0 && mostlyCalls {
				remarks = append(remarks, a.name(callee.Name)+" "+a.figureText(callee.Weight))
			}
		}
		if len(remarks) > 0 {
			s += "  " + a.paint(ink.Faint, "["+strings.Join(remarks, ", ")+"]")
		}
		lines = append(lines, s)
	}
	return lines
}

func (a *Annotation) instructionSummary() []string {
	var lines []string
	for _, hot := range a.Listing.HottestInstructions() {
		if lines == nil {
			lines = append(lines, a.ColumnHeads()+a.paint(ink.Bold, "Hottest instructions"))
		}
		s := a.figures(hot.Total, hot.Self) + a.paint(ink.Place, fmt.Sprintf("%*x", a.numberWidth, hot.Offset)) + "  " +
			a.commented(ink.Plain, hot.Text, hot.About, listing.CommentColumn)
		if hot.Function != a.Listing.Functions[0] {
			s += "  " + a.paint(ink.Faint, "[in "+hot.Function.Name+"]")
		}
		lines = append(lines, s)
	}
	return lines
}

func (a *Annotation) place(p listing.Position) string {
	if !a.FullPaths {
		p.File = a.Listing.FileName(p.File)
	}
	return p.File + ":" + strconv.Itoa(p.Number)
}

// name shortens the name of a callee or an inlined function, unless all is to be shown.
func (a *Annotation) name(function string) string {
	if a.Full {
		return function
	}
	bare := strings.TrimSuffix(function, listing.InlinedSuffix)
	return ident.Shorten(bare, ident.UsualWidth) + function[len(bare):]
}
