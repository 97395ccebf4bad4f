package report_test

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestProgStandsApartFromTheFieldBefore(t *testing.T) {
	s := testenv.New(t)
	for field, source := range map[string]perffile.SampleType{"addr": perffile.SampleAddr, "cgroup": perffile.SampleCgroup, "weight": perffile.SampleWeight} {
		b := perffiletest.New()
		b.Event.Attr.SampleType = perffile.SampleIP | perffile.SampleTID | perffile.SampleTime | source
		b.Raw(perffile.RecordSample, 0x1000)
		s.Write("perf.data", b.Bytes(t))
		if got := strings.Fields(s.Bpfprof("script", "-F", "comm,prog,"+field)); len(got) != 3 || got[2] != "-" {
			t.Errorf("after %s: %q", field, got)
		}
	}
}

func TestBranchesStartTheirLine(t *testing.T) {
	file := testenv.Shared(t, "corpus", "quipper-branch-4.14.data")
	if got := testenv.New(t).Bpfprof("script", "-f", "-i", file, "-F", "brstack,dso"); !strings.HasPrefix(got, " 0xffffffffb4208e16 ([kernel.kallsyms])/") {
		t.Errorf("%.100q", got)
	}
}

func TestTopologyAloneSaysWhatItNeeds(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	for _, command := range []string{"script", "report"} {
		if r := s.TryBpfprof(command, "-I"); r.Stdout != s.Bpfprof(command) || !strings.Contains(r.Stderr, "--header") {
			t.Errorf("%s: %.100q, %q", command, r.Stdout, r.Stderr)
		}
	}
}
