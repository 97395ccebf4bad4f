package top

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// TopPercent writes a share in at most six characters, and none as a dash.
func TopPercent(percent float64) string {
	switch {
	case percent == 0:
		return "-"
	case percent < 0.05:
		return "<0.1%"
	}
	return strconv.FormatFloat(percent, 'f', 1, 64) + "%"
}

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

// TopCost says what all BPF code cost by one event.
func TopCost(e EventSummary) string {
	if e.BPF.Samples == 0 {
		if e.BPFUnseen {
			return "BPF not seen"
		}
		return "BPF 0.0%"
	}
	s := "BPF " + TopPercent(e.BPF.Percent)
	if e.IsClock && e.CPUs > 0 {
		s += fmt.Sprintf(" = %.2f CPUs", e.CPUs)
	}
	if e.Helpers.Samples > 0 {
		s += " (helpers " + TopPercent(e.Helpers.Percent) + ")"
	}
	return s
}

// TopSamples says how many samples of an event there were, and how many have been lost.
// Where that is wider than width, the span goes, and then the end of the event's name.
func TopSamples(s Summary, event, width int) string {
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

// TopRunStats says that run statistics are on, and what they counted.
func TopRunStats(s Summary) string {
	var cpus float64
	if s.Span > 0 {
		cpus = s.RunTime.Seconds() / s.Span.Seconds()
	}
	return fmt.Sprintf("Run statistics are on until top exits, slowing each run a little: %.2f CPUs", cpus)
}
