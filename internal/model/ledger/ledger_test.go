package ledger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func TestProgramsMergeOnlyIdenticalCopies(t *testing.T) {
	b := perffiletest.New()
	const jit, helper = 0xffffffffc0000000, perffiletest.KernelBase
	twin := b.Load(1, "twin", jit, 0x10)
	b.Load(2, "other", jit+0x100, 0x10)
	b.Sample(jit)
	b.Sample(helper, jit+8)
	b.Sample(jit + 0x100)
	b.Sample(helper)
	for id := range uint32(2) { // one more sampled copy, and one that never ran
		b.Add(twin, perffile.BPFEvent{Type: perffile.BPFLoad, ID: 10 + id, Tag: [8]byte{1, 1, 1, 1, 1, 1, 1, 1}})
		if id == 0 {
			b.Sample(jit)
		}
	}
	var costs Ledger
	s, err := resolve.NewSession(b.Open(t), resolve.Options{})
	if err == nil {
		err = s.Run(resolve.Handler{Sample: func(sample *resolve.Sample) error { costs.Add(sample); return nil }})
	}
	if err != nil {
		t.Fatal(err)
	}
	scope := ScopeOf(s, s.Header().Events[0], &resolve.Filter{})
	for byID, want := range map[bool]string{false: "twin[1 10 11] 2+1;other[2] 1+0;", true: "twin[1] 1+1;other[2] 1+0;twin[10] 1+0;"} {
		var got strings.Builder
		for _, row := range costs.Rows(&scope, map[bool]Grouping{false: ByProgram, true: ByLoad}[byID]) {
			fmt.Fprintf(&got, "%s%v %d+%d;", row.Name, row.IDs(), row.Parts[resolve.PartSelf].Samples, row.Parts[resolve.PartHelpers].Samples)
		}
		if got.String() != want {
			t.Errorf("by id %v: %s, want %s", byID, &got, want)
		}
	}
}
