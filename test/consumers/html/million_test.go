package html_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// openLarge opens the page of a recording with 4,000 functions, and a third as
// many distinct stacks as samples, 10 to 30 deep.
func openLarge(t testing.TB, count int) *tab {
	const functions, base = 4000, 0xffffffffc0000000
	rec := perffiletest.New()
	for i := range uint64(functions) {
		rec.Add(perffile.Ksymbol{Addr: base + i<<8, Len: 1 << 8, Name: fmt.Sprint("fn_", i)})
	}
	picks, source := rand.New(rand.NewPCG(1, 2)), rand.NewPCG(0, 0)
	for i := range count {
		source.Seed(picks.Uint64N(uint64(count/3)), 0)
		stack, function := make([]uint64, 10+source.Uint64()%21), uint64(0)
		for depth := range stack {
			stack[len(stack)-1-depth] = base + function<<8 + 1
			function = (function*31 + source.Uint64()%4 + 1) % functions
		}
		if rec.Sample(stack...); i%10_000 == 0 {
			rec.Round()
		}
	}
	s := testenv.New(t)
	s.Write("perf.data", rec.Bytes(t))
	s.Bpfprof("export", "-o", "large.html")
	b := newTab(t)
	b.open(s.Path("large.html"))
	return b
}

func TestOnlyWhatIsVisibleIsBuilt(t *testing.T) {
	b := openLarge(t, 100_000)
	b.expect("#summary", "100,000 samples")
	const countNodes = "(function count(node) { return (node.children ?? []).reduce((sum, child) => sum + count(child), 1); })(app.flame.tree.root)"
	if built, frames := evaluate[int](b, countNodes), evaluate[int](b, "app.profile.labels.length"); built > frames/20 {
		t.Errorf("the page built %d nodes for %d frames", built, frames)
	}
}

// BenchmarkMillionSamples reports how long the page takes to answer.
func BenchmarkMillionSamples(b *testing.B) {
	page := openLarge(b, 1_000_000)
	load := evaluate[float64](page, "performance.now()")
	actions := [][2]string{
		{"zoom", "app.flame.zoom(app.flame.rows[4][0].node)"},
		{"reset", "byId('reset').click()"},
		{"search", "byId('search').value += '1'; byId('search').oninput()"},
		{"invert", "byId('invert').click()"},
		{"revert", "byId('invert').click()"},
		{"select", "app.timeline.select(30, 200)"},
	}
	sums := map[string]float64{}
	for b.Loop() {
		for _, action := range actions {
			sums[action[0]] += evaluate[float64](page, "{ const start = performance.now(); "+action[1]+"; return performance.now() - start; }")
		}
	}
	b.ReportMetric(load, "ms/load")
	for name, sum := range sums {
		b.ReportMetric(sum/float64(b.N), "ms/"+name)
	}
}
