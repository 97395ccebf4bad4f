//go:build linux

package recorder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// BenchmarkManyCPUs feeds record -g and top -g from simulated rings, for four seconds:
//
//	go test ./internal/pipeline/recorder -run '^$' -bench ManyCPUs -benchtime 1x
func BenchmarkManyCPUs(b *testing.B) {
	testenv.NeedBPF(b)
	for _, reader := range []string{"record", "top"} {
		for _, cpus := range []int{64, 128, 192, 256, 384, 512} {
			b.Run(fmt.Sprint(reader, "/", cpus), func(b *testing.B) {
				for b.Loop() {
					simulate(b, reader == "top", cpus)
				}
			})
		}
	}
}

func simulate(b *testing.B, live bool, cpus int) {
	events, err := perfevent.ThisMachine().Parse("cpu-clock/period=1000000000000/") // so that every sample is simulated
	if err != nil {
		b.Fatal(err)
	}
	options := recorder.Options{
		Target: recorder.Target{TIDs: []int{os.Getpid()}}, Events: events, OnDemand: live,
		Sampling: perfevent.Settings{
			CallGraph: perfevent.CallGraph{Unwinder: perfevent.FramePointers}, CPU: true, AlwaysPeriod: true, NoInherit: true,
		},
	}
	stream := top.NewStream()
	if live {
		options.Stream = stream
		options.History = 30 * time.Second
	} else {
		options.File = filepath.Join(b.TempDir(), "perf.data")
	}
	r, err := recorder.Start(options)
	if err != nil {
		b.Fatal(err)
	}
	shown := make(chan error, 1)
	if live {
		go func() { shown <- show(stream, r) }()
	} else {
		shown <- nil
	}
	for r.Stats().Bytes == 0 {
		time.Sleep(time.Millisecond)
	}
	simulation := recorder.Simulate(b, r, cpus)
	debug.FreeOSMemory()
	heapBefore, cpuBefore := memoryOf("RssAnon:"), cpuTime()
	if err := simulation.Run(4 * time.Second); err != nil {
		b.Fatal(err)
	}
	heap := memoryOf("RssAnon:") - heapBefore
	r.Stop()
	stream.End(r.Wait())
	if err := <-shown; err != nil {
		b.Fatal(err)
	}
	offered, kept := float64(simulation.Written+simulation.Lost), float64(r.Stats().Samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(offered/4/recorder.SimulatedFrequency, "CPUs-offered")
	b.ReportMetric(100*(1-kept/offered), "%lost")
	b.ReportMetric(float64(cpuTime()-cpuBefore-simulation.CPUTime)/kept, "cpu-ns/sample")
	b.ReportMetric(heap/float64(cpus), "heap-KiB/CPU")
}

func show(stream *top.Stream, r *recorder.Recorder) error {
	options := top.LiveOptions{Interval: time.Second, FirstInterval: time.Second, Flush: r.Flush}
	options.Stacks = true
	live, err := top.NewLive(stream, options)
	if err != nil {
		return err
	}
	return live.Run(func() error { return nil })
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func memoryOf(label string) (kiB float64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), label)
	_, _ = fmt.Sscan(rest, &kiB)
	return kiB
}
