package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// PercentText writes a share in at most six characters, and none as a dash.
func PercentText(percent float64) string { return cmp.Or(percentValue(percent).Text, "-") }

// sparkline draws values from zero up to their largest. Full blocks would join
// up with the row above.
func sparkline(values []float64) string {
	if len(values) == 0 {
		return ""
	}
	bars, largest := []rune("▁▂▃▄▅▆▇"), slices.Max(values)
	var s strings.Builder
	for _, v := range values {
		if v > 0 {
			s.WriteRune(bars[int(math.Round(v/largest*float64(len(bars)-1)))])
		} else {
			s.WriteByte('.')
		}
	}
	return s.String()
}

// Text says what all BPF code cost by the event.
func (e EventSummary) Text() string {
	if e.Percent == 0 && e.Timed == 0 && e.BPFUnseen {
		return "BPF not seen"
	}
	text := "BPF " + unit.BriefPercent(e.Percent)
	if e.CPUs > 0 {
		text += fmt.Sprintf(" = %.2f CPUs", e.CPUs)
	}
	var parts []string
	for i, percent := range []float64{e.Helpers.Percent, e.Hook.Percent, e.Timed} {
		if percent > 0 {
			parts = append(parts, [...]string{"helpers ", "hooks ", "timed "}[i]+unit.BriefPercent(percent))
		}
	}
	if len(parts) > 0 {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	return text
}

// SamplesText says how many samples of an event there were, and how many have been lost.
// Where that is wider than width, the span goes, and then the end of the event's name.
func (s Summary) SamplesText(event, width int) string {
	e := s.Events[event]
	count, name, lost := unit.Brief(float64(e.Samples))+" ", safetext.String(e.Name), ", "+unit.Brief(float64(s.Lost))+" lost"
	span := fmt.Sprintf("%.1fs", s.Span.Seconds())
	if s.Span < 100*time.Millisecond {
		span = s.Span.Round(100 * time.Microsecond).String()
	}
	if whole := count + name + " samples in " + span + lost; ansi.StringWidth(whole) <= width {
		return whole
	}
	const leastName = 10
	return count + ansi.Truncate(name, max(width-len(count+" samples"+lost), leastName), "…") + " samples" + lost
}

// RunStatsText says that run statistics are on, and what they counted.
func (s Summary) RunStatsText() string {
	var cpus float64
	if s.RunSpan > 0 {
		cpus = s.RunTime.Seconds() / s.RunSpan.Seconds()
	}
	return fmt.Sprintf("Run statistics are on until top exits, slowing each run a little: %.2f CPUs", cpus)
}
