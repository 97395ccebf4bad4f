package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestNearestWaysAreForFlagsOfPerf(t *testing.T) {
	for _, near := range nearestWays {
		for flag := range strings.FieldsSeq(near.flags) {
			perfHasIt := func(command string) bool { return slices.Contains(strings.Fields(perfFlags[command]), flag) }
			if !slices.ContainsFunc(strings.Fields(near.commands), perfHasIt) {
				t.Errorf("none of perf's %s has %s", near.commands, flag)
			}
		}
	}
}

func TestWhatStaysOutNamesTheNearestWay(t *testing.T) {
	for line, want := range map[string]string{
		"daemon":            "bpfprof agent --dir",
		"report --mem-mode": "bpfprof script -F addr",
		"script -s my.py":   "--json",
		"evlist --trace-f":  "unknown flag",
		"diff --stream":     "use perf for it",
	} {
		if _, _, err := normalize(Root(), strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
