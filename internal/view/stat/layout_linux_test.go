package stat

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// hardwareResult has what no machine of the tests can count. Each event had a counter for half of the time.
func hardwareResult(t *testing.T) result {
	machine := perfevent.Machine{PMUs: fstest.MapFS{}}
	groups, err := machine.Parse("task-clock,cycles,stalled-cycles-frontend,instructions,instructions:u,branches,branch-misses")
	if err != nil {
		t.Fatal(err)
	}
	r := result{span: span{length: 2 * time.Second}, times: []float64{2}}
	for i, value := range []float64{1e9, 3e9, 6e8, 6e9, 5e9, 2e6, 5e4} {
		counters, err := machine.NewCounters(groups[i], perfevent.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		r.rows = append(r.rows, row{Counter: counters[0], Count: perfevent.Count{Enabled: 1000, Running: 500}, mean: value})
	}
	return r
}

func TestDerivedFigures(t *testing.T) {
	var out strings.Builder
	p := printer{Options: &Options{Out: &out, Format: Separated, Separator: "%"}}
	if err := p.print(hardwareResult(t)); err != nil {
		t.Fatal(err)
	}
	want := `1000.00,msec,task-clock,500,50.00,0.500,CPUs utilized
3000000000,,cycles,500,50.00,3.000,GHz
600000000,,stalled-cycles-frontend,500,50.00,20.00,frontend cycles idle
6000000000,,instructions,500,50.00,2.00,insn per cycle
,,,,,0.10,stalled cycles per insn
5000000000,,instructions:u,500,50.00,,
2000000,,branches,500,50.00,2.000,M/sec
50000,,branch-misses,500,50.00,2.50,of all branches
`
	if got := strings.ReplaceAll(out.String(), "%", ","); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAScaledCountSaysSo(t *testing.T) {
	var out strings.Builder
	p := printer{Options: &Options{Out: &out, Commas: true}}
	if err := p.print(hardwareResult(t)); err != nil {
		t.Fatal(err)
	}
	const want = "            50,000      branch-misses                    #    2.50% of all branches             (50.00%)\n"
	if !strings.Contains(out.String(), want) {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}
