package histogram

import (
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// Draw returns at most height lines, one for each range, with bars that fit into width.
// A range with any run has a bar, since the rare slow runs are what people look for.
func (h *Histogram) Draw(width, height int) []string {
	ranges := h.Ranges(height)
	var most uint64
	for _, r := range ranges {
		most = max(most, r.Count)
	}
	const labelWidth = len("1.02 us - 2.05 us    ")
	countWidth := len(unit.Commas(most))
	room := max(1, width-labelWidth-countWidth)
	var lines []string
	for _, r := range ranges {
		from := unit.Nanoseconds.Format(float64(r.From))
		to := unit.Nanoseconds.Format(float64(r.To))
		line := fmt.Sprintf("%7s - %7s  %*s  %s", from, to, countWidth, unit.Commas(r.Count), bar(r.Count, most, room))
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}

func bar(count, most uint64, room int) string {
	if count == 0 {
		return ""
	}
	ends := []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}
	eighths := max(1, int(float64(count)/float64(most)*float64(8*room)))
	return strings.Repeat("█", eighths/8) + ends[eighths%8]
}
