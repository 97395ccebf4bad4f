package html_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

type weight struct {
	Samples, Period uint64
}

type reportRow struct {
	Name, Symbol         string
	Total, Self, Helpers weight
}

type reportEvent struct {
	weight
	BPF            struct{ Total weight }
	Rows, Programs []reportRow
}

func report(t *testing.T, s *testenv.Sandbox, file, sort string) reportEvent {
	t.Helper()
	var out struct{ Events []reportEvent }
	if err := json.Unmarshal([]byte(s.Bpfprof("report", "--json", "-g", "none", "-i", file, "--sort", sort)), &out); err != nil {
		t.Fatal(err)
	}
	return out.Events[0]
}

func (e reportEvent) share(w weight) float64 { return float64(w.Period) / float64(e.Period) }

func (e reportEvent) percent(w weight) string { return fmt.Sprintf("%.2f%%", 100*e.share(w)) }

func samples(n uint64) string {
	if n < 1000 {
		return fmt.Sprintf("%d samples", n)
	}
	return fmt.Sprintf("%d,%03d samples", n/1000, n%1000)
}

// TestPages has one browser for all pages, since it is slow to start.
func TestPages(t *testing.T) {
	s, b := testenv.New(t), newTab(t)
	s.Write("<old>.data", fixtures.Hostile(t, programs.Known))
	s.Write("new.data", fixtures.Hostile(t, programs.Rebuilt))
	s.Write("two.data", fixtures.TwoEvents(t))
	s.Bpfprof("export", "-i", "<old>.data", "-o", "profile.html")
	for _, test := range []struct {
		name string
		run  func(*testing.T, *testenv.Sandbox, *tab)
	}{
		{"flame graph", testFlameGraph}, {"source", testSource}, {"timeline", testTimeline},
		{"merged", testMerged}, {"events", testEvents}, {"comparison", testComparison},
	} {
		t.Run(test.name, func(t *testing.T) {
			b.TB = t
			test.run(t, s, b)
			if evaluate[bool](b, "document.querySelectorAll('img, old').length > 0 || document.scripts.length !== 2") {
				t.Error("a name became markup")
			}
		})
	}
}

func testFlameGraph(t *testing.T, s *testenv.Sandbox, b *tab) {
	want := report(t, s, "<old>.data", "sym")
	sub := want.Rows[slices.IndexFunc(want.Rows, func(r reportRow) bool { return strings.HasSuffix(r.Symbol, fixtures.HostileFunction) })]
	b.open(s.Path("profile.html"))
	b.expect("h1", "<old>.data")
	b.expect("#summary", samples(want.Samples), "BPF: "+want.percent(want.BPF.Total), programs.Known.Position("helper")) // slow in an emulator
	for _, p := range report(t, s, "<old>.data", "prog").Programs {
		b.expect("#tables", strings.Join([]string{want.percent(p.Total), want.percent(p.Self), want.percent(p.Helpers)}, "\t"), p.Name)
	}
	b.expect("#tables", "ns/run")

	bpf, kernel, user := b.frame(fixtures.HostileFunction), b.frame("bpf_test_run"), b.frame("[=a;")
	// A sample in its prologue lacks its caller, and is drawn elsewhere.
	if math.Abs(bpf.Share/want.share(sub.Total)-1) > 0.02 {
		t.Errorf("the frame has %v of the width, and %v of the samples", bpf.Share, want.share(sub.Total))
	}
	hue := func(c [3]int) [2]bool { return [2]bool{c[0] > c[1], c[1] > c[2]} }
	if violet, orange, blue := [2]bool{true, false}, [2]bool{true, true}, [2]bool{}; hue(bpf.Color) != violet || hue(kernel.Color) != orange || hue(user.Color) != blue {
		t.Errorf("colours: BPF %v, kernel %v, user %v", bpf.Color, kernel.Color, user.Color)
	}
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, bpf.X, bpf.Y))
	b.expect("#tooltip", sub.Symbol, fmt.Sprintf("%.2f%%", 100*bpf.Share))
	b.screenshot("profile")

	b.do(chromedp.MouseClickXY(kernel.X, kernel.Y))
	if zoomed := b.frame("bpf_test_run"); zoomed.Share != 1 || !evaluate[bool](b, "byId('source').hidden") {
		t.Errorf("after a click on a kernel frame: %+v", zoomed)
	}
	b.do(chromedp.KeyEvent(kb.Escape))
	if reset := b.frame("bpf_test_run"); reset.Share != kernel.Share {
		t.Errorf("after Escape: %+v", reset)
	}

	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "^</scr.pt"))
	b.expect("#matches", want.percent(sub.Total))
	if b.frame(fixtures.HostileFunction).Color != bpf.Color || b.frame("bpf_test_run").Color == kernel.Color {
		t.Error("the search does not stand out")
	}
	b.click("#invert")
	if inverted := b.frame(fixtures.HostileFunction); inverted.Depth != 1 || math.Abs(inverted.Share-want.share(sub.Self)) > 1e-6 {
		t.Errorf("inverted: %+v", inverted)
	}
	b.screenshot("searched-inverted")
	b.do(chromedp.KeyEvent("ib"))
	if alone := b.frame(fixtures.HostileFunction); alone.Depth != 2 {
		t.Errorf("with BPF only: %+v", alone)
	}
}

func testSource(t *testing.T, s *testenv.Sandbox, b *tab) {
	b.open(s.Path("profile.html"))
	frame := b.frame("known")
	b.do(chromedp.MouseClickXY(frame.X, frame.Y))
	var annotation struct {
		Listings []struct {
			Lines []struct {
				Line  int
				Total struct{ Percent float64 }
			}
		}
	}
	if err := json.Unmarshal([]byte(s.Bpfprof("annotate", "--json", "-i", "<old>.data", "known")), &annotation); err != nil {
		t.Fatal(err)
	}
	for _, line := range annotation.Listings[0].Lines[:4] {
		row := evaluate[string](b, fmt.Sprintf("[...document.querySelectorAll('#source .line')].find(row => row.cells[2].innerText === '%d').cells[0].innerText", line.Line))
		if want := fmt.Sprintf("%.2f%%", line.Total.Percent); row != want {
			t.Errorf("line %d has %s, and %s in annotate", line.Line, row, want)
		}
	}
	b.expect("#source .target", fmt.Sprint(programs.Known.Line("helper")))
	b.expect("#source", fixtures.HostileLine, "↳ htab_map_update_elem", "↳ "+fixtures.HostileFunction)
	b.click("#source .target")
	b.expect("#source", "(85) call htab_map_update_elem", "movabs ", "; map counts")
	b.setDark()
	if dark := b.frame("known"); dark.Color[1] >= frame.Color[1] {
		t.Errorf("in the dark, %v became %v", frame.Color, dark.Color)
	}
	b.screenshot("source-dark")
	b.do(chromedp.EmulateViewport(400, 800))
	if evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth") {
		t.Error("the page is wider than a narrow window")
	}
	b.screenshot("source-narrow")
	b.click("#close-source")
	if !evaluate[bool](b, "byId('source').hidden") {
		t.Error("the source stays open")
	}
}

func testTimeline(t *testing.T, s *testenv.Sandbox, b *tab) {
	b.open(s.Path("profile.html"))
	whole := b.text("#summary")
	// Select from the start to a little before "known" was loaded.
	at := evaluate[[3]float64](b, `{
		const { canvas, left, lanes, duration } = app.timeline, bounds = canvas.getBoundingClientRect();
		const loaded = lanes.find(lane => lane.name === 'known').lives[0][0] / duration;
		return [bounds.left + left, bounds.left + left + (bounds.width - left) * (loaded - 0.02), bounds.top + 20];
	}`)
	b.do(chromedp.DragAndDropXY(at[0], at[2], at[1], at[2]))
	b.expect("#summary", "BPF: 0.00%")
	b.screenshot("selection")
	b.click("#clear-range")
	if again := b.text("#summary"); again != whole {
		t.Errorf("after selecting all: %s", again)
	}
}

func testMerged(t *testing.T, s *testenv.Sandbox, b *tab) {
	s.Bpfprof("export", "-i", "new.data", "-i", "new.data", "-o", "merged.html")
	want := report(t, s, "new.data", "prog")
	b.open(s.Path("merged.html"))
	b.expect("#summary", samples(2*want.Samples))
	b.click("#summary button")
	b.expect("#source", samples(2*want.Programs[0].Total.Samples))
}

func testEvents(_ *testing.T, s *testenv.Sandbox, b *tab) {
	s.Bpfprof("export", "-i", "two.data", "-o", "two.html")
	b.open(s.Path("two.html"))
	b.expect("#summary", "30 samples of cpu-clock")
	b.do(chromedp.SendKeys(chromedp.CSS("#event"), "p"))
	b.await("app.view.event === 'page-faults'")
	b.expect("#summary", "10 samples of page-faults")
	b.click("#tables td button")
	b.expect("#source", "faulty", "does not have")
}

func testComparison(t *testing.T, s *testenv.Sandbox, b *tab) {
	s.Bpfprof("diff", "<old>.data", "new.data", "--by", "line", "-d", "[bpf]", "--percentage", "relative", "--html", "diff.html")
	b.open(s.Path("diff.html"))
	doubled := programs.Rebuilt.Position("warm")
	b.expect("#summary", "Grew most: "+doubled)
	b.expect("#tables tbody tr", "grew", doubled, "SPIN(x, 800)")
	b.expect("#tables", "Nanoseconds a run")
	grown, same := b.frame(doubled), b.frame("known")
	if grown.Color[0] < grown.Color[2]+50 || same.Color[0] > same.Color[2] {
		t.Errorf("the doubled line is %v, and its function %v", grown.Color, same.Color)
	}
	b.screenshot("comparison")
	b.click("#widths button")
	if before := b.frame(doubled); before.Share > 0.8*grown.Share || before.Color != grown.Color {
		t.Errorf("with the old widths, %+v became %+v", grown, before)
	}
	b.do(chromedp.MouseClickXY(b.frame(doubled).X, grown.Y))
	b.expect("#source", "SPIN(x, 400)", "SPIN(x, 800)", fixtures.HostileLine)
}
