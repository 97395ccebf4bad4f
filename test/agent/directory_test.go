package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/agent/agenttest"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func finishedParts(s *testenv.Sandbox) []string {
	parts, _ := filepath.Glob(s.Path("parts/agent.data.[0-9]*"))
	return parts
}

func TestPartsStandAloneAndLeaveNoGap(t *testing.T) {
	s := sandbox(t)
	w := s.StartWorkload("known", "-for", "0")
	a := agenttest.Start(t, s, w, "--dir", "parts", "-z", "-F", "999", "--interval", "400ms")
	a.Await("three parts", func() bool { return len(finishedParts(s)) >= 3 })
	if descriptors, _ := filepath.Glob("/proc/" + strconv.Itoa(a.PID()) + "/fd/*"); slices.ContainsFunc(descriptors, isListening(a.PID())) {
		t.Error("an agent with only --dir has a TCP socket")
	}
	totals := a.Stop()
	w.Stop()

	samples, withHotLine := 0, 0
	for _, part := range finishedParts(s) {
		r := s.TryBpfprof("script", "-i", part, "-G", "-F", "tid")
		if samples += strings.Count(r.Stdout, "\n"); r.Status != 0 || strings.Contains(r.Stderr, "incomplete") {
			t.Errorf("%s: %+v", part, r)
		}
		if strings.Contains(s.Bpfprof("report", "-i", part, "--stdio", "--sort", "srcline", "-g", "none"), programs.Known.Position("hot")) {
			withHotLine++
		}
	}
	if samples != totals.Samples || withHotLine < 2 {
		t.Errorf("the parts have %d samples of %+v, and %d name the hot line", samples, totals, withHotLine)
	}
	if all, _ := os.ReadDir(s.Path("parts")); len(all) != len(finishedParts(s)) {
		t.Errorf("the directory has more than finished parts: %v", all)
	}
}

// The recorder's own rounds come every 200 ms. A busy machine only makes this take longer.
func TestPartsEndBetweenRounds(t *testing.T) {
	s := sandbox(t)
	a := agenttest.Start(t, s, s.StartWorkload("known", "-wait"), "--dir", "parts", "--interval", "300ms")
	a.Await("two parts in a row of 300 ms", func() bool {
		var last time.Time
		inARow := 0
		for _, part := range finishedParts(s) {
			stamp := strings.TrimPrefix(filepath.Ext(part), ".")
			ended, _ := time.Parse("20060102150405.00", stamp[:14]+"."+stamp[14:])
			inARow++
			if (ended.Sub(last) - 300*time.Millisecond).Abs() > 30*time.Millisecond {
				inARow = 0
			}
			if inARow == 2 {
				return true
			}
			last = ended
		}
		return false
	})
}

// isListening tells whether a descriptor of a process is one of the TCP sockets that it can see.
func isListening(pid int) func(descriptor string) bool {
	v4, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/net/tcp")
	v6, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/net/tcp6")
	return func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:[")
		return isSocket && strings.Contains(string(v4)+string(v6), " "+inode+" ")
	}
}

func TestDirectoryAcrossACrash(t *testing.T) {
	s := sandbox(t)
	w := s.StartWorkload("known", "-for", "0")
	others := s.Write("parts/perf.data.2020010100000000", []byte("someone's recording"))
	crashed := agenttest.Start(t, s, w, "--dir", "parts", "-F", "999", "--interval", "1h", "--metrics", "127.0.0.1:0")
	crashed.AwaitMetric(`bpfprof_bpf_cpu_seconds_total{program="known"}`, 0.01)
	if r := s.TryBpfprof("agent", "-p", strconv.Itoa(w.PID), "--dir", "parts"); r.Status != 1 || !strings.Contains(r.Stderr, "another agent") {
		t.Errorf("a second agent in the directory: %+v", r)
	}
	crashed.Kill()

	agenttest.Start(t, s, w, "--dir", "parts").Stop()
	parts := finishedParts(s)
	if len(parts) != 2 || !strings.Contains(s.Bpfprof("report", "-i", parts[0], "--stdio", "--sort", "prog"), "known") {
		t.Fatalf("the unfinished recording is not the first of %v", parts)
	}

	a := agenttest.Start(t, s, w, "--dir", "parts", "--keep", "1s", "--interval", "200ms")
	a.Await("the removal of old parts", func() bool { return finishedParts(s)[0] > parts[1] })
	a.Stop()
	if _, err := os.Stat(others); err != nil {
		t.Error(err)
	}
}
