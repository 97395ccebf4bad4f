package export

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// recordLoads records a workload that is loaded several times over, since each
// load has a speed of its own.
func recordLoads(t testing.TB, s *testenv.Sandbox, file, mode string, loads int, each string) {
	t.Helper()
	script := strings.Repeat(`"$0" `+mode+" -for "+each+" >/dev/null; ", loads)
	s.Bpfprof("record", "-q", "-g", "-e", "cpu-clock", "-F", "4000", "-o", file, "--", "/bin/sh", "-c", script, testenv.Workload(t))
}

func TestDoubledLoopTripsTheGateAndUnchangedRunsDoNot(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	// Helpers are left out: their speed against the loops' depends on what else the machine does.
	gate := func(old, current, points string) comparison {
		return compare(t, s, slices.Concat(withinBPF, []string{old, current, "--fail-above", points})...)
	}
	// Five runs make 20 ordered pairs. BenchmarkGate has independent ones.
	unchanged := []string{"a.data", "b.data", "c.data", "d.data", "e.data"}
	for _, file := range unchanged {
		recordLoads(t, s, file, "known", 8, "150ms")
	}
	for _, old := range unchanged {
		for _, current := range unchanged {
			if old != current && gate(old, current, "5").Failed {
				t.Errorf("unchanged runs trip the gate: %+v", gate(old, current, "5").Rows[0])
			}
		}
	}
	recordLoads(t, s, "rebuilt.data", "rebuilt", 8, "150ms")
	c := gate("a.data", "rebuilt.data", "3")
	if !slices.Equal(c.failedLines(), doubledLine) {
		t.Errorf("the gate trips at %v, not %v: %+v", c.failedLines(), doubledLine, c.Rows[:3])
	}
}

func TestLinesMatchWhileAnotherVersionIsLoaded(t *testing.T) {
	testenv.NeedBPF(t)
	t.Parallel()
	s := testenv.New(t)
	s.StartWorkload("known", "-runs", "1", "-linger")
	recordLoads(t, s, "old.data", "known", 1, "100ms")
	recordLoads(t, s, "idle.data", "rebuilt", 1, "100ms")
	s.Bpfprof("record", "-q", "-e", "cpu-clock", "-o", "both.data", "--", "/bin/sh", "-c", `"$0" known -for 50ms; "$0" rebuilt -for 200ms`, testenv.Workload(t))
	for _, file := range []string{"idle.data", "both.data"} {
		for _, row := range compare(t, s, slices.Concat(withinBPF, []string{"old.data", file})...).Rows {
			if shift := doubledLine[0][1] - doubledLine[0][0]; row.Old.Line != 0 && row.New.Line != row.Old.Line+shift || row.Old.Line == 0 && row.New.Line != 0 {
				t.Errorf("in %s, line %d became %d", file, row.Old.Line, row.New.Line)
			}
		}
	}
}

// BenchmarkGate counts how often the gate errs, on fresh runs of a second each.
// Run it with -benchtime 20x.
func BenchmarkGate(b *testing.B) {
	testenv.NeedBPF(b)
	s := testenv.New(b)
	falseAlarms, missed := map[int]int{}, map[int]int{}
	limits := []int{0, 2, 5}
	for b.Loop() {
		recordLoads(b, s, "old.data", "known", 1, "1s")
		recordLoads(b, s, "same.data", "known", 1, "1s")
		recordLoads(b, s, "doubled.data", "rebuilt", 1, "1s")
		for _, limit := range limits {
			if c := compare(b, s, "old.data", "same.data", "--fail-above", strconv.Itoa(limit)); c.Failed {
				falseAlarms[limit]++
				b.Logf("false alarm above %d: %+v", limit, c.Failures)
			}
			if c := compare(b, s, "old.data", "doubled.data", "--fail-above", strconv.Itoa(limit)); !slices.Equal(c.failedLines(), doubledLine) {
				missed[limit]++
				b.Logf("missed above %d: %+v", limit, c.Failures)
			}
		}
	}
	for _, limit := range limits {
		b.ReportMetric(float64(falseAlarms[limit]), fmt.Sprintf("false-alarms-above-%d", limit))
		b.ReportMetric(float64(missed[limit]), fmt.Sprintf("misses-above-%d", limit))
	}
}
