package agent

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/agent/agenttest"
)

var costDuration = flag.Duration("cost-for", 10*time.Minute, "how long BenchmarkCost runs each agent")

// BenchmarkCost measures an agent with all three destinations, while one BPF
// program stays busy and others come and go, with a short process after every
// fourth. The cases differ in the loads a second; the last takes as many samples
// as 64 busy CPUs would give.
func BenchmarkCost(b *testing.B) {
	b.Run("1load", func(b *testing.B) { measureCost(b, "1s") })
	b.Run("10loads", func(b *testing.B) { measureCost(b, "100ms") })
	b.Run("1load64cpus", func(b *testing.B) { measureCost(b, "1s", "-F", strconv.Itoa(64*19)) })
}

func measureCost(b *testing.B, pause string, args ...string) {
	testenv.NeedBPF(b)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer collector.Close()
	s := testenv.New(b)
	busy, churn := s.StartWorkload("known", "-for", "0"), s.StartWorkload("churn", "-for", "0", "-pause", pause)
	a := agenttest.Start(b, s, busy, append(args, "-p", strconv.Itoa(churn.PID),
		"--otlp", collector.URL, "--dir", "recordings", "--keep", "1m", "--metrics", "127.0.0.1:0")...)

	const tenths, scrapeInterval, programsRead = 10, 15 * time.Second, "bpfprof_bpf_programs_read_total"
	start, cpuAtStart := time.Now(), cpuTime(b, a.PID())
	programsAtStart := a.Metrics()[programsRead]
	var resident []float64
	for range tenths {
		for left := *costDuration / tenths; left > 0; left -= scrapeInterval {
			time.Sleep(min(left, scrapeInterval))
			a.MetricsPage()
		}
		resident = append(resident, memoryMB(b, a.PID(), "VmRSS"))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*float64(cpuTime(b, a.PID())-cpuAtStart)/float64(time.Since(start)), "%core")
	b.ReportMetric((a.Metrics()[programsRead]-programsAtStart)/time.Since(start).Seconds(), "loads/s") // other processes' count too
	b.ReportMetric(memoryMB(b, a.PID(), "VmHWM"), "peak-MB")
	b.ReportMetric(resident[tenths-1]-resident[tenths/2-1], "second-half-growth-MB")
	b.Logf("resident MB after each tenth: %.1f; %+v", resident, a.Stop())
}

// cpuTime sums the scheduler's account of every thread, which is finer than the ticks in stat.
func cpuTime(b *testing.B, pid int) (sum time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var ran time.Duration
		text, _ := os.ReadFile(path)
		if _, err := fmt.Sscan(string(text), &ran); err != nil {
			b.Fatalf("%s: %v", path, err)
		}
		sum += ran
	}
	if sum == 0 {
		b.Fatal("this kernel keeps no schedstat")
	}
	return sum
}

func memoryMB(b *testing.B, pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kb float64
	if _, err := fmt.Sscan(rest, &kb); err != nil {
		b.Fatalf("%s: %v", field, err)
	}
	return kb / 1024
}
