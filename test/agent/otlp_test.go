package agent

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/agent/agenttest"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// sandbox is for a test that samples a BPF workload of its own.
func sandbox(t *testing.T) *testenv.Sandbox {
	t.Helper()
	testenv.NeedBPF(t)
	t.Parallel()
	return testenv.New(t)
}

// startQuick runs an agent with short intervals on the known workload.
func startQuick(t *testing.T, s *testenv.Sandbox, args ...string) *agenttest.Agent {
	t.Helper()
	return agenttest.Start(t, s, s.StartWorkload("known", "-for", "0"), append(args, "-F", "499", "--interval", "200ms", "--metrics", "127.0.0.1:0")...)
}

func wantAllDelivered(t *testing.T, totals agenttest.Totals, c *collector) {
	t.Helper()
	if got := len(samplesOf(c.received())); got != totals.Samples || got == 0 || totals.Dropped != 0 {
		t.Errorf("the collector has %d samples of %+v", got, totals)
	}
}

func TestProfilesHoldEverySampleOnce(t *testing.T) {
	s, c := sandbox(t), startCollector(t, nil)
	s.Env = append(s.Env, "OTEL_RESOURCE_ATTRIBUTES=zone=a%2Cb,cluster=overridden", "OTEL_SERVICE_NAME=edge")
	w := s.StartWorkload("known", "-for", "1s", "-wait")
	a := agenttest.Start(t, s, w, "--otlp", c.URL, "-F", "1000", "--interval", "300ms", "--label", "cluster=west,1")
	w.Release()
	totals := a.Wait() // it ends with its target
	wantAllDelivered(t, totals, c)

	profiles := c.received()
	for i, p := range profiles {
		if p.kind != "samples/count cpu/nanoseconds" || p.period != 1e6 {
			t.Errorf("profile %d is %s with period %d", i, p.kind, p.period)
		}
		// A loaded machine may leave an interval without a sample, and such a one is not sent.
		if i > 0 && (p.start < profiles[i-1].end || (p.start-profiles[0].start)%300e6 != 0) || i < len(profiles)-1 && p.end-p.start != 300e6 {
			t.Errorf("profile %d covers %d to %d, and the first starts at %d", i, p.start, p.end, profiles[0].start)
		}
		for _, sample := range p.samples {
			if sample.time < p.start || sample.time >= p.end || sample.value != 1 {
				t.Fatalf("profile %d, from %d to %d, has %+v", i, p.start, p.end, sample)
			}
		}
	}
	host, _ := os.Hostname()
	wantAttributes(t, profiles[0].resource, map[string]string{"host.name": host, "cluster": "west,1", "zone": "a,b", "service.name": "edge"})
	samples, hot := samplesOf(profiles), programs.Known.Position("hot")
	if got := hottestLine(samples); got != hot || len(profiles) < 3 {
		t.Fatalf("the hottest line of %d profiles is %q, want %s", len(profiles), got, hot)
	}
	for _, sample := range samples {
		if sample.stack[0].position != hot {
			continue
		}
		wantAttributes(t, sample.attributes, map[string]string{
			"bpf.program.name": "known", "bpf.program.type": "tc", "process.pid": strconv.Itoa(w.PID),
			"process.executable.name": "workload", "thread.name": "workload",
		})
		if !sample.calls("bpf_prog_test_run_skb") || !sample.calls("main.main") {
			t.Errorf("the stack lacks the kernel's or the user's frames: %v", sample.stack)
		}
		break
	}
	if r := c.seen()[0]; r.URL.Path != "/v1development/profiles" || r.Header.Get("Otlp-Profiles-Development-Version") != "1" {
		t.Errorf("the request is for %s with %v", r.URL, r.Header)
	}
}

func wantAttributes(t *testing.T, got, want map[string]string) {
	t.Helper()
	for key, value := range want {
		if got[key] != value {
			t.Errorf("%s is %q, want %q; all: %v", key, got[key], value, got)
		}
	}
}

func TestTerminationFlushesAnUnfinishedInterval(t *testing.T) {
	s, c := sandbox(t), startCollector(t, nil)
	a := agenttest.Start(t, s, s.StartWorkload("known", "-for", "0"), "--otlp", c.URL, "--interval", "1h", "--metrics", "127.0.0.1:0")
	a.AwaitMetric("bpfprof_samples_total", 1)
	wantAllDelivered(t, a.Stop(), c)
	if profiles := c.received(); len(profiles) != 1 || profiles[0].period != int64(1e9)/19 {
		t.Errorf("want one profile at the default rate, got %+v", profiles)
	}
}

func TestOtherEventsAreSummed(t *testing.T) {
	s, c := sandbox(t), startCollector(t, nil)
	a := agenttest.Start(t, s, s.StartWorkload("churn", "-for", "0", "-pause", "20ms"),
		"--otlp", c.URL, "-e", "page-faults", "-c", "7", "--interval", "200ms", "--metrics", "127.0.0.1:0")
	a.AwaitLog("sampling page-faults, cpu-clock;") // the metrics need a timer
	a.AwaitMetric("bpfprof_samples_total", 100)
	wantAllDelivered(t, a.Stop(), c)
	for _, p := range c.received() {
		kind := fmt.Sprint(p.kind, " ", p.period, " ", p.samples[0].value)
		if kind != "page-faults/count page-faults/count 7 7" && kind != "samples/count cpu/nanoseconds 52631578 1" {
			t.Errorf("a profile is %s", kind)
		}
	}
}

func TestCollectorThatIsDownAtFirst(t *testing.T) {
	s, c := sandbox(t), newCollector(t)
	c.Listener.Close()
	address := agenttest.FreeAddress(t)
	a := startQuick(t, s, "--otlp", "http://"+address)
	a.AwaitMetric("bpfprof_otlp_batches_queued", 3)
	var err error
	if c.Listener, err = net.Listen("tcp", address); err != nil {
		t.Fatal(err)
	}
	c.Start()
	a.AwaitLog("accepts profiles again")
	wantAllDelivered(t, a.Stop(), c)
	if n := strings.Count(a.Log(), "connection refused"); n != 1 {
		t.Errorf("the outage is told %d times:\n%s", n, a.Log())
	}
}

func TestPassingFailuresLoseNothing(t *testing.T) {
	for name, misbehave := range map[string]http.HandlerFunc{
		"slow":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"hangs up": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"throttles": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, c := sandbox(t), startCollector(t, misbehave)
			s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_TIMEOUT=2000")
			a := startQuick(t, s, "--otlp", c.URL)
			a.AwaitMetric("bpfprof_otlp_retries_total", 1)
			a.AwaitMetric("bpfprof_otlp_batches_queued", 2) // sampling goes on
			c.behave()
			a.AwaitMetric("bpfprof_otlp_batches_sent_total", 1) // an agent that stops has little patience
			wantAllDelivered(t, a.Stop(), c)
		})
	}
}

func TestRefusedBatchesAreCountedAndNotRepeated(t *testing.T) {
	s := sandbox(t)
	c := startCollector(t, http.NotFound)
	a := startQuick(t, s, "--otlp", c.URL)
	a.AwaitMetric(`bpfprof_otlp_batches_dropped_total{reason="refused"}`, 2)
	if totals := a.Stop(); totals.Sent != 0 || totals.Dropped != len(c.seen()) {
		t.Errorf("%+v after %d requests", totals, len(c.seen()))
	}
	if n := strings.Count(a.Log(), "HTTP 404 Not Found: 404 page not found; a Collector needs a profiles pipeline"); n != 1 {
		t.Errorf("the cause and cure are told %d times:\n%s", n, a.Log())
	}
}

func TestPartialSuccessIsCountedAndNotRepeated(t *testing.T) {
	s := sandbox(t)
	answer, _ := proto.Marshal(&collectorpb.ExportProfilesServiceResponse{
		PartialSuccess: &collectorpb.ExportProfilesPartialSuccess{RejectedProfiles: 1, ErrorMessage: "too\x1b[2J old"},
	})
	c := startCollector(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) })
	a := startQuick(t, s, "--otlp", c.URL)
	a.AwaitMetric("bpfprof_otlp_profiles_rejected_total", 2)
	if totals := a.Stop(); totals.Sent != len(c.seen()) || totals.Dropped != 0 {
		t.Errorf("%+v after %d requests", totals, len(c.seen()))
	}
	if log := a.Log(); strings.Count(log, "rejected 1 profiles") != 1 || strings.Contains(log, "\x1b") {
		t.Errorf("log: %q", log)
	}
}

func TestBadOptionalSettingsDoNotStopTheAgent(t *testing.T) {
	s := sandbox(t)
	c := startCollector(t, nil)
	s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_COMPRESSION=zstd", "OTEL_EXPORTER_OTLP_TIMEOUT=10s", "OTEL_RESOURCE_ATTRIBUTES=a")
	a := agenttest.Start(t, s, s.StartWorkload("known", "-for", "0"), "--otlp", c.URL, "-F", "999", "--interval", "200ms")
	a.Await("a profile", func() bool { return len(c.received()) > 0 })
	if log := a.Log(); strings.Count(log, "ignoring OTEL_") != 3 {
		t.Errorf("want three warnings:\n%s", log)
	}
}

func TestTimesAreTrueInATimeNamespace(t *testing.T) {
	s := sandbox(t)
	c := startCollector(t, nil)
	shifted := []string{testenv.Tool(t, "unshare"), "--time", "--monotonic", "86400"}
	if r := s.Run(shifted[0], append(shifted[1:], "true")...); r.Status != 0 {
		t.Skipf("no time namespaces: %s", r.Stderr)
	}
	began := uint64(time.Now().UnixNano())
	a := agenttest.StartUnder(t, s, shifted, s.StartWorkload("known", "-for", "0"), "--otlp", c.URL, "-F", "499", "--interval", "200ms")
	a.Await("twelve profiles", func() bool { return len(c.received()) >= 12 })
	a.Stop()
	ended := uint64(time.Now().UnixNano())
	samples := samplesOf(c.received())
	times := map[uint64]bool{}
	for _, sample := range samples {
		times[sample.time] = true
		if sample.time < began || sample.time > ended {
			t.Fatalf("a sample at %d, from an agent that ran from %d to %d", sample.time, began, ended)
		}
	}
	if len(times) < len(samples)*9/10 {
		t.Errorf("%d samples have only %d different times", len(samples), len(times))
	}
}
