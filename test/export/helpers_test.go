package export

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// newSandbox has the recordings known.data, rebuilt.data, hostile.data and two.data.
func newSandbox(t *testing.T) *testenv.Sandbox {
	t.Parallel()
	s := testenv.New(t)
	s.Write("known.data", fixtures.Of(t, programs.Known))
	s.Write("rebuilt.data", fixtures.Of(t, programs.Rebuilt))
	s.Write("hostile.data", fixtures.Hostile(t, programs.Known))
	s.Write("two.data", fixtures.TwoEvents(t))
	return s
}

type weight struct {
	Samples, Period uint64
	Percent         float64
}

type reportRow struct {
	Self, Total           weight
	Name, Symbol, SrcLine string
	DSO, Comm             string
	TID                   int
}

type reportEvent struct {
	weight
	BPF            struct{ Self, Trampolines weight }
	Rows, Programs []reportRow
}

// report returns the first event of a report.
func report(t *testing.T, s *testenv.Sandbox, args ...string) reportEvent {
	t.Helper()
	return decode[struct{ Events []reportEvent }](t, s.Bpfprof(append([]string{"report", "--json", "-g", "none"}, args...)...)).Events[0]
}

// samplesBy sums up the self samples of a report's rows under a key; "" leaves a row out.
func (e reportEvent) samplesBy(key func(reportRow) string) map[string]uint64 {
	sums := map[string]uint64{}
	for _, row := range e.Rows {
		if key(row) != "" && row.Self.Samples > 0 {
			sums[key(row)] += row.Self.Samples
		}
	}
	return sums
}

func namedSymbol(row reportRow) string {
	if strings.HasPrefix(row.Symbol, "0x") {
		return ""
	}
	return row.Symbol
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %.200s", err, text)
	}
	return value
}

func assertEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func assertContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}
