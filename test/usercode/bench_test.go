package usercode

import (
	"io"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// BenchmarkDWARFReport runs report on about 5,000 DWARF stacks, in turn with
// both versions of perf. A ratio is perf's wall time over bpfprof's; x-cpu
// is that of processor time, for the faster perf.
func BenchmarkDWARFReport(b *testing.B) {
	for _, app := range apps {
		b.Run(app.name, func(b *testing.B) {
			s := newBench(b)
			ms := map[bool]string{true: "313", false: "1250"}[app.name == "c"]
			s.Bpfprof(recordArgs("dwarf", app.build(s), ms)...)
			tools := []string{testenv.Bpfprof(b), testenv.Perf612(b), testenv.Perf61(b)}
			var spent, cpu [3]time.Duration
			for b.Loop() {
				for i, tool := range tools {
					cmd := s.Command(tool, "report", "--stdio")
					cmd.Stdout = io.Discard
					start := time.Now()
					if r := testenv.Run(b, cmd); r.Status != 0 {
						b.Fatal(r.Stderr)
					}
					spent[i] += time.Since(start)
					cpu[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				}
			}
			b.ReportMetric(float64(spent[0].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(spent[1].Seconds()/spent[0].Seconds(), "x-perf6.12")
			b.ReportMetric(spent[2].Seconds()/spent[0].Seconds(), "x-perf6.1")
			b.ReportMetric(min(cpu[1], cpu[2]).Seconds()/cpu[0].Seconds(), "x-cpu")
		})
	}
}
