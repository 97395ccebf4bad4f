package report_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

type weight struct {
	Samples uint64
	Percent float64
}

type report struct {
	Events []struct {
		Name    string
		Samples uint64
		Rows    []struct {
			Self, Total  weight
			Comm, Symbol string
		}
		Programs []struct {
			Name, Type           string
			IDs                  []uint32
			Total, Self, Helpers weight
		}
	}
	Incomplete bool
	Notes      []string
}

func decodeReport(t *testing.T, text string) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatalf("%v in %.300s", err, text)
	}
	return r
}

// corpus runs check on each public recording, with its number of sample records.
func corpus(t *testing.T, check func(t *testing.T, s *testenv.Sandbox, path string, samples int, notes string)) {
	dir := testenv.Shared(t, "corpus")
	for _, line := range lines(string(readFile(t, dir, "manifest.tsv")))[1:] {
		fields := strings.Split(line, "\t")
		samples, err := strconv.Atoi(fields[1])
		if err != nil {
			t.Fatal(err)
		}
		t.Run(fields[0], func(t *testing.T) {
			t.Parallel()
			check(t, testenv.New(t), filepath.Join(dir, fields[0]), samples, fields[len(fields)-1])
		})
	}
}

func TestCorpusIsRead(t *testing.T) {
	corpus(t, func(t *testing.T, s *testenv.Sandbox, path string, samples int, notes string) {
		stats := s.Bpfprof("report", "--stats", "-f", "-i", path)
		if samples > 0 && !regexp.MustCompile(`SAMPLE events: +`+strconv.Itoa(samples)+`  \(`).MatchString(stats) {
			t.Errorf("want %d samples:\n%s", samples, stats)
		}
		var reported int
		for _, e := range decodeReport(t, s.Bpfprof("report", "--json", "-g", "-f", "-i", path)).Events {
			for _, row := range e.Rows {
				reported += int(row.Self.Samples)
			}
		}
		printed := strings.Count(s.Bpfprof("script", "-F", "event", "-f", "-i", path), "\n")
		// A sample that reads several counters is a sample of each.
		if printed != reported || printed != samples && !strings.Contains(notes, "SAMPLE_READ") {
			t.Errorf("report has %d samples and script %d, want %d", reported, printed, samples)
		}
		if text := s.TryBpfprof("report", "--header", "-I", "-f", "-i", path); text.Status != 0 || strings.Contains(text.Stderr, "damaged") ||
			strings.Contains(notes, "AUXTRACE") != strings.Contains(text.Stderr, "Intel PT") {
			t.Errorf("status %d: %s", text.Status, text.Stderr)
		}
	})
}

// Names are left out: these files' binaries are not here, and perf takes this machine's instead.
func TestCorpusHasPerfsSamplesAndStacks(t *testing.T) {
	perf := testenv.Perf612(t)
	corpus(t, func(t *testing.T, s *testenv.Sandbox, path string, samples int, notes string) {
		args := []string{"script", "-f", "-i", path, "-F", "tid,period,event,ip", "--no-inline"}
		if strings.Contains(notes, "DWARF") { // without the binaries, perf drops even the sampled frame
			args = append(args, "-G")
		}
		got := lines(s.Bpfprof(args...))
		if strings.Contains(notes, "script fails too") || strings.Contains(notes, "AUXTRACE") || samples == 0 {
			if len(got) < samples {
				t.Errorf("%d lines for %d samples", len(got), samples)
			}
			return
		}
		want := lines(s.Run(perf, args...).Stdout)
		if strings.Contains(notes, "LBR call stacks") {
			// Its kernel samples have no branches, and perf reads a frame from past their end.
			inKernel := regexp.MustCompile(`\tffff(.+\n)+`)
			got, want = lines(inKernel.ReplaceAllString(strings.Join(got, "\n"), "")), lines(inKernel.ReplaceAllString(strings.Join(want, "\n"), ""))
		}
		if !slices.Equal(got, want) {
			at := 0
			for at < min(len(got), len(want))-1 && got[at] == want[at] {
				at++
			}
			t.Errorf("%d lines, and perf has %d; line %d is\n%q, and perf's\n%q", len(got), len(want), at+1, got[at], want[at])
		}
	})
}

func TestProgramsWithoutNamesAreToldApartByID(t *testing.T) {
	header := testenv.New(t).Bpfprof("report", "--header-only", "-f", "-i", testenv.Shared(t, "corpus", "lpd-sleep.compressed.data"))
	ids := regexp.MustCompile(`bpf_prog_info \d+:`).FindAllString(header, -1)
	if len(slices.Compact(ids)) != 14 {
		t.Errorf("want 14 programs:\n%s", header)
	}
}
