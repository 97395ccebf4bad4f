package calltree

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func TestPathsAreSummedAndOrdered(t *testing.T) {
	rapid.Check(t, func(check *rapid.T) {
		const jit = 0xffffffffc0000000
		b := perffiletest.New()
		b.Load(1, "program", jit, 0x100)
		labelOf := func(address uint64) int32 { return int32(address % 3) }
		want := map[string]uint64{}
		for _, stack := range rapid.SliceOfN(rapid.SliceOfN(rapid.Uint64Range(jit, jit+5), 1, 4), 1, 50).Draw(check, "stacks") {
			b.Sample(stack...)
			path := []int32{0}
			for _, address := range slices.Backward(stack) {
				path = append(path, labelOf(address))
			}
			want[fmt.Sprint(path)]++
		}
		p := profileOf(t, b)
		var frameLabels, previous []int32
		for _, l := range p.Frames {
			frameLabels = append(frameLabels, labelOf(l.Addr))
		}
		got := map[string]uint64{}
		for path := range Paths(p, p.Events[0], make([]int32, len(p.Contexts)), frameLabels) {
			if slices.Compare(previous, path.Labels) >= 0 {
				check.Fatalf("%v follows %v", path.Labels, previous)
			}
			got[fmt.Sprint(path.Labels)] = path.Samples
			previous = slices.Clone(path.Labels)
		}
		if !maps.Equal(got, want) {
			check.Fatalf("got %v, want %v", got, want)
		}
	})
}

func profileOf(t *testing.T, b *perffiletest.Builder) *stacks.Profile {
	session, err := resolve.NewSession(b.Open(t), resolve.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := &stacks.Profile{}
	recording := p.Begin("test", session, resolve.Filter{})
	if err := session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error { recording.Add(s); return nil }}); err != nil {
		t.Fatal(err)
	}
	recording.Finish()
	return p
}
