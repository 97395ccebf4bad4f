//go:build linux

package record

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// Each benchmark runs bpfprof and both perfs in turn, and compares with the better perf:
//
//	go test ./test/record -run '^$' -bench 'Capture|True|Startup|Overhead' -benchtime 5x
//	go test ./test/record -run '^$' -bench Memory -benchtime 1x -timeout 15m

// A cost is what one recorder used, over all iterations.
type cost struct {
	wall, cpu time.Duration
	count     int // of whatever the benchmark looks for
}

// race runs the same record command with each recorder. count, which may be nil, judges what it left.
func race(b *testing.B, s *testenv.Sandbox, count func(testenv.Result) int, args ...string) (ours cost, perfs []cost) {
	recorders := []string{testenv.Bpfprof(b), testenv.Perf61(b), testenv.Perf612(b)}
	costs := make([]cost, len(recorders))
	for b.Loop() {
		for i, recorder := range recorders {
			// The kernel keeps perf's scheduler hooks for a second, which would favour whoever comes next.
			time.Sleep(1200 * time.Millisecond)
			// Without -o, perf would write to the pipe that takes its output.
			cmd := s.Command(recorder, append([]string{"record", "-o", "perf.data", "-e", "cpu-clock"}, args...)...)
			start := time.Now()
			result := testenv.Run(b, cmd)
			c, state := &costs[i], cmd.ProcessState
			c.wall, c.cpu = c.wall+time.Since(start), c.cpu+state.UserTime()+state.SystemTime()
			if result.Status != 0 {
				b.Fatalf("%s: %+v", cmd, result)
			}
			if count != nil {
				c.count += count(result)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	return costs[0], costs[1:]
}

func reportSpeed(b *testing.B, ours cost, perfs []cost) {
	peer := min(perfs[0].wall, perfs[1].wall)
	b.ReportMetric(ours.wall.Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric(peer.Seconds()*1000/float64(b.N), "perf-ms")
	b.ReportMetric(float64(peer)/float64(ours.wall), "times-as-fast")
}

func BenchmarkTrue(b *testing.B) {
	ours, perfs := race(b, bpfSandbox(b), nil, "true")
	reportSpeed(b, ours, perfs)
}

func BenchmarkStartupWith5000Programs(b *testing.B) {
	s := bpfSandbox(b)
	s.StartWorkload("hold", "-n", "5000", "-for", "0")
	ours, perfs := race(b, s, nil, "true")
	reportSpeed(b, ours, perfs)
}

// BenchmarkCapture counts the programs, of 1,000 that live 0.2 ms on a busy machine, whose code is saved.
func BenchmarkCapture(b *testing.B) {
	s := bpfSandbox(b)
	keepAllCPUsBusy(s)
	ours, perfs := race(b, s, func(result testenv.Result) int {
		return read(b, s.Path("perf.data")).saved(programs.ParseLoaded(result.Stdout))
	}, "-N", testenv.Workload(b), "brief", "-n", "1000", "-life", "200us")
	b.ReportMetric(float64(ours.count)/10/float64(b.N), "%saved")
	b.ReportMetric(float64(max(perfs[0].count, perfs[1].count))/10/float64(b.N), "perf-%saved")
}

// BenchmarkOverhead samples a busy BPF program at 10 kHz with stacks for ten seconds.
func BenchmarkOverhead(b *testing.B) {
	s := bpfSandbox(b)
	w := s.StartWorkload("known", "-for", "0")
	ours, perfs := race(b, s, func(testenv.Result) int {
		return int(read(b, s.Path("perf.data")).session.Totals().Lost())
	}, "-F", "10000", "-g", "-p", pid(w), "sleep", "10")
	peer := min(perfs[0].cpu, perfs[1].cpu)
	b.ReportMetric(ours.cpu.Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(float64(ours.cpu)/float64(peer), "cpu-of-perf's")
	b.ReportMetric(float64(ours.count), "lost")
	b.ReportMetric(float64(min(perfs[0].count, perfs[1].count)), "perf-lost")
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// BenchmarkMemory samples at 10 kHz with stacks for ten minutes, while programs
// and processes come and go. It reports the peak after one, five and ten minutes.
func BenchmarkMemory(b *testing.B) {
	s := bpfSandbox(b)
	busy, churn := s.StartWorkload("known", "-for", "0"), s.StartWorkload("churn", "-for", "0", "-pause", "20ms")
	for b.Loop() {
		cmd := exec.Command(testenv.Bpfprof(b), "record", "-N", "-F", "10000", "-g", "-p", pid(busy)+","+pid(churn))
		cmd.Dir = s.Dir
		recorder := (&background{t: b, cmd: cmd}).start()
		start := time.Now()
		for _, minutes := range []int{1, 5, 10} {
			time.Sleep(time.Until(start.Add(time.Duration(minutes) * time.Minute)))
			status := readBytes(b, "/proc/"+strconv.Itoa(cmd.Process.Pid)+"/status")
			kB, _ := strconv.Atoi(string(peakMemory.FindSubmatch(status)[1]))
			b.ReportMetric(float64(kB)/1024, "peak-MB@"+strconv.Itoa(minutes)+"min")
		}
		if status := recorder.end(interrupt); status != 0 {
			b.Fatalf("exit status %d", status)
		}
	}
	b.ReportMetric(0, "ns/op")
}
