//go:build linux

package record

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

var perfRow = regexp.MustCompile(`(?m)^ *[\d.]+% *\t *(\d+) *\t\[[.k]\] (\S+)`)

// wantPerfAgrees checks that both perfs count as many samples as we do in all, and in each function.
func wantPerfAgrees(t *testing.T, s *testenv.Sandbox, path string) {
	t.Helper()
	r := read(t, path)
	want := map[string]int{}
	for _, sample := range r.samples {
		// Outside these, the tools may pick different aliases.
		if sample.kind == resolve.KindBPF || strings.HasPrefix(sample.symbol, "htab_") || strings.HasPrefix(sample.symbol, "main.") {
			want[sample.symbol]++
		}
	}
	if len(want) == 0 {
		t.Fatal("there is nothing to compare")
	}
	want["all"] = len(r.samples)
	args := []string{"report", "-i", path, "--stdio", "--no-children", "-g", "none", "-n", "--sort", "sym", "-t", "\t"}
	if !r.session.Header().Pipe { // perf 6.1 can crash on this flag, also with its own pipes
		args = append(args, "--no-group")
	}
	for _, perf := range []string{testenv.Perf61(t), testenv.Perf612(t)} {
		report := s.Output(perf, args...)
		got := map[string]int{}
		for _, row := range perfRow.FindAllStringSubmatch(report, -1) {
			n, _ := strconv.Atoi(row[1])
			if got["all"] += n; want[row[2]] > 0 {
				got[row[2]] += n
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-bpfprof +perf):\n%s", perf, diff)
		}
	}
}

func TestPerfCountsTheSameSamples(t *testing.T) {
	for name, flags := range map[string][]string{
		"file":       {"-g"},
		"compressed": {"-g", "-z"},
		"events":     {"-e", "{cpu-clock,faults},cs", "--call-graph", "dwarf,512", "-F", "500"},
	} {
		t.Run(name, func(t *testing.T) {
			s := bpfSandbox(t)
			s.Bpfprof(append(append([]string{"record"}, flags...), testenv.Workload(t), "known", "-for", "200ms")...)
			wantPerfAgrees(t, s, s.Path("perf.data"))
		})
	}
	t.Run("preloaded, in a pipe", func(t *testing.T) {
		s := bpfSandbox(t)
		w := s.StartWorkload("known", "-for", "0")
		stream := s.Bpfprof("record", "-g", "-o", "-", "-p", pid(w), "--", testenv.Workload(t), "spin", "-for", "200ms")
		wantPerfAgrees(t, s, s.Write("pipe.data", []byte(stream)))
	})
}

func TestPerfAnnotatesOurRecording(t *testing.T) {
	s := bpfSandbox(t)
	w := s.StartWorkload("known", "-for", "0")
	b := prepare(t, s, w).start()
	b.awaitBPFSamples(500)
	b.end(interrupt)
	var symbol string
	for _, loaded := range w.Loaded() {
		if loaded.Program == "known_tail" {
			symbol = loaded.Symbol()
		}
	}
	annotation := s.Output(testenv.Perf612(t), "annotate", "--stdio", "-s", symbol)
	if !strings.Contains(annotation, "SPIN(x, 300); // @tail") || !strings.Contains(annotation, "push") && !strings.Contains(annotation, "stp") {
		t.Errorf("want source and instructions, got:\n%s", annotation)
	}
	header := s.Output(testenv.Perf61(t), "report", "--header-only", "-I")
	host, _ := os.Hostname()
	for _, want := range []string{"hostname : " + host, "CPU 0: Core ID", symbol, "btf info of id"} {
		if !strings.Contains(header, want) {
			t.Errorf("the header lacks %q:\n%s", want, header)
		}
	}
}
