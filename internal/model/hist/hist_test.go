package hist

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

const jit = 0xffffffffc0000000

// randomStacks records stacks of the BPF programs a to f, and returns them as letters, innermost first.
func randomStacks(seed uint64, count int) (*perffiletest.Builder, []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	b := perffiletest.New()
	for i := range byte(6) {
		b.Load(i+1, string('a'+i), jit+0x100*uint64(i), 0x100)
	}
	stacks := make([]string, count)
	for i := range stacks {
		var addrs []uint64
		for range 1 + random.IntN(4) {
			function := min(random.Uint64N(6), random.Uint64N(6))
			addrs, stacks[i] = append(addrs, jit+0x100*function+8*random.Uint64N(3)), stacks[i]+string(rune('a'+function))
		}
		if b.Sample(addrs...); i%1000 == 0 {
			b.Round()
		}
	}
	return b, stacks
}

func feed(t *testing.T, b *perffiletest.Builder, add func(*resolve.Sample)) *resolve.Session {
	t.Helper()
	s, err := resolve.NewSession(b.Open(t), resolve.Options{})
	if err == nil {
		err = s.Run(resolve.Handler{Sample: func(sample *resolve.Sample) error { add(sample); return nil }})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// flatten returns the number of samples that end at each path of a tree.
func flatten(n *calltree.Node, path string, into map[string]uint64) map[string]uint64 {
	for _, frame := range n.Frames {
		path += frame.Function.ShortName()
	}
	if n.Self.Samples > 0 {
		into[path] += n.Self.Samples
	}
	for _, child := range n.Children {
		flatten(child, path, into)
	}
	return into
}

func reversed(s string) string {
	letters := []byte(s)
	slices.Reverse(letters)
	return string(letters)
}

func TestRowsAndTreesAgreeWithCounting(t *testing.T) {
	b, stacks := randomStacks(1, 40_000) // several batches
	h := New(Options{Keys: keys.List{keys.Comm, keys.Symbol}, Reader: keys.NewReader(nil, keys.Options{}), Children: true, Stacks: true})
	feed(t, b, h.Add)
	rows := h.Rows()
	if len(rows) != 6 {
		t.Fatalf("%d rows", len(rows))
	}
	for i, callees := range h.Trees(rows, TreeOptions{Options: calltree.Options{Callees: true}}) {
		row := rows[i]
		name := row.Location.Function.ShortName()
		var self, total uint64
		wantCallers, wantCallees := map[string]uint64{}, map[string]uint64{}
		for _, stack := range stacks {
			if first := strings.Index(stack, name); first >= 0 {
				total, self = total+1, self+uint64(1-min(first, 1))
				wantCallers[stack[first:]]++
				wantCallees[reversed(stack[:strings.LastIndex(stack, name)+1])]++
			}
		}
		if row.Self.Samples != self || row.Total.Samples != total {
			t.Errorf("%s: self %d and total %d, want %d and %d", name, row.Self.Samples, row.Total.Samples, self, total)
		}
		if got := flatten(callees, "", map[string]uint64{}); !maps.Equal(got, wantCallees) {
			t.Errorf("callees of %s: %v, want %v", name, got, wantCallees)
		}
		if got := flatten(h.Tree(row, TreeOptions{}), "", map[string]uint64{}); !maps.Equal(got, wantCallers) {
			t.Errorf("callers of %s: %v, want %v", name, got, wantCallers)
		}
	}
}

func TestKnownFramesAllocateNothing(t *testing.T) {
	const samples, warm = 300_000, 100_000
	b, _ := randomStacks(2, samples)
	h := New(Options{Keys: keys.List{keys.Comm, keys.Object, keys.Symbol}, Reader: keys.NewReader(nil, keys.Options{}), Children: true, Stacks: true})
	var before, after runtime.MemStats
	feed(t, b, func(s *resolve.Sample) {
		switch h.Add(s); h.Sum().Samples {
		case warm:
			runtime.ReadMemStats(&before)
		case samples:
			runtime.ReadMemStats(&after)
		}
	})
	// What remains is for each buffer of input and each batch of stacks.
	if allocations := after.Mallocs - before.Mallocs; allocations > (samples-warm)/200 {
		t.Errorf("%d allocations for %d samples, from the file to the histogram", allocations, samples-warm)
	}
}
