package html_test

import (
	"math"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

var pageTests = []struct {
	name      string
	inFirefox bool
	run       func(*tab, *pages)
}{
	{"flame graph", true, testFlameGraph},
	{"search", true, testSearch},
	{"history", true, testHistory},
	{"events", true, testEvents},
	{"keyboard", true, testKeyboard},
	{"selection", true, testSelection},
	{"comparison", true, testComparison},
	{"callers", false, testCallers},
	{"kept focus", false, testKeptFocus},
	{"source", false, testSource},
	{"inlined", false, testInlined},
	{"unknown", false, testUnknown},
	{"phone", false, testPhone},
	{"filtered", false, testFiltered},
	{"processes", false, testProcesses},
	{"crowd", false, testCrowd},
	{"bill", false, testBill},
	{"frame and row", false, testFrameAndRow},
	{"idle", false, testIdle},
	{"waiting", false, testWaiting},
	{"merged", false, testMerged},
	{"large", false, testLarge},
	{"comparison's flags", false, testComparisonFlags},
}

// TestPages has one browser of each kind for all pages, since they are slow to start.
func TestPages(t *testing.T) {
	p := newPages(t)
	t.Run("chromium", func(t *testing.T) { runPageTests(t, p, startChromium(t)) })
	t.Run("firefox", func(t *testing.T) { runPageTests(t, p, startFirefox(t)) })
}

func runPageTests(t *testing.T, p *pages, in browser) {
	(&tab{t, in}).check(in.resize(1400, 1100))
	for _, test := range pageTests {
		if _, isFirefox := in.(*firefox); isFirefox && !test.inFirefox {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			b := &tab{t, in}
			test.run(b, p)
			b.assert("names stay text", "!$('img, old') && document.scripts.length === 2")
		})
	}
}

func testFlameGraph(b *tab, p *pages) {
	want := p.report(b, known, "sym")
	sub := want.function(fixtures.HostileFunction)
	b.open(p.export(known))
	b.expect("h1", known)
	b.expect("#answer", "BPF takes "+percent(want.BPF.WholePercent), samples(want.Samples), programs.Known.Position("helper")) // slow in an emulator
	b.screenshot("profile")

	bpf := b.frame(fixtures.HostileFunction)
	// A sample in its prologue lacks its caller, and is drawn elsewhere.
	if math.Abs(100*bpf.Share/sub.Total.Percent-1) > 0.02 {
		b.Errorf("the frame has %v of the width, and %v%% of the samples", bpf.Share, sub.Total.Percent)
	}
	kernel := b.frame("bpf_test_run")
	user := b.frame("[=a;")
	hue := func(c [3]int) [2]bool { return [2]bool{c[0] > c[1], c[1] > c[2]} }
	if violet, orange, blue := [2]bool{true, false}, [2]bool{true, true}, [2]bool{}; hue(bpf.Color) != violet || hue(kernel.Color) != orange || hue(user.Color) != blue {
		b.Errorf("colours: BPF %v, kernel %v, user %v", bpf.Color, kernel.Color, user.Color)
	}
	b.hover(fixtures.HostileFunction)
	b.expect("#tooltip", sub.Symbol, percent(100*bpf.Share))

	b.clickAt(b.frame("bpf_test_run").point)
	if zoomed := b.frame("bpf_test_run"); zoomed.Share != 1 || !evaluate[bool](b, "$('#panel').hidden") {
		b.Errorf("after a click on a kernel frame: %+v", zoomed)
	}
	b.press(kb.Escape)
	if reset := b.frame("bpf_test_run"); reset.Share != kernel.Share {
		b.Errorf("after Escape: %+v", reset)
	}
	b.click("#invert")
	if inverted := b.frame(fixtures.HostileFunction); inverted.Depth != 1 || math.Abs(100*inverted.Share-sub.Self.Percent) > 0.001 {
		b.Errorf("inverted: %+v", inverted)
	}
	b.press("ib")
	if alone := b.frame(fixtures.HostileFunction); alone.Depth != 2 {
		b.Errorf("with BPF only: %+v", alone)
	}
}

func testSearch(b *tab, p *pages) {
	b.open(p.export(known))
	plain := b.frame("bpf_test_run").Color
	for _, absent := range []string{"[kernel]", "^</scr.pt"} {
		b.search(absent)
		b.expect("#matches", "No match")
	}
	b.click("#regex")
	b.expect("#matches", "1 row", percent(p.report(b, known, "sym").function(fixtures.HostileFunction).Total.Percent))
	b.expect("#table", fixtures.HostileFunction)
	if b.frame("bpf_test_run").Color == plain {
		b.Error("the search does not stand out")
	}
	b.search("(")
	b.expect("#matches", "Not a regular expression")
}

func testCallers(b *tab, p *pages) {
	b.open(p.export(spread))
	b.search("[vdso]")
	b.expect("#matches", "No match")
	b.search("sprea")
	if rows := b.table(""); len(rows) != 1 || rows[0]["Self"] != "25.00%" || rows[0]["Total"] != "50.00%" {
		b.Errorf("the matches are %v", rows)
	}
	b.click("#table td button")
	b.expect("#panel", "Total 50.00% · self 25.00%", "Called by", "caller_", "0.10%", "leaf")
	b.screenshot("callers")
	b.clickAt(b.find("#panel button", "Show in the flame graph"))
	if leaf := b.frame("leaf"); leaf.Share != 0.5 || b.focus() != "spread" {
		b.Errorf("beneath %s, leaf is %+v", b.focus(), leaf)
	}
	b.clickAt(b.find("#panel td button", "leaf"))
	b.expect("#panel", "Total 25.00% · self 25.00%", "spread")
}

func testKeptFocus(b *tab, p *pages) {
	b.open(p.export(known))
	for _, function := range []string{"htab_map_update_elem", "bpf_test_run"} {
		b.clickAt(b.frame(function).point)
		for _, key := range "ibib" {
			b.press(string(key))
			if focus := b.focus(); focus != function {
				b.Errorf("after %c, the focus went from %s to %s", key, function, focus)
			}
		}
		b.press(kb.Escape)
	}
	b.clickAt(b.frame("htab_map_update_elem").point)
	b.click("#invert")
	if caller := b.frame("known"); caller.Depth != 2 || caller.Share < 0.9 {
		b.Errorf("inverted, its caller is %+v", caller)
	}
}

func testHistory(b *tab, p *pages) {
	b.open(p.export(known))
	look := func() string {
		return b.focus() + evaluate[string](b, `['#answer', '#table', '#matches', '#frame'].map(s => $(s).textContent).join('\n') +
			$('#search').value + $('#invert').ariaPressed + ($('#panel').hidden || $('#panel').textContent)`)
	}
	var looks []string
	for _, step := range []func(){
		func() { b.clickAt(b.frame("bpf_test_run").point) },
		func() { b.selectStretch(0.3, 0.8) },
		func() { b.click("#answer button") },
		func() { b.search("htab") },
		func() { b.click("#invert") },
	} {
		looks = append(looks, look())
		step()
	}
	last := look()
	address := evaluate[string](b, "location.pathname + location.hash")
	for i := len(looks) - 1; i >= 0; i-- {
		b.back()
		if got := look(); got != looks[i] || got == last {
			b.Fatalf("Back did not undo step %d alone:\n%s\nand not\n%s", i, got, looks[i])
		}
	}
	b.open(address)
	if got := look(); got != last {
		b.Errorf("%s shows\n%s\nand not\n%s", address, got, last)
	}
	b.open(p.export(known) + "#event=9&time=7-3&pid=x&zoom=99999.-1&through=1e9&source=77&function=constructor&table=__proto__")
	if got := look(); got != looks[0] {
		b.Errorf("an address with nonsense shows\n%s", got)
	}
}

func testEvents(b *tab, p *pages) {
	b.open(p.export(two))
	b.expect("#answer", "30 samples of cpu-clock")
	b.choose("#event", "1")
	b.await("$('#answer').textContent.includes('10 samples of page-faults')")
	b.check(b.browser.navigate("file://" + p.export(spread)))
	b.check(b.browser.returnToLastPage())
	b.await("document.title.startsWith('two') && window.app")
	b.expect("#answer", "10 samples of page-faults")
	b.assert("the selector agrees", "$('#event').selectedOptions[0].text === 'page-faults'")
	b.click("#table td button")
	b.expect("#panel", "faulty", "does not have")
	b.back()
	b.back()
	b.await("$('#answer').textContent.includes('30 samples of cpu-clock')")
	b.assert("the selector follows Back", "$('#event').selectedOptions[0].text === 'cpu-clock'")
}

func testKeyboard(b *tab, p *pages) {
	b.open(p.export(known))
	tabTo := func(id string) {
		for range 60 {
			b.press(kb.Tab)
			if evaluate[string](b, "document.activeElement.id") == id {
				return
			}
		}
		b.Fatalf("Tab does not reach %s", id)
	}
	const outlined = "getComputedStyle($(%q)).outlineStyle === 'solid'"
	tabTo("timeline")
	b.assert("the timeline shows its focus", outlined, "#timeline")
	b.press(kb.ArrowRight)
	b.expect("#answer", "from 0 s to")
	short := b.selection()
	evaluate[bool](b, "['keydown', 'keyup'].map(type => $('#timeline').dispatchEvent(new KeyboardEvent(type, { key: 'ArrowRight', shiftKey: true })))[1]")
	b.expect("#answer", "from 0 s to")
	if longer := b.selection(); longer[1] == short[1] {
		b.Errorf("with Shift, the stretch stays %v", short)
	}
	b.press(kb.Escape)
	b.expect("#answer", "in the whole recording")

	tabTo("flame")
	b.assert("the flame graph shows its focus", outlined, "#flame-scroll")
	b.press("b" + kb.ArrowDown)
	b.expect("#frame", "known", "4,229 samples")
	b.press(kb.Enter)
	b.assert("the focus is on the hottest line", "document.activeElement.matches('#panel .target') && "+outlined, "#panel .target")
	b.press(kb.Enter)
	b.expect("#panel", "call htab_map_update_elem")
	b.press(kb.ArrowUp)
	b.assert("the arrows move between lines", "document.activeElement.matches('#panel .line:not(.target)')")
	b.screenshot("keyboard")
	b.press(kb.Escape)
	b.assert("the focus is back in the graph", "$('#panel').hidden && document.activeElement.id === 'flame'")
}

func testSource(b *tab, p *pages) {
	b.open(p.export(known))
	light := b.frame("known")
	b.clickAt(light.point)
	p.compareSource(b, known, "known")
	b.expect("#panel .target", strings.TrimPrefix(programs.Known.Position("helper"), "known.bpf.c:"))
	b.expect("#panel", fixtures.HostileLine, "↳ htab_map_update_elem", "↳ "+fixtures.HostileFunction, "tail-calls known_tail", "owned by")
	b.click("#panel .target")
	b.expect("#panel", "(85) call htab_map_update_elem", "; map counts")

	c := b.browser.(*chromium)
	b.check(c.setColorScheme("dark"))
	defer func() { b.check(c.setColorScheme("light")) }()
	if dark := b.frame("known"); dark.Color[1] >= light.Color[1] {
		b.Errorf("in the dark, %v became %v", light.Color, dark.Color)
	}
	b.screenshot("dark")
	b.click("#close-panel")
	b.assert("the source closes", "$('#panel').hidden")
}

func testInlined(b *tab, p *pages) {
	p.Write("plain.data", fixtures.Of(b, programs.Known))
	object := []string{"--bpf-object", p.Write("known.bpf.o", programs.Known.ELF())}
	b.open(p.export("plain.data", object[0], object[1]))
	b.clickAt(b.frame("known_inlined").point)
	b.expect("#frame", "inlined")
	b.expect("#panel .target", "@inlined")
	b.expect("#panel", "(inlined)")
	p.compareSource(b, "plain.data", "known", object...)
}

func testUnknown(b *tab, p *pages) {
	b.open(p.export(known))
	b.hover("[=a;")
	b.expect("#tooltip", "not found", "--symfs")
	b.open(p.export(idle))
	b.hover("[unknown]")
	b.expect("#tooltip", "--kallsyms")
	b.open(p.export(spread))
	b.hover("[stack cut]")
	b.expect("#tooltip", "0.50%", "sysctl kernel.perf_event_max_stack")
}

func testPhone(b *tab, p *pages) {
	c := b.browser.(*chromium)
	b.check(c.resize(390, 800))
	defer func() { b.check(c.resize(1400, 1100)) }()
	fits := func(name string) {
		b.assert(name+" fits the window", "[document.documentElement, ...document.querySelectorAll('.scroll, #panel-body')].every(e => e.scrollWidth <= e.clientWidth)")
		small := evaluate[[]string](b, `[...document.querySelectorAll('button, input, select, summary')]
			.filter(e => e.offsetParent && Math.min(e.offsetWidth, e.offsetHeight) < 44).map(e => e.outerHTML)`)
		if len(small) > 0 {
			b.Errorf("%s has controls too small to tap: %v", name, small)
		}
		b.screenshot(name)
	}
	b.open(p.export(known))
	fits("profile")
	b.check(c.tap(b.frame("known").point))
	b.await("$('#frame').textContent.includes('known')")
	b.expect("#frame", "%", "samples", "in its own code")
	b.assert("the figures are in view", "$('#frame').getBoundingClientRect().bottom <= innerHeight && $('#tooltip').hidden")
	fits("frame")
	b.check(c.tap(b.find("#frame button", "Source")))
	b.await("!$('#panel').hidden")
	fits("source")

	b.open(p.diff(known, rebuilt))
	for _, table := range []string{"runs", "function"} {
		b.table(table)
		b.assert("names are whole and in view", `[...document.querySelectorAll('#table td.name')]
			.every(e => e.scrollWidth <= e.clientWidth && e.clientWidth >= 120 && e.getBoundingClientRect().right <= innerWidth)`)
		fits(table)
	}
}

func testCrowd(b *tab, p *pages) {
	b.open(p.export(crowd))
	if all := b.frame("cc1 (200 processes)"); all.Share != 1 || len(b.table("processes")) != 200 {
		b.Errorf("their root is %+v, and the table has %d rows", all, len(b.table("")))
	}
	b.choose("#process", "150")
	b.hover("cc1 (150)")
	b.expect("#tooltip", "0.50% · 1 sample")
}

func testIdle(b *tab, p *pages) {
	b.open(p.export(idle))
	b.expect("#answer", "Idle 75.00%", "Kernel 25.00%")
	peak := evaluate[float64](b, "Math.max(...app.story.timeline.columns.map(column => column.reduce((a, b) => a + b)))")
	if peak < 0.9 || peak > 1.3 {
		b.Errorf("the timeline has %v of 4 CPUs busy, and not 1", peak)
	}
	b.screenshot("idle")
}

func testMerged(b *tab, p *pages) {
	want := p.report(b, rebuilt, "prog")
	b.open(p.export(rebuilt, rebuilt))
	b.expect("#answer", samples(2*want.Samples))
	if first := b.table("programs")[0]; number(first["Runs"]) != 2*want.Programs[0].Runs {
		b.Errorf("twice %v runs are %v", want.Programs[0].Runs, first)
	}
	b.click("#answer button")
	b.expect("#panel", samples(2*want.Programs[0].Total.Samples))
	b.assert("the same code is one listing", "document.querySelectorAll('#panel table').length === 1")
}
