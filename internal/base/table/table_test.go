package table

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var nameColumn = Column[string]{Title: "Name", Field: "name", Least: 8, Value: Name}

func TestCutNamesStillDiffer(t *testing.T) {
	for _, names := range [][]string{
		{"tracepoint__syscalls__sys_enter_open", "tracepoint__syscalls__sys_enter_openat", "tracepoint__syscalls__sys_exit_open", "other"},
		{"a_long_common_start_one_and_a_long_common_end", "a_long_common_start_two_and_a_long_common_end"},
	} {
		column := Fit([]Column[string]{nameColumn}, names, 16, 1)[0]
		seen := map[string]bool{}
		for _, name := range names {
			seen[column.Cell(name)] = true
		}
		if len(seen) != len(names) {
			t.Errorf("%q read as %v", names, seen)
		}
	}
}

func TestAnyNameKeepsToItsColumn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfN(rapid.StringOf(rapid.SampledFrom([]rune("ab \x1b\n計é"))), 1, 5).Draw(t, "names")
		width := rapid.IntRange(8, 30).Draw(t, "width")
		column := Fit([]Column[string]{nameColumn}, names, width, 1)[0]
		for _, name := range names {
			if cell := column.Cell(name); Width(cell) != column.Width || column.Width > width || strings.ContainsAny(cell, "\x1b\n") {
				t.Fatalf("%q in %d cells of %d is %q", name, column.Width, width, cell)
			}
		}
	})
}

func TestCSVGuardsNamesButNotFigures(t *testing.T) {
	figure := Column[string]{Field: "figure", Value: func(string) Value { return Number(-1.5, "") }}
	var out strings.Builder
	if err := WriteCSV(&out, []Column[string]{nameColumn, figure}, []string{"=1+1"}); err != nil || out.String() != "name,figure\n'=1+1,-1.5\n" {
		t.Errorf("%q, %v", out.String(), err)
	}
}
