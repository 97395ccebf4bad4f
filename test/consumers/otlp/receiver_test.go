package otlp

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/agent/agenttest"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// A store is what lies behind the receiver. It counts a profile that comes twice once, by its id.
type store struct {
	mu       sync.Mutex
	ids      map[pprofile.ProfileID]bool
	samples  int
	bpfLines map[string]int // by "cluster program function file:line"
}

func (s *store) consume(_ context.Context, profiles pprofile.Profiles) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := profiles.Dictionary()
	for _, resource := range profiles.ResourceProfiles().All() {
		cluster, _ := resource.Resource().Attributes().Get("cluster")
		for _, p := range resource.ScopeProfiles().At(0).Profiles().All() {
			if s.ids[p.ProfileID()] {
				continue
			}
			s.ids[p.ProfileID()] = true
			for _, sample := range p.Samples().All() {
				count := sample.TimestampsUnixNano().Len()
				s.samples += count
				if line := bpfLine(d, sample); line != "" {
					s.bpfLines[cluster.AsString()+" "+line] += count
				}
			}
		}
	}
	return nil
}

func bpfLine(d pprofile.ProfilesDictionary, sample pprofile.Sample) string {
	text := func(i int32) string { return d.StringTable().At(int(i)) }
	leaf := d.LocationTable().At(int(d.StackTable().At(int(sample.StackIndex())).LocationIndices().At(0)))
	if text(d.MappingTable().At(int(leaf.MappingIndex())).FilenameStrindex()) != "[bpf]" {
		return ""
	}
	var program string
	for _, i := range sample.AttributeIndices().All() {
		if attribute := d.AttributeTable().At(int(i)); text(attribute.KeyStrindex()) == "bpf.program.name" {
			program = attribute.Value().Str()
		}
	}
	line := leaf.Lines().At(0)
	function := d.FunctionTable().At(int(line.FunctionIndex()))
	return fmt.Sprintf("%s %s %s:%d", program, text(function.NameStrindex()), path.Base(text(function.FilenameStrindex())), line.Line())
}

func (s *store) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.samples
}

func startReceiver(t *testing.T, address string, s *store) (stop func()) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	config := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": address}).Unmarshal(config))
	next, err := xconsumer.NewProfiles(s.consume)
	check(err)
	receiver, err := factory.CreateProfiles(context.Background(), receivertest.NewNopSettings(factory.Type()), config, next)
	check(err)
	check(receiver.Start(context.Background(), componenttest.NewNopHost()))
	stop = sync.OnceFunc(func() { check(receiver.Shutdown(context.Background())) })
	t.Cleanup(stop)
	return stop
}

func TestCollectorGetsEverySampleAcrossARestart(t *testing.T) {
	testenv.NeedBPF(t)
	for _, compression := range []string{"none", "gzip"} {
		t.Run(compression, func(t *testing.T) {
			s, address := testenv.New(t), agenttest.FreeAddress(t)
			s.Env = append(s.Env, "OTEL_EXPORTER_OTLP_COMPRESSION="+compression)
			stored := &store{ids: map[pprofile.ProfileID]bool{}, bpfLines: map[string]int{}}
			stop := startReceiver(t, address, stored)
			a := agenttest.Start(t, s, s.StartWorkload("known", "-for", "0"),
				"--otlp", "http://"+address, "--label", "cluster=edge", "-F", "999", "--interval", "300ms", "--metrics", "127.0.0.1:0")
			a.Await("300 samples", func() bool { return stored.count() >= 300 })
			stop()
			a.AwaitLog("will try again")
			a.AwaitMetric("bpfprof_otlp_batches_queued", 2)
			startReceiver(t, address, stored)
			a.AwaitLog("accepts profiles again")

			if totals := a.Stop(); totals.Samples != stored.count() || totals.Dropped != 0 {
				t.Errorf("the receiver passed on %d samples of %+v", stored.count(), totals)
			}
			hot := "edge known known " + programs.Known.Position("hot")
			for line, count := range stored.bpfLines {
				if count > stored.bpfLines[hot] {
					t.Errorf("%s has %d samples, and %s only %d", line, count, hot, stored.bpfLines[hot])
				}
			}
			if stored.bpfLines[hot] == 0 {
				t.Errorf("no sample is in %s: %v", hot, stored.bpfLines)
			}
		})
	}
}

func TestPrometheusParsesTheMetrics(t *testing.T) {
	testenv.NeedBPF(t)
	const awkward = "a \"b\" \\ \n é"
	s, address := testenv.New(t), agenttest.FreeAddress(t)
	startReceiver(t, address, &store{ids: map[pprofile.ProfileID]bool{}, bpfLines: map[string]int{}})
	a := agenttest.Start(t, s, s.StartWorkload("known", "-for", "0"),
		"--metrics", "127.0.0.1:0", "--otlp", "http://"+address, "--interval", "1s", "-F", "999", "--label", "1st.name="+awkward)
	a.AwaitMetric(`bpfprof_bpf_cpu_seconds_total{program="known"}`, 0.001)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(a.MetricsPage()))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bpfprof_bpf_cpu_seconds_total", "bpfprof_bpf_hook_seconds_total", "bpfprof_samples_lost_total", "bpfprof_otlp_batches_dropped_total"} {
		if families[name].GetMetric()[0].GetCounter() == nil {
			t.Errorf("%s is no counter", name)
		}
	}
	var mapBytes float64
	for _, metric := range families["bpfprof_bpf_map_memory_bytes"].GetMetric() {
		mapBytes += metric.GetGauge().GetValue()
	}
	if mapBytes == 0 {
		t.Error("the workload's maps take no memory")
	}
	if label := families["bpfprof_info"].GetMetric()[0].GetLabel()[0]; label.GetName() != "key_1st_name" || label.GetValue() != awkward {
		t.Errorf("the label is %v", label)
	}
}

// Run statistics are on only in a guest, so this page is one that the agent served there.
func TestPrometheusParsesTheRunMetrics(t *testing.T) {
	testenv.NeedAllGuests(t)
	r := testenv.Guest{Kernel: "6.12", Arch: "amd64"}.Run(t, `set -e
bpfprof agent --bpf-stats --metrics 127.0.0.1:9464 2>log &
until grep -q serving log; do kill -0 $!; sleep 0.1; done
workload known -runs 3000
until wget -qO /out/metrics http://127.0.0.1:9464/metrics && grep -q 'runs_total{program="known"} 3000' /out/metrics; do sleep 0.5; done`)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(r.File("metrics")))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bpfprof_bpf_runs_total", "bpfprof_bpf_run_seconds_total"} {
		var known float64
		for _, metric := range families[name].GetMetric() {
			if metric.GetLabel()[0].GetValue() == "known" {
				known = metric.GetCounter().GetValue()
			}
		}
		if known == 0 {
			t.Errorf("%s has no counter for known:\n%s", name, r.File("metrics"))
		}
	}
}
