package benchcmd

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

// BenchmarkGate counts how often --fail-slower 0.5 trips while every CPU is busy. An iteration is a round:
//
//	go test -run '^$' -bench Gate -benchtime 50x -timeout 30m ./test/benchcmd
func BenchmarkGate(b *testing.B) {
	testenv.NeedBPF(b)
	usual := programs.Compile(b, "work")
	for _, c := range []struct{ name, program, work string }{
		{"compute/unchanged", "compute", "100"},
		{"compute/2%", "compute", "102"},
		{"lookups/unchanged", "lookups", "100"},
		{"lookups/5%", "lookups", "105"},
	} {
		b.Run(c.name, func(b *testing.B) {
			box := testenv.New(b)
			changed := programs.Compile(b, "work", "-DWORK="+c.work)
			testenv.Bpfprof(b) // it is built before the first round is timed
			keepBusy(b.Context())
			var trips, notSame, changes, widths float64
			var longest time.Duration
			for b.Loop() {
				began := time.Now()
				run := box.TryBpfprof("bench", usual, changed, "--prog", c.program, "--json", "--fail-slower", "0.5")
				longest = max(longest, time.Since(began))
				p := parse(b, run.Stdout).program(b, c.program)
				if run.Status == 1 {
					trips++
				}
				if p.Verdict != "same" {
					notSame++
				}
				changes += p.Change
				widths += p.ChangeHigh - p.ChangeLow
			}
			b.ReportMetric(trips, "trips")
			b.ReportMetric(notSame, "not-same")
			b.ReportMetric(changes/float64(b.N), "%-change")
			b.ReportMetric(widths/2/float64(b.N), "%-margin")
			b.ReportMetric(longest.Seconds(), "s-longest")
		})
	}
}

// keepBusy occupies every CPU until ctx ends.
func keepBusy(ctx context.Context) {
	for range runtime.NumCPU() {
		go func() {
			for ctx.Err() == nil {
				for range 1 << 20 {
					continue
				}
			}
		}()
	}
}
