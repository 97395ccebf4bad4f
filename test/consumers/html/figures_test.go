package html_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
)

type share struct {
	Samples float64
	Percent float64
}

// reportRow has the fields of any row of report --json.
type reportRow struct {
	Name, Symbol, Source, Map, Owner string
	PID, TID                         int
	Total, Self, Helpers, Hook, Load share
	Programs, Process                share
	Runs                             float64
	RunTime                          float64  `json:"run_time_ns"`
	WholePercent                     *float64 `json:"whole_percent"`
	TimedPercent                     float64  `json:"timed_percent"`
	BPFPercent                       float64  `json:"bpf_percent"`
	LockPercent                      float64  `json:"lock_percent"`
	OwnerPID                         int      `json:"owner_pid"`
	MapID                            int      `json:"map_id"`
}

type reportEvent struct {
	Samples float64
	BPF     struct {
		WholePercent float64 `json:"whole_percent"`
	}
	Rows, Programs []reportRow
}

func (p *pages) decode(b *tab, into any, args ...string) {
	b.Helper()
	b.check(json.Unmarshal([]byte(p.Bpfprof(args...)), into))
}

func (p *pages) report(b *tab, file, sort string, flags ...string) reportEvent {
	b.Helper()
	var out struct{ Events []reportEvent }
	p.decode(b, &out, append([]string{"report", "--json", "-g", "none", "-i", file, "--sort", sort}, flags...)...)
	return out.Events[0]
}

func (e reportEvent) function(name string) reportRow {
	return e.Rows[slices.IndexFunc(e.Rows, func(r reportRow) bool { return strings.HasSuffix(r.Symbol, name) })]
}

func percent(p float64) string { return fmt.Sprintf("%.2f%%", p) }

func samples(n float64) string { return unit.Counted(uint64(n), "sample") }

// number reads the figure in a cell. An empty cell is 0.
func number(cell string) float64 {
	n, _ := strconv.ParseFloat(strings.NewReplacer(",", "", "%", "", " ns", "", "<0.01", "0.004").Replace(cell), 64)
	return n
}

type figures map[string]float64

// expectRow looks for a row whose first cell has a name, and whose other cells have these figures as far as they show them.
func (b *tab) expectRow(rows []row, name string, want figures) {
	b.Helper()
	named := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r["name"] != name && !strings.HasPrefix(r["name"], name+" (") })
	agrees := func(r row) bool {
		for title, figure := range want {
			tolerance := 0.0051
			if title == "Runs" || title == "ns/run" { // a stretch cuts runs between two readings
				tolerance = 1 + figure/500
			}
			if math.Abs(number(r[title])-figure) > tolerance {
				return false
			}
		}
		return true
	}
	if !slices.ContainsFunc(named, agrees) {
		b.Errorf("with %v, report has %s at %v, and the page %v", b.selection(), name, want, named)
	}
}

// comparePrograms checks the table of programs against report, with the page's selection and further flags.
func (p *pages) comparePrograms(b *tab, file string, flags ...string) {
	b.Helper()
	flags = append(b.selection(), flags...)
	want := p.report(b, file, "prog", flags...)
	b.expect("#answer .base", "all "+samples(want.Samples))
	rows := b.table("programs")
	inOneProcess := slices.Contains(flags, "--pid") || slices.Contains(flags, "--tid")
	if len(rows) != len(want.Programs) && !inOneProcess {
		b.Errorf("with %v, report has %+v, and the page %v", flags, want.Programs, rows)
	}
	for _, program := range want.Programs {
		cells := figures{
			"Self": program.Self.Percent, "Helpers": program.Helpers.Percent, "Hook": program.Hook.Percent, "Load": program.Load.Percent,
			"Samples": program.Total.Samples + program.Hook.Samples, "Runs": 0,
		}
		switch {
		case inOneProcess && cells["Samples"] == 0: // report lists it for its runs, which are the whole machine's
			continue
		case inOneProcess:
		case program.Runs > 0:
			cells["Runs"] = program.Runs
			cells["ns/run"] = program.RunTime / program.Runs
			fallthrough
		case program.WholePercent != nil:
			cells["Total"] = *program.WholePercent
		}
		if program.Source == "timed" && !inOneProcess {
			cells["Timed"] = program.TimedPercent
		}
		b.expectRow(rows, program.Name, cells)
	}
}

func (p *pages) compareFunctions(b *tab, file string, flags ...string) {
	b.Helper()
	want := p.report(b, file, "sym", append(b.selection(), flags...)...)
	rows := b.table("functions")
	compared := 0
	for _, f := range want.Rows {
		// The page joins an object's unnamed code, and has BPF functions by their names in the source.
		if !strings.HasPrefix(f.Symbol, "0x") && !strings.HasPrefix(f.Symbol, "bpf_prog_") {
			b.expectRow(rows, f.Symbol, figures{"Self": f.Self.Percent, "Total": f.Total.Percent, "Samples": f.Self.Samples})
			compared++
		}
	}
	if compared == 0 {
		b.Error("report has no function to compare")
	}
}

func (p *pages) compareMaps(b *tab, file string) {
	b.Helper()
	want := p.report(b, file, "map", b.selection()...).Rows
	rows := b.table("maps")
	if len(rows) != len(want) || len(rows) == 0 {
		b.Errorf("report has the maps %+v, and the page %v", want, rows)
	}
	for _, m := range want {
		b.expectRow(rows, m.Map, figures{"Total": m.Self.Percent, "Samples": m.Self.Samples, "Locks": m.LockPercent})
	}
}

func (p *pages) compareOwners(b *tab, file string) {
	b.Helper()
	want := p.report(b, file, "owner", b.selection()...).Rows
	rows := b.table("owners")
	if len(want) == 0 {
		b.Error("report has no owner to compare")
	}
	for _, o := range want {
		name := o.Owner
		if o.OwnerPID != 0 {
			name = fmt.Sprintf("%s(%d)", o.Owner, o.OwnerPID)
		}
		b.expectRow(rows, name, figures{"Total": *o.WholePercent, "Programs": o.Programs.Percent, "Hook": o.Hook.Percent, "Process": o.Process.Percent})
	}
}

// compareSource checks the source that is open against annotate.
func (p *pages) compareSource(b *tab, file, program string, flags ...string) {
	b.Helper()
	var want struct {
		Listings []struct {
			Total share
			Lines []struct {
				Line        int
				Total, Self share
			}
		}
	}
	p.decode(b, &want, slices.Concat([]string{"annotate", "--json", "-i", file, program}, b.selection(), flags)...)
	b.expect("#panel .base", samples(want.Listings[0].Total.Samples))
	rows := evaluate[[]row](b, `[...document.querySelectorAll('#panel .line')]
		.map(({ cells }) => ({ Total: cells[0].textContent, Self: cells[1].textContent, name: cells[2].textContent }))`)
	for _, line := range want.Listings[0].Lines {
		b.expectRow(rows, strconv.Itoa(line.Line), figures{"Total": line.Total.Percent, "Self": line.Self.Percent})
	}
}

func testSelection(b *tab, p *pages) {
	b.open(p.export(known))
	whole := b.text("#answer")
	p.comparePrograms(b, known)
	b.click("#answer button")
	b.selectStretch(0.3, 0.6)
	p.compareSource(b, known, "known")
	p.comparePrograms(b, known)
	b.expect("#table", "have no times")
	p.compareFunctions(b, known)
	p.compareMaps(b, known)
	b.screenshot("stretch")

	b.selectStretch(0, 0.01) // before any program was loaded
	if rows := b.table("programs"); len(rows) > 0 || strings.Contains(b.text("#answer"), "known") {
		b.Errorf("before they were loaded, the programs are %v", rows)
	}
	b.expect("#panel", "No samples in the selection", "of the 0 samples")
	b.click("#clear")
	if again := b.text("#answer"); again != whole {
		b.Errorf("after clearing the selection: %s", again)
	}
}

func testFiltered(b *tab, p *pages) {
	b.open(p.export(known, "--prog", "known_tail"))
	b.expect("#answer", "BPF takes 3.00%", "leave 232", "--prog known_tail")
	b.selectStretch(0.05, 1)
	b.expect("#answer", "leave 232")
	b.expect("#answer .base", "all "+samples(p.report(b, known, "prog", b.selection()...).Samples))
	want := p.report(b, known, "prog", append(b.selection(), "--prog", "known_tail")...).Programs[0]
	b.expectRow(b.table("programs"), "known_tail", figures{"Total": want.Total.Percent, "Samples": 232})
}

func testProcesses(b *tab, p *pages) {
	b.open(p.export(others))
	want := p.report(b, others, "tgid", "--fields", "+overhead_bpf").Rows
	rows := b.table("processes")
	for _, process := range want {
		b.expectRow(rows, fmt.Sprintf("workload (%d)", process.PID), figures{"Total": process.Self.Percent, "BPF part": process.BPFPercent})
	}
	costliest := slices.MaxFunc(want, func(x, y reportRow) int { return int(x.BPFPercent - y.BPFPercent) })
	name := fmt.Sprintf("workload (%d)", costliest.PID)
	busy := func() float64 {
		return evaluate[float64](b, "app.story.timeline.columns.flatMap(column => [...column]).reduce((a, b) => a + b)")
	}
	all := busy()
	b.clickAt(b.find("#table button", name))
	if root := b.frame(name); root.Share != 1 || busy() > 0.7*all || !slices.Equal(b.selection(), []string{"--pid", strconv.Itoa(costliest.PID)}) {
		b.Errorf("with %v, its frame is %+v, and the timeline has %v of %v", b.selection(), root, busy(), all)
	}
	p.comparePrograms(b, others)
	b.selectStretch(0.2, 0.9)
	p.compareFunctions(b, others)

	b.open(p.export(known))
	thread := p.report(b, known, "tid").Rows[0]
	b.choose("#process", strconv.Itoa(thread.PID))
	b.choose("#thread", strconv.Itoa(thread.TID))
	b.expect("#answer", fmt.Sprint("--tid ", thread.TID))
	p.comparePrograms(b, known)
	b.expect("#table", "whole machine")
	b.click("#answer button")
	p.compareSource(b, known, "known")
}

// testBill has hooks, namesakes on two attach points, owners, and programs that a timer cannot see.
func testBill(b *tab, p *pages) {
	for _, file := range []string{hooks, untimed, probes} {
		b.open(p.export(file))
		b.screenshot(file)
		b.expect("#answer", "BPF takes "+percent(p.report(b, file, "prog").BPF.WholePercent))
		p.comparePrograms(b, file)
		p.compareOwners(b, file)
	}
	b.selectStretch(0.25, 0.7)
	p.comparePrograms(b, probes)
	p.compareOwners(b, probes)
}

func testFrameAndRow(b *tab, p *pages) {
	b.open(p.export(struck))
	b.hover("prog")
	b.expect("#tooltip", "242 samples", "232 to prog; 10 to no program, as with an interrupt")
	b.expectRow(b.table("programs"), "prog", figures{"Samples": 232})

	b.open(p.export(known))
	b.hover("known")
	b.expect("#tooltip", "4,224 samples", "Its row has 4,229 samples, with 5 in other stacks")
	b.click("#bpf-only")
	b.hover("known")
	b.expect("#tooltip", samples(p.report(b, known, "prog").Programs[0].Total.Samples))
	if tooltip := b.text("#tooltip"); strings.Contains(tooltip, "The table charges") {
		b.Errorf("with BPF only, all of a frame is its program's: %s", tooltip)
	}

	b.open(p.export(hooks))
	b.hover("bpf_trampoline")
	b.expect("#tooltip", "to the hook of ")
	b.click("#bpf-only")
	costliest := b.table("programs")[0]
	b.hover(costliest["name"])
	b.expect("#tooltip", costliest["Total"]+" · "+costliest["Samples"]+" samples")
}

func testWaiting(b *tab, p *pages) {
	b.open(p.export(waits, "--wall"))
	b.expect("#answer", "Waiting takes 59.88%", "Most waiting", "[blocked in nap]")
	b.screenshot("waiting")
	if waiting, running := b.frame("[blocked in nap]"), b.frame("work"); waiting.Color[1] <= max(waiting.Color[0], waiting.Color[2]) || running.Color == waiting.Color {
		b.Errorf("waiting is %v, and running %v", waiting.Color, running.Color)
	}
	b.selectStretch(0.1, 0.5) // which ends in the middle of the wait
	want := p.report(b, waits, "sym", append(b.selection(), "--wall")...).function("[blocked in nap]")
	b.expectRow(b.table("functions"), want.Symbol, figures{"Self": want.Self.Percent})
}
