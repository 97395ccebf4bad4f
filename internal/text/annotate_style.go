package text

import (
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/annotate"
	"github.com/bpfprof/bpfprof/internal/safetext"
)

// annotateInk is a terminal attribute. Only the basic ones are used, which
// every theme keeps readable.
type annotateInk string

const (
	annotatePlain   annotateInk = ""
	annotateBold    annotateInk = "1"
	annotateFaint   annotateInk = "2"
	annotateHot     annotateInk = "1;31"
	annotateWarm    annotateInk = "32"
	annotatePlace   annotateInk = "34"
	annotateOperand annotateInk = "36"
)

// The shares from which a figure is coloured, as in perf.
const annotateHotPercent, annotateWarmPercent = 5, 0.5

// ink returns text from a recording, made safe and coloured.
func (a *Annotation) ink(ink annotateInk, s string) string {
	s = safetext.String(s)
	if !a.Color || ink == annotatePlain || strings.TrimSpace(s) == "" {
		return s
	}
	return "\x1b[" + string(ink) + "m" + s + "\x1b[0m"
}

// figureWidth is the width of the Total and Self columns.
func (a *Annotation) figureWidth() int {
	return max(len("100.0%"), len(a.figureText(a.Listing.Total))) + 1
}

func (a *Annotation) figureText(w annotate.Weight) string {
	switch {
	case w.Period == 0:
		return ""
	case a.Figure == AnnotateSamples:
		return strconv.FormatUint(w.Samples, 10)
	case a.Figure == AnnotatePeriod:
		return strconv.FormatUint(w.Period, 10)
	}
	return annotatePercent(w, a.Listing.Total)
}

func annotatePercent(part, whole annotate.Weight) string {
	percent := annotate.Percent(part, whole)
	if percent > 0 && percent < 0.05 {
		return "<0.1%"
	}
	return strconv.FormatFloat(percent, 'f', 1, 64) + "%"
}

func (a *Annotation) figure(w annotate.Weight) string {
	ink := annotatePlain
	if percent := annotate.Percent(w, a.Listing.Total); percent >= annotateHotPercent {
		ink = annotateHot
	} else if percent >= annotateWarmPercent {
		ink = annotateWarm
	}
	s := a.figureText(w)
	return annotateSpaces(a.figureWidth()-len(s)) + a.ink(ink, s)
}

// figures returns the columns at the left of a row. Without call stacks Total
// would only repeat Self.
func (a *Annotation) figures(total, self annotate.Weight) string {
	if !a.twoColumns() {
		return a.figure(self) + "  "
	}
	return a.figure(total) + a.figure(self) + "  "
}

func (a *Annotation) twoColumns() bool { return a.Listing.HasStacks || a.hasInlines }

// ColumnHeads returns the titles of the figures at the left of each row.
func (a *Annotation) ColumnHeads() string {
	heads := annotateSpaces(a.figureWidth()-len("Self")) + "Self"
	if a.twoColumns() {
		heads = annotateSpaces(a.figureWidth()-len("Total")) + "Total" + heads
	}
	return a.ink(annotateFaint, heads) + "  "
}

func annotateSpaces(n int) string { return strings.Repeat(" ", max(0, n)) }

// annotateCount writes a number with commas, and its noun.
func annotateCount(n uint64, noun string) string {
	s := strconv.FormatUint(n, 10)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return s + " " + noun
}

// annotateUntab turns the tabs of a source line into spaces.
func annotateUntab(s string) string {
	return strings.ReplaceAll(strings.TrimRight(s, " \t\r"), "\t", "    ")
}
