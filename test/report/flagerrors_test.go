package report_test

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// assertRefused runs commands that must fail with a cause, and print nothing else.
func assertRefused(t *testing.T, s *testenv.Sandbox, causes map[string]string) {
	t.Helper()
	for command, cause := range causes {
		if r := s.TryBpfprof(strings.Fields(command)...); r.Status == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, cause) {
			t.Errorf("%s: status %d, %.200q, %q; want an error with %q", command, r.Status, r.Stdout, r.Stderr, cause)
		}
	}
}

func TestBadValuesAndPairsAreNamed(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	assertRefused(t, s, map[string]string{
		"report --json --csv":                     "--json and --csv exclude each other",
		"prog list --csv -j":                      "--json and --csv exclude each other",
		"evlist -gv":                              "--group and --verbose exclude each other",
		"report --percent-limit NaN":              `--percent-limit takes a percentage from 0 to 100, not "NaN"`,
		"annotate --percent-limit 101":            "a percentage from 0 to 100",
		"diff --drift -1":                         "a percentage from 0 to 100",
		"diff --fail-above x":                     `--fail-above takes a number, not "x"`,
		"script --max-stack 1.5":                  `--max-stack takes a whole number, not "1.5"`,
		"script --max-stack 99999999999999999999": "out of range",
		"report --children=maybe":                 "true or false",
		"report --percentage both":                `--percentage takes absolute or relative, not "both"`,
		"annotate --source-dir absent":            "--source-dir: absent is not a directory",
		"help bogus":                              `no command "bogus"`,
		"help prog bogus":                         `bpfprof prog has no command "bogus"`,
		"help trace":                              "a perf command",
		"completion bogus":                        `not for "bogus"`,
	})
	for _, command := range []string{
		"report --json --no-group", "report --no-tui --stdio", "report --no-hierarchy -t,", "help", "help prog dump", "completion", "completion bash",
	} {
		if s.Bpfprof(strings.Fields(command)...) == "" {
			t.Errorf("%s prints nothing", command)
		}
	}
}
