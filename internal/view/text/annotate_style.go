package text

import (
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/listing"
)

// ink returns text from a recording, made safe and coloured.
func (a *Annotation) ink(ink terminalInk, s string) string {
	s = safetext.String(s)
	if !a.Color || strings.TrimSpace(s) == "" {
		return s
	}
	return ink.paint(s)
}

// figureWidth is the width of the Total and Self columns.
func (a *Annotation) figureWidth() int {
	return max(len("100.0%"), len(a.figureText(a.Listing.Total))) + 1
}

func (a *Annotation) figureText(w listing.Weight) string {
	switch {
	case w.Period == 0:
		return ""
	case a.Figure == AnnotateSamples:
		return strconv.FormatUint(w.Samples, 10)
	case a.Figure == AnnotatePeriod:
		return strconv.FormatUint(w.Period, 10)
	}
	return shortPercent(a.share(w))
}

// share returns the percentage that a figure shows.
func (a *Annotation) share(w listing.Weight) float64 {
	whole := a.Listing.Total
	if a.OfRecording {
		whole = a.Listing.Recorded
	}
	if a.BySamples {
		return percent(w.Samples, whole.Samples)
	}
	return percent(w.Period, whole.Period)
}

func annotatePercent(part, whole listing.Weight) string {
	return shortPercent(listing.Percent(part, whole))
}

func shortPercent(percent float64) string {
	if percent > 0 && percent < 0.05 {
		return "<0.1%"
	}
	return strconv.FormatFloat(percent, 'f', 1, 64) + "%"
}

func (a *Annotation) figure(w listing.Weight) string {
	ink := inkPlain
	if percent := a.share(w); percent >= HotPercent {
		ink = inkHot
	} else if percent >= WarmPercent {
		ink = inkWarm
	}
	s := a.figureText(w)
	return spaces(a.figureWidth()-len(s)) + a.ink(ink, s)
}

// figures returns the columns at the left of a row. Without call stacks Total
// would only repeat Self.
func (a *Annotation) figures(total, self listing.Weight) string {
	if !a.twoColumns() {
		return a.figure(self) + "  "
	}
	return a.figure(total) + a.figure(self) + "  "
}

func (a *Annotation) twoColumns() bool { return a.Listing.HasStacks || a.hasInlines }

// ColumnHeads returns the titles of the figures at the left of each row.
func (a *Annotation) ColumnHeads() string {
	heads := spaces(a.figureWidth()-len("Self")) + "Self"
	if a.twoColumns() {
		heads = spaces(a.figureWidth()-len("Total")) + "Total" + heads
	}
	return a.ink(inkFaint, heads) + "  "
}
