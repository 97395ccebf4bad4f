package html_test

import (
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func (b *tab) expectOpenTable(id string) {
	b.Helper()
	if open := evaluate[string](b, "$('#tabs [aria-pressed=true]').id"); open != "tab-"+id {
		b.Errorf("the open table is %s, and not %s", open, id)
	}
}

// testComparison compares the recordings backwards, so that the change is a fix.
func testComparison(b *tab, p *pages) {
	text := p.Bpfprof("diff", rebuilt, known)
	b.open(p.diff(rebuilt, known))
	b.screenshot("fix")
	b.expectOpenTable("runs")
	program := b.table("")[0]
	b.expect("#answer", "known is faster: "+program["Old"]+" → "+program["New"], "Shrank most", programs.Known.Position("helper"))
	for _, r := range b.table("")[:4] {
		if figures := fmt.Sprintf("%.1f  %.1f", number(r["Old"]), number(r["New"])); !strings.Contains(strings.Join(strings.Fields(text), "  "), figures) {
			b.Errorf("the text lacks %v:\n%s", r, text)
		}
	}
	b.click("#answer button")
	b.expect("#panel", "nanoseconds a run", "SPIN(x, 400)", "SPIN(x, 800)", fixtures.HostileLine)
	b.click("#close-panel")

	halved := programs.Known.Position("warm")
	shrunk := b.frame(halved)
	if same := b.frame("known"); shrunk.Color[2] < shrunk.Color[0]+50 || same.Color[2] > same.Color[0]+20 {
		b.Errorf("the halved line is %v, and its function %v", shrunk.Color, same.Color)
	}
	b.click("#old-widths")
	if before := b.frame(halved); before.Share < 1.25*shrunk.Share || before.Color != shrunk.Color {
		b.Errorf("with the old widths, %+v became %+v", shrunk, before)
	}

	// One is outside the graph of BPF, and no frame has the other's name.
	for _, function := range []string{"finish_task_switch", "known/" + fixtures.HostileFunction} {
		b.search(function)
		b.expect("#matches", "row")
		if rows := b.table(""); len(rows) == 0 || number(rows[0]["Old"]) == 0 || number(rows[0]["New"]) == 0 {
			b.Errorf("a search for %s finds %v", function, rows)
		}
	}
}

func testComparisonFlags(b *tab, p *pages) {
	for _, flags := range [][]string{
		{"--by", "object", "--percent-limit", "1"},
		{"--by", "command"},
		{"--by", "line", "-d", "[bpf]", "--percentage", "relative"},
	} {
		args := append([]string{known, rebuilt}, flags...)
		var want struct {
			Rows []struct{ Old, New share }
		}
		p.decode(b, &want, append([]string{"diff", "--json"}, args...)...)
		b.open(p.diff(args...))
		b.expectOpenTable(flags[1])
		rows := b.table("")
		if len(rows) != len(want.Rows) {
			b.Fatalf("with %v, diff has %v, and the page %v", flags, want.Rows, rows)
		}
		for i, r := range want.Rows {
			b.expectRow(rows[i:i+1], rows[i]["name"], figures{"Old": r.Old.Percent, "New": r.New.Percent})
		}
	}
	b.expect("#answer", "Grew most\n"+programs.Rebuilt.Position("warm"), "--dsos [bpf]", "that pass the filters")

	b.open(p.diff(known, rebuilt, "--by", "object", "--percent-limit", "1"))
	b.expect("main", "--percent-limit 1", "under 1% and within noise")
	b.open(p.diff(known, rebuilt, "--same-work", "--by", "function"))
	b.expect("#answer", "In all", "Amounts are of one job")
	b.expect("#table tbody", " s\t", " ms\t")
	b.screenshot("same-work")
}
