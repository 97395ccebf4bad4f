// Package table draws rows as text, as CSV and in the terminal browser. It
// makes every name safe to print, and measures it in terminal cells.
package table

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// Value is the content of one cell. The zero Value is unknown: a dash in text, and empty in CSV.
type Value struct {
	Text   string  // for people; it may come from a recording
	Figure string  // for CSV, if the value is a number
	Number float64 // orders figures
	Ink    ink.Ink
	// Drawn marks Text that the view has itself made safe, padded and coloured.
	Drawn bool
}

// Name returns text, which may come from a recording.
func Name(text string) Value { return Value{Text: text} }

// Count returns a whole number.
func Count(n uint64) Value {
	digits := strconv.FormatUint(n, 10)
	return Value{Text: digits, Figure: digits, Number: float64(n)}
}

// Number returns a number that people are shown as text. CSV has it to four decimals.
func Number(n float64, text string) Value {
	return Value{Text: text, Figure: unit.Fixed(unit.Round(n, 4), -1), Number: n}
}

// Percent returns a percentage with two decimals.
func Percent(percent float64) Value {
	digits := unit.Fixed(percent, 2)
	return Value{Text: digits + "%", Figure: digits, Number: percent, Ink: ink.ForShare(percent)}
}

// Role says how a column is aligned and shortened.
type Role uint8

// The roles.
const (
	Text    Role = iota
	Primary      // the text that a row is known by, which is shortened last
	Figure       // aligned right, and never shortened
	Share        // a Figure whose Number is a percentage
	Trend        // aligned right; it loses its left end first
)

// Column describes one column of rows of type R.
type Column[R any] struct {
	Title string // "" keeps the column out of text
	Field string // "" keeps it out of CSV
	Role  Role
	Value func(R) Value
	// Least is the width that a figure has at least, or that text may be cut to.
	Least int
	// Fixed, if set, is the width whatever the content. Text is cut to it, and figures never are.
	Fixed int
	// Drop ranks columns for a narrow screen, which loses the highest first. 0 stays.
	Drop int
	// Optional leaves the column out of text if its value is unknown in every row.
	Optional bool
	// Short, if set, stands in for text that is wider than width.
	Short func(row R, width int) string
	// Order, if set, replaces the order of the values.
	Order func(a, b R) int
}

// IsFigure reports whether the column holds numbers.
func (c *Column[R]) IsFigure() bool { return c.Role == Figure || c.Role == Share }

// Compare orders rows by this column: the largest figure, or the first name, comes first.
func (c *Column[R]) Compare(a, b R) int {
	switch {
	case c.Order != nil:
		return c.Order(a, b)
	case c.IsFigure():
		return cmp.Compare(c.Value(b).Number, c.Value(a).Number)
	}
	return cmp.Compare(c.Value(a).Text, c.Value(b).Text)
}

// Shown returns the columns that text has for these rows.
func Shown[R any](columns []Column[R], rows []R) []Column[R] {
	return slices.DeleteFunc(slices.Clone(columns), func(c Column[R]) bool {
		known := func(row R) bool { return c.Value(row).Text != "" }
		return c.Title == "" || c.Optional && !slices.ContainsFunc(rows, known)
	})
}

// Through returns a column for rows of which c can describe a part.
func Through[R, Part any](c Column[Part], partOf func(R) Part) Column[R] {
	whole := Column[R]{
		Title: c.Title, Field: c.Field, Role: c.Role, Least: c.Least, Drop: c.Drop, Optional: c.Optional,
		Value: func(row R) Value { return c.Value(partOf(row)) },
		Order: func(a, b R) int { return c.Compare(partOf(a), partOf(b)) },
	}
	if c.Short != nil {
		whole.Short = func(row R, width int) string { return c.Short(partOf(row), width) }
	}
	return whole
}
