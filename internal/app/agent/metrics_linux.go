package agent

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A metricsServer answers in Prometheus's text format. Its client library is
// left out because it would slow the start of every command.
type metricsServer struct {
	listener net.Listener
	server   http.Server
	costs    costs
	maps     mapGauge
}

func listenForMetrics(address string) (*metricsServer, error) {
	if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
		return nil, fmt.Errorf("--metrics needs HOST:PORT, as in 127.0.0.1:9464, not %q", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	return &metricsServer{listener: listener}, nil
}

func (m *metricsServer) serve(a *agent) {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/metrics", http.StatusFound))
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = io.WriteString(w, a.metricsPage()) // a scraper that hung up tries again
	})
	m.server = http.Server{
		Handler: mux, MaxHeaderBytes: 16 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	go func() { _ = m.server.Serve(m.listener) }() // it ends only at close
}

func (m *metricsServer) close() {
	m.server.Close()
	m.listener.Close()
}

func (a *agent) metricsPage() string {
	var p page
	p.family("bpfprof_info", "gauge", "The agent's version and labels.")
	p.series(1, infoLabels(a.Version, a.Labels))

	a.writeBills(&p)
	a.writeMaps(&p)
	recorded := a.recorder.Stats()
	p.counter("bpfprof_samples_total", "Samples taken.", recorded.Samples)
	p.counter("bpfprof_samples_lost_total", "Samples that came faster than they could be read.", recorded.LostSamples)
	p.counter("bpfprof_bpf_programs_read_total", "BPF programs whose code was read, those loaded before the start included.", recorded.Programs)
	p.counter("bpfprof_bpf_programs_missed_total", "BPF programs that were unloaded before their code could be read.", recorded.MissedPrograms)
	if a.exporter == nil {
		return p.String()
	}
	sent := a.exporter.Stats()
	p.counter("bpfprof_otlp_batches_sent_total", "Batches of profiles that the collector accepted.", sent.Sent)
	p.family("bpfprof_otlp_batches_dropped_total", "counter", "Batches of profiles that will never be delivered.")
	p.series(float64(sent.Overflowed), map[string]string{"reason": "queue_full"})
	p.series(float64(sent.Refused), map[string]string{"reason": "refused"})
	p.counter("bpfprof_otlp_profiles_rejected_total", "Profiles that the collector left out of batches that it accepted.", sent.RejectedProfiles)
	p.counter("bpfprof_otlp_retries_total", "Requests that failed for a passing reason.", sent.Retries)
	p.family("bpfprof_otlp_batches_queued", "gauge", "Batches of profiles that wait to be delivered.")
	p.series(float64(sent.Queued), nil)
	return p.String()
}

// writeBills leaves out a program's series while it is zero.
func (a *agent) writeBills(p *page) {
	bills := a.metrics.costs.snapshot()
	names := slices.Sorted(maps.Keys(bills))
	write := func(metric, help string, value func(bill) float64) {
		p.family(metric, "counter", help)
		for _, name := range names {
			if v := value(bills[name]); v != 0 || name == otherNames {
				p.series(v, map[string]string{"program": name})
			}
		}
	}
	write("bpfprof_bpf_cpu_seconds_total", "Sampled CPU time of BPF programs and of the helpers that they call, by program name.",
		func(b bill) float64 { return b.inside.Seconds() })
	write("bpfprof_bpf_hook_seconds_total", "Sampled CPU time that the kernel spends getting to BPF programs and back, by program name.",
		func(b bill) float64 { return b.hook.Seconds() })
	if !a.Recorder.BPFStats {
		return
	}
	write("bpfprof_bpf_runs_total", "Runs of BPF programs, as the kernel counts them, by program name.",
		func(b bill) float64 { return float64(b.runs.Runs) })
	write("bpfprof_bpf_run_seconds_total", "Time of those runs, with their helpers and tail calls, by program name.",
		func(b bill) float64 { return b.runs.RunTime.Seconds() })
}

func (a *agent) writeMaps(p *page) {
	if a.Recorder.NoBPF {
		return
	}
	p.family("bpfprof_bpf_map_memory_bytes", "gauge", "Memory that the kernel charges for BPF maps, by map name and type.")
	for _, m := range a.metrics.maps.read() {
		p.series(float64(m.bytes), map[string]string{"map": m.name, "type": m.mapType})
	}
}

// A page is metrics as text.
type page struct {
	strings.Builder
	name string // of the family being written
}

func (p *page) family(name, kind, help string) {
	p.name = name
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

func (p *page) counter(name, help string, value uint64) {
	p.family(name, "counter", help)
	p.series(float64(value), nil)
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (p *page) series(value float64, labels map[string]string) {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+`="`+labelEscapes.Replace(strings.ToValidUTF8(labels[name], "\uFFFD"))+`"`)
	}
	p.WriteString(p.name)
	if len(pairs) > 0 {
		p.WriteString("{" + strings.Join(pairs, ",") + "}")
	}
	p.WriteString(" " + strconv.FormatFloat(value, 'f', -1, 64) + "\n")
}
