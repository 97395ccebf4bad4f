package benchcmd

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

type result struct {
	Programs []program
	Notes    []string
}

type program struct {
	Name         string
	NotRun       string `json:"not_run"`
	OneByOne     string `json:"one_by_one"`
	Old, New     *side
	Change       float64 `json:"change_percent"`
	ChangeLow    float64 `json:"change_low"`
	ChangeHigh   float64 `json:"change_high"`
	Verdict      string
	ChangedLines []line `json:"changed_lines"`
	Warnings     []string
}

type side struct {
	Time     float64 `json:"ns_per_run"`
	Low      float64 `json:"ns_low"`
	High     float64 `json:"ns_high"`
	Returns  map[string]uint64
	Verified int `json:"verified_insns"`
	Stack    int `json:"stack_depth"`
	Lines    []line
}

type line struct {
	File, Function string
	Line           int
	Time           float64 `json:"ns_per_run"`
	Helpers        float64 `json:"helpers_ns_per_run"`
}

func parse(t testing.TB, text string) result {
	t.Helper()
	var r result
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return r
}

// bench runs the command as briefly as it can, unless args has a duration.
func bench(t testing.TB, box *testenv.Sandbox, args ...string) result {
	t.Helper()
	return parse(t, box.Bpfprof(append([]string{"bench", "--json", "--duration", "1ms"}, args...)...))
}

func (r result) program(t testing.TB, name string) program {
	t.Helper()
	i := slices.IndexFunc(r.Programs, func(p program) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("there is no program %s in %+v", name, r)
	}
	return r.Programs[i]
}

// wantReturns checks that every run of each program returned one value.
func (r result) wantReturns(t testing.TB, want map[string]string) {
	t.Helper()
	for name, value := range want {
		returns := r.program(t, name).Old.Returns
		if got := slices.Collect(maps.Keys(returns)); !slices.Equal(got, []string{value}) {
			t.Errorf("%s returned %v, want only %s", name, returns, value)
		}
	}
}

// marked returns the number of the line that ends in a marker such as "// @hot".
func marked(t testing.TB, source, marker string) int {
	t.Helper()
	text, err := os.ReadFile(programs.Source(t, source))
	if err != nil {
		t.Fatal(err)
	}
	before, _, found := strings.Cut(string(text), "// @"+marker+"\n")
	if !found {
		t.Fatalf("%s has no @%s", source, marker)
	}
	return 1 + strings.Count(before, "\n")
}

func wantAll(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
