package table

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Width returns the number of terminal cells that s takes.
func Width(s string) int {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return ansi.StringWidth(s)
		}
	}
	return len(s)
}

// Spaces returns n spaces, and none if n is negative.
func Spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

// AlignRight pads s on the left to a width.
func AlignRight(s string, width int) string { return Spaces(width-Width(s)) + s }

// AlignLeft pads s on the right to a width.
func AlignLeft(s string, width int) string { return s + Spaces(width-Width(s)) }
