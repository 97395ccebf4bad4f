package html_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// largePage returns the page of a recording with 4,000 functions in four processes,
// and a third as many distinct stacks as samples, 10 to 30 deep.
func largePage(t testing.TB, count int) string {
	rec := perffiletest.New()
	var names []string
	for i := range 4000 {
		names = append(names, fmt.Sprint("fn_", i))
	}
	addrs := addFunctions(rec, names...)
	picks := rand.New(rand.NewPCG(1, 2))
	source := rand.NewPCG(0, 0)
	for i := range count {
		source.Seed(picks.Uint64N(uint64(count/3)), 0)
		rec.PID = 100 + int32(source.Uint64()%4)
		stack := make([]uint64, 10+source.Uint64()%21)
		function := uint64(0)
		for depth := range stack {
			stack[len(stack)-1-depth] = addrs[function]
			function = (function*31 + source.Uint64()%4 + 1) % uint64(len(addrs))
		}
		rec.Sample(stack...)
		if i%10_000 == 0 {
			rec.Round()
		}
	}
	s := testenv.New(t)
	s.Write("perf.data", rec.Bytes(t))
	s.Bpfprof("export", "-o", "large.html")
	return s.Path("large.html")
}

func testLarge(b *tab, _ *pages) {
	b.open(largePage(b, 100_000))
	b.expect("#answer", "100,000 samples")
	const countNodes = "(function count(node) { return (node.children ?? []).reduce((sum, child) => sum + count(child), 1); })(app.flame.tree.root)"
	if built, frames := evaluate[int](b, countNodes), evaluate[int](b, "app.story.stacks.labels.length"); built > frames/20 {
		b.Errorf("the page built %d nodes for %d frames", built, frames)
	}
}

// BenchmarkMillionSamples reports how long the page takes to open, and to redraw after a change of its address.
func BenchmarkMillionSamples(b *testing.B) {
	path := largePage(b, 1_000_000)
	page := &tab{b, startChromium(b)}
	page.check(page.browser.resize(1400, 1100))
	steps := [][2]string{
		{"zoom", "'zoom=' + app.flame.rows.slice(1, 4).map(row => row[0].node.label).join('.')"},
		{"unzoom", "''"},
		{"select", "'time=30-200'"},
		{"process", "'pid=101'"},
		{"clear", "''"},
		{"search", "'search=fn_12'"},
		{"invert", "'invert=1'"},
	}
	sums := map[string]float64{}
	for b.Loop() {
		page.open(path)
		sums["open"] += evaluate[float64](page, "performance.getEntriesByName('shown')[0].startTime")
		for _, step := range steps {
			sums[step[0]] += evaluate[float64](page, `{
				history.pushState(null, '', '#' + %s);
				const start = performance.now();
				dispatchEvent(new Event('statechange'));
				app.flame.canvas.getContext('2d').getImageData(0, 0, 1, 1); // waits for the drawing
				return performance.now() - start;
			}`, step[1])
		}
	}
	for name, sum := range sums {
		b.ReportMetric(sum/float64(b.N), "ms/"+name)
	}
}
