package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	share "github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// ink is a terminal attribute. Text uses only the basic ones, which light and
// dark themes both keep readable.
type ink string

const (
	plain    ink = ""
	bold     ink = "1"
	faint    ink = "2"
	reverse  ink = "7"
	heading  ink = "1;4"
	hot      ink = "1;31"
	warm     ink = "32"
	place    ink = "34"
	bpfName  ink = "35"
	accent   ink = "36"
	selected ink = "1;7"
)

// text returns a name from a recording, made safe and inked.
func (i ink) text(s string) string { return i.safe(safetext.String(s)) }

// safe inks text that is safe already.
func (i ink) safe(s string) string {
	if i == plain || s == "" {
		return s
	}
	return "\x1b[" + string(i) + "m" + s + "\x1b[m"
}

func heat(percent float64) ink {
	switch {
	case percent >= share.HotPercent:
		return hot
	case percent >= share.WarmPercent:
		return warm
	case percent == 0:
		return faint
	}
	return plain
}

func nameInk(kind resolve.Kind) ink {
	if kind == resolve.KindBPF || kind == resolve.KindTrampoline {
		return bpfName
	}
	return plain
}

func clip(s string, width int) string { return ansi.Truncate(s, width, "…") }

// clipLeft keeps the end of s.
func clipLeft(s string, width int) string {
	if excess := ansi.StringWidth(s) - width; excess > 0 {
		return ansi.TruncateLeft(s, excess+1, "…")
	}
	return s
}

// fill makes s exactly width wide.
func fill(s string, width int) string {
	s = clip(s, width)
	return s + table.Spaces(width-ansi.StringWidth(s))
}

// roomBeside returns the width that spread has for the right.
func roomBeside(left string, width int) int { return width - ansi.StringWidth(left) - 2 }

// spread puts left and right at the ends of a line. Right gives way.
func spread(left, right string, width int) string {
	room := roomBeside(left, width)
	if room < 4 {
		return left
	}
	right = clip(right, room)
	return left + table.Spaces(room+2-ansi.StringWidth(right)) + right
}

func cursorLine(s string, width int) string { return reverse.safe(fill(ansi.Strip(s), width)) }

// paragraph wraps a message, which may quote names from a recording.
func paragraph(message string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(message, "\n") {
		for wrapped := range strings.SplitSeq(ansi.Wrap(safetext.String(line), max(width-2, 1), ""), "\n") {
			lines = append(lines, " "+wrapped)
		}
	}
	return lines
}

// explain fills an empty view with the reason.
func explain(reason string, width int) []string {
	return append([]string{""}, paragraph(reason, width)...)
}

// contains searches without regard to case.
func contains(s, search string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(search))
}
