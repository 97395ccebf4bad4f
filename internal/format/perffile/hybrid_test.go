package perffile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

func TestJoinCores(t *testing.T) {
	for _, test := range []struct {
		events    string
		groupSize int
		want      string
		samplesOf []int // the joined event of each
	}{
		{"cpu_atom/cycles/P cpu_core/cycles/P", 0, "cycles:P", []int{0, 0}},
		{"cpu_core/cycles:ppp/ dummy cpu_atom/cycles:ppp/", 0, "cycles:ppp dummy", []int{0, 1, 0}},
		{"armv8_a/cycles/ armv8_b/cycles/ armv9_c/cycles/", 0, "cycles", []int{0, 0, 0}},
		{"cpu_atom/cycles/ cpu_core/cycles/ cpu_atom/cycles/ cpu_core/cycles/", 0, "cycles cycles", []int{0, 0, 1, 1}},
		{"cs cpu_atom/cycles/ cs cpu_core/cycles/", 2, "cs cycles", []int{0, 1, 0, 1}},
		{"cpu_atom/cycles/ cpu_core/instructions/", 0, "cpu_atom/cycles/ cpu_core/instructions/", []int{0, 1}},
		{"cycles cycles uncore_0/cycles/ uncore_1/cycles/", 0, "cycles cycles uncore_0/cycles/ uncore_1/cycles/", []int{0, 1, 2, 3}},
	} {
		b := perffiletest.New()
		for i, e := range b.Events(strings.Fields(test.events)...) {
			if test.groupSize > 0 && i%test.groupSize == 0 {
				e.GroupSize = test.groupSize
			}
			b.Event = e
			b.Sample(0x1000)
		}
		r := b.Open(t)
		r.JoinCores()
		var names []string
		for _, e := range r.Header().Events {
			names = append(names, e.Name)
		}
		var samplesOf []int
		for rec := r.Next(); rec != nil; rec = r.Next() {
			if rec.Type == perffile.RecordSample {
				samplesOf = append(samplesOf, rec.Event.Index)
			}
		}
		if got := strings.Join(names, " "); got != test.want || !slices.Equal(samplesOf, test.samplesOf) {
			t.Errorf("%s: got %s with samples of %v, want %s with %v", test.events, got, samplesOf, test.want, test.samplesOf)
		}
	}
}

func TestJoinCoresKeepsOtherLayoutsApart(t *testing.T) {
	b := perffiletest.New()
	b.Events("cpu_atom/cycles/", "cpu_core/cycles/")[1].Attr.SampleType |= perffile.SampleAddr
	r := b.Open(t)
	if r.JoinCores(); len(r.Header().Events) != 2 {
		t.Errorf("got %+v", r.Header().Events)
	}
}
