package usercode

import (
	"io"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// BenchmarkDWARFReport runs report on about 5,000 DWARF stacks, in turn with
// perf 6.12, and gives perf's wall and processor time over bpfprof's. perf 6.1
// is slower on all of these, and takes minutes over Node.js.
func BenchmarkDWARFReport(b *testing.B) {
	for _, app := range apps {
		b.Run(app.name, func(b *testing.B) {
			s := newBench(b)
			ms := map[bool]string{true: "313", false: "1250"}[app.name == "c"]
			s.Bpfprof(recordArgs("dwarf", app.build(s), ms)...)
			tools := []string{testenv.Bpfprof(b), testenv.Perf612(b)}
			var wall, cpu [2]time.Duration
			for b.Loop() {
				for i, tool := range tools {
					cmd := s.Command(tool, "report", "--stdio")
					cmd.Stdout = io.Discard
					start := time.Now()
					if r := testenv.Run(b, cmd); r.Status != 0 {
						b.Fatal(r.Stderr)
					}
					wall[i] += time.Since(start)
					cpu[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				}
			}
			b.ReportMetric(float64(wall[0].Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(wall[1].Seconds()/wall[0].Seconds(), "x-wall")
			b.ReportMetric(cpu[1].Seconds()/cpu[0].Seconds(), "x-cpu")
		})
	}
}
