package agent

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/test/agent/agenttest"
)

func TestMetricsGiveEachProgramItsCPUTime(t *testing.T) {
	s, c := sandbox(t), startCollector(t, nil)
	w := s.StartWorkload("known", "-for", "500ms", "-wait", "-linger")
	a := agenttest.Start(t, s, w, "--metrics", "127.0.0.1:0", "--otlp", c.URL, "-F", "1000", "--interval", "200ms")
	w.Release()
	w.Await("done")
	var metrics map[string]float64
	a.Await("every sample", func() bool {
		metrics = a.Metrics()
		sent := len(samplesOf(c.received()))
		return sent > 0 && float64(sent) == metrics["bpfprof_samples_total"]
	})
	metrics = a.Metrics()
	want := map[string]float64{}
	for _, sample := range samplesOf(c.received()) {
		want[sample.attributes["bpf.program.name"]] += 0.001
	}
	for _, name := range []string{"known", "known_tail"} {
		// It is more than its samples make only where the machine drops ticks.
		if got := metrics[`bpfprof_bpf_cpu_seconds_total{program="`+name+`"}`]; got == 0 || got < want[name]-1e-6 || got > max(1.5*want[name], 0.6) {
			t.Errorf("%s used %v s, and its samples make %v", name, got, want[name])
		}
	}
	if lost, ok := metrics["bpfprof_samples_lost_total"]; !ok || lost != 0 || want["known"] < 0.1 {
		t.Errorf("known has %v s of 0.5; metrics: %v", want["known"], metrics)
	}
}

func TestMetricsStayBoundedAsProgramsComeAndGo(t *testing.T) {
	s := sandbox(t)
	a := agenttest.Start(t, s, s.StartWorkload("brief", "-n", "100000", "-life", "3ms"), "--metrics", "127.0.0.1:0", "-F", "2000", "--interval", "1s")
	a.AwaitMetric(`bpfprof_bpf_cpu_seconds_total{program="[other]"}`, 0.05)
	if n := strings.Count(a.MetricsPage(), `cpu_seconds_total{program="brief_`); n != 100 {
		t.Errorf("brief programs have %d series, want 100", n)
	}
	a.Stop()
}

func TestLabelsThatCollideAreAllKept(t *testing.T) {
	s := sandbox(t)
	a := agenttest.Start(t, s, s.StartWorkload("known", "-wait"), "--metrics", "127.0.0.1:0",
		"--label", "a_b=2", "--label", "a.b=0", "--label", "a.b=1", "--label", "version=blue")
	if page := a.MetricsPage(); !strings.Contains(page, `bpfprof_info{a_b="1;2",exported_version="blue",version="`) {
		t.Errorf("metrics:\n%s", page)
	}
}
