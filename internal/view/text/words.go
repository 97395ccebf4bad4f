package text

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

func padLeft(s string, width int) string { return spaces(width-utf8.RuneCountInString(s)) + s }

func withCommas(n uint64) string {
	s := strconv.FormatUint(n, 10)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// counted writes a number with commas, and its noun.
func counted(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return withCommas(n) + " " + noun
}

// untab turns the tabs of a source line into spaces.
func untab(s string) string {
	return strings.ReplaceAll(strings.TrimRight(s, " \t\r"), "\t", "    ")
}
