//go:build linux

package top_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// cpuTime returns what all threads of a process have used so far.
func cpuTime(b *testing.B, pid int) (sum time.Duration) {
	b.Helper()
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		b.Fatal(err)
	}
	for _, thread := range threads {
		var ns time.Duration
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name())); err == nil {
			if _, err := fmt.Sscan(string(stat), &ns); err != nil {
				b.Fatal(err)
			}
		}
		sum += ns
	}
	return sum
}

func residentMB(b *testing.B, pid int) float64 {
	b.Helper()
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		b.Fatal(err)
	}
	pages, _ := strconv.ParseFloat(strings.Fields(string(statm))[1], 64)
	return pages * float64(os.Getpagesize()) / (1 << 20)
}

// BenchmarkTopBesidePerf runs both tools at once, each in its terminal, on one
// workload. cpu/perf counts from their start, and steady/perf leaves that out.
//
//	go test ./test/top -run '^$' -bench TopBesidePerf -benchtime 1x
func BenchmarkTopBesidePerf(b *testing.B) {
	const warmUp, measured = 6 * time.Second, 24 * time.Second
	testenv.NeedBPF(b)
	perf := testenv.Perf61(b) // Debian's has the terminal interface
	for _, c := range []struct{ name, workload, flags string }{
		{"defaults", "known", ""},
		{"4kHz", "known", "-F 4000"},
		{"4kHz-stacks", "known", "-F 4000 -g"},
		{"churn", "churn -life 10ms", "-F 4000 -g"},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				w := testenv.New(b).StartWorkload(append(strings.Fields(c.workload), "-for", "0")...)
				ours := newTerminal(b, testenv.New(b), 120, 40, fmt.Sprintf("$BPFPROF top --no-bpf-stats -p %d %s", w.PID, c.flags))
				peer := newTerminal(b, testenv.New(b), 120, 40, fmt.Sprintf("%s top -p %d %s", perf, w.PID, c.flags))
				time.Sleep(warmUp)
				ourStart, peerStart := cpuTime(b, ours.pid()), cpuTime(b, peer.pid())
				time.Sleep(measured)
				ourTime, peerTime := cpuTime(b, ours.pid()), cpuTime(b, peer.pid())
				ours.await(`BPF [1-9]`)
				peer.await(`\d\.\d\d%`)
				b.ReportMetric(float64(ourTime)/float64(peerTime), "cpu/perf")
				b.ReportMetric(float64(ourTime-ourStart)/float64(peerTime-peerStart), "steady/perf")
				b.ReportMetric(100*float64(ourTime-ourStart)/float64(measured), "%core")
				b.ReportMetric(residentMB(b, ours.pid()), "MB")
				b.ReportMetric(residentMB(b, peer.pid()), "perf-MB")
				w.Stop()
			}
		})
	}
}

// BenchmarkTopMemory compares the resident memory of the second and third minute,
// when the history has filled, with that of the ninth and tenth.
//
//	go test ./test/top -run '^$' -bench TopMemory -benchtime 1x -timeout 15m
func BenchmarkTopMemory(b *testing.B) {
	const perMinute = 12
	testenv.NeedBPF(b)
	for b.Loop() {
		s := testenv.New(b)
		w := s.StartWorkload("churn", "-for", "0", "-life", "1ms", "-pause", "4ms")
		term := newTerminal(b, s, 120, 40, fmt.Sprintf("$BPFPROF top --no-bpf-stats -g -p %d", w.PID))
		var sizes []float64
		for range 10 * perMinute {
			time.Sleep(time.Minute / perMinute)
			sizes = append(sizes, residentMB(b, term.pid()))
		}
		median := func(sizes []float64) float64 { return slices.Sorted(slices.Values(sizes))[len(sizes)/2] }
		early, late := median(sizes[perMinute:3*perMinute]), median(sizes[8*perMinute:])
		b.ReportMetric(late, "MB")
		b.ReportMetric(late/early, "late/early")
		b.ReportMetric(float64(len(w.Loaded())), "programs")
		w.Stop()
	}
}
