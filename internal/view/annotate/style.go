package annotate

import (
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/listing"
)

// ink returns text from a recording, made safe and coloured.
func (a *Annotation) paint(colour ink.Ink, s string) string {
	s = safetext.String(s)
	if !a.Color || strings.TrimSpace(s) == "" {
		return s
	}
	return colour.Paint(s)
}

// figureWidth is the width of the Total and Self columns.
func (a *Annotation) figureWidth() int {
	return max(len("100.0%"), len(a.figureText(a.Listing.Total))) + 1
}

func (a *Annotation) figureText(w listing.Weight) string {
	switch {
	case w.Period == 0:
		return ""
	case a.Figure == ShowSamples:
		return strconv.FormatUint(w.Samples, 10)
	case a.Figure == ShowPeriod:
		return strconv.FormatUint(w.Period, 10)
	}
	return unit.BriefPercent(a.share(w))
}

// share returns the percentage that a figure shows.
func (a *Annotation) share(w listing.Weight) float64 {
	whole := a.Listing.Total
	if a.OfRecording {
		whole = a.Listing.Recorded
	}
	if a.BySamples {
		return unit.Percent(w.Samples, whole.Samples)
	}
	return unit.Percent(w.Period, whole.Period)
}

func annotatePercent(part, whole listing.Weight) string {
	return unit.BriefPercent(listing.Percent(part, whole))
}

func (a *Annotation) figure(w listing.Weight) string {
	colour := ink.ForShare(a.share(w))
	s := a.figureText(w)
	return table.Spaces(a.figureWidth()-len(s)) + a.paint(colour, s)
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
	heads := table.Spaces(a.figureWidth()-len("Self")) + "Self"
	if a.twoColumns() {
		heads = table.Spaces(a.figureWidth()-len("Total")) + "Total" + heads
	}
	return a.paint(ink.Faint, heads) + "  "
}
