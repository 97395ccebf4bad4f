package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
)

// programsPage lists the BPF programs, above the hottest lines of the one under the cursor.
type programsPage struct {
	pageBase
	list[top.Program]
	scroll
	copies   top.Copies
	measures hist.Columns
	hasStats bool
}

func (p *programsPage) fetch(r request) func() {
	view := r.profile.Programs(r.query, p.copies)
	return func() {
		p.hasStats = view.HasStats
		p.show(view.Rows, view.Columns(p.measures))
		p.searched()
	}
}

func (p *programsPage) current() *top.Program {
	if p.cursor < len(p.rows) {
		return p.rows[p.cursor]
	}
	return nil
}

func (p *programsPage) searched() {
	before := p.current()
	p.arrange(p.search)
	if before != nil && p.moved {
		i := slices.IndexFunc(p.rows, func(row *top.Program) bool { return row.Key == before.Key })
		if i < 0 && len(before.IDs()) > 0 { // it has been merged with its copies
			i = slices.IndexFunc(p.rows, func(row *top.Program) bool { return slices.Contains(row.IDs(), before.IDs()[0]) })
		}
		if i >= 0 {
			p.cursor = i
		}
	}
	p.limit(len(p.rows))
}

func (p *programsPage) press(b *browser, key string) bool {
	row := p.current()
	switch {
	case p.scroll.press(key, len(p.rows)):
	case p.pressSort(b, key):
		p.searched()
	case key == "m":
		merged := p.copies != top.MergeAll
		if p.copies, b.outdated = top.MergeNone, true; merged {
			p.copies = top.MergeAll
		}
		b.message = either(merged, "Identical copies share a row", "Each copy has its own row")
	case row != nil && (key == "enter" || key == "right"):
		p.moved = true
		functions := b.newFunctionsPage(pageBase{view: Functions, zoom: top.Zoom{Program: row.Key, Thread: p.zoom.Thread}})
		functions.program = &row.Code
		b.push(functions, row.Name)
	case row != nil && key == "a":
		p.moved = true
		b.annotate(row.Code)
	case row != nil && key == "d":
		p.moved = true
		b.showRunTimes(row)
	default:
		return false
	}
	return true
}

func (p *programsPage) hints() []hint {
	if len(p.all) == 0 {
		return []hint{{"2", "functions"}}
	}
	return []hint{{"Enter", "functions"}, {"a", "code"}, {"/", "filter"}, {"<>", "sort"}, {"m", "merge copies"}, {"d", "run times"}}
}

func (p *programsPage) draw(b *browser, height int) []string {
	if len(p.rows) == 0 {
		return explain(p.whyEmpty(b), b.width)
	}
	// The details get what the list leaves, and a third if there is room for that.
	const leastDetails = 4
	listHeight := height - 1
	if height/3 >= leastDetails {
		listHeight = min(len(p.rows), height-1-height/3)
	}
	first, end := p.window(len(p.rows), listHeight)
	p.fit(first, b.width-2)
	lines := []string{" " + p.heading()}
	for i, row := range p.rows[first:end] {
		name, rest := bpfName, plain
		if row.IsIdle() {
			name, rest = faint, faint
		}
		line := " " + p.line(row, name, rest)
		if first+i == p.cursor {
			line = p.cursorLine(line, b.width)
		}
		lines = append(lines, line)
	}
	if height-len(lines) > height/2 {
		lines = append(lines, "")
	}
	return append(lines, p.details(b, height-len(lines))...)
}

// cursorLine leaves out the trend, which would be upside down in reverse video.
func (p *programsPage) cursorLine(line string, width int) string {
	if last := p.fitted[len(p.fitted)-1]; last.Role == table.Trend {
		bar := ansi.StringWidth(line) - last.Width
		return cursorLine(ansi.Truncate(line, bar, ""), bar) + ansi.TruncateLeft(line, bar, "")
	}
	return cursorLine(line, width)
}

func (p *programsPage) whyEmpty(b *browser) string {
	switch {
	case p.columns == nil:
		return ""
	case len(p.all) > 0:
		return noMatch(p.search)
	case b.starting():
		return b.whyNoSamples()
	case b.Live != nil:
		return b.Live.NoPrograms + "\n\nPress 2 for the functions that are running."
	}
	return "No sample is in a BPF program, or none that passes the filters.\n\nPress 2 for the functions."
}

func (p *programsPage) details(b *browser, height int) []string {
	if height < 3 {
		return nil
	}
	row := p.current()
	title := " " + bold.text(row.Label()) + " "
	if row.Tag != "" {
		title += faint.text("tag "+row.Tag) + " "
	}
	position := fmt.Sprintf(" %d/%d ──", p.cursor+1, len(p.rows))
	rule := strings.Repeat("─", max(0, b.width-2-ansi.StringWidth(title+position)))
	lines := []string{faint.text("──") + title + faint.text(rule+position)}
	var facts []string
	if len(row.Attach) > 0 {
		facts = append(facts, faint.text("at ")+plain.text(strings.Join(row.Attach, ", ")))
	}
	if len(row.Owners) > 0 {
		facts = append(facts, faint.text("owner ")+plain.text(top.OwnersText(row.Owners)))
	}
	if runs := row.RunsSinceStart; runs.Runs > 0 {
		facts = append(facts, unit.Brief(float64(runs.Runs))+faint.text(" runs in all"))
	}
	if misses := row.RunsSinceStart.Misses; misses > 0 {
		facts = append(facts, unit.Brief(float64(misses))+faint.text(" skipped for recursion"))
	}
	if len(facts) > 0 {
		lines = append(lines, " "+strings.Join(facts, "   "))
	}
	if chain := row.Chain(p.hasStats); chain != "" && len(lines) < height-1 {
		lines = append(lines, " "+plain.text("It "+chain+"."))
	}
	if len(row.Lines) == 0 {
		return append(lines, " "+faint.text(whyNoLines(row)))
	}
	return append(lines, hotLines(row.Lines[:min(len(row.Lines), height-len(lines))], b.width)...)
}

func whyNoLines(row *top.Program) string {
	switch {
	case row.IsStandIn():
		return "This cost has no program of its own. Press Enter for its functions."
	case row.Source == ledger.Timed:
		return "A timer does not see it, so its cost is the time that the kernel counted."
	case row.Source == ledger.Unknown:
		return "A timer cannot see it, and there are no run statistics."
	case row.Total.Samples > 0:
		return "No source lines are known for it. Press a for its instructions."
	case row.Runs.Runs > 0:
		return "It runs, but too little to be sampled, or where top does not sample."
	}
	return "No samples. Press a for its code."
}

func hotLines(hottest []top.Line, width int) []string {
	placeWidth := 0
	for _, line := range hottest {
		placeWidth = min(max(placeWidth, ansi.StringWidth(plain.text(line.String()))), width/3)
	}
	var lines []string
	for _, line := range hottest {
		s := fmt.Sprintf(" %s  %s  %s", heat(line.Share.Percent).text(fmt.Sprintf("%6s", top.PercentText(line.Share.Percent))),
			place.safe(fill(plain.text(line.String()), placeWidth)), plain.text(strings.Join(strings.Fields(line.Text), " ")))
		if line.Helper != "" {
			helper := "  " + accent.text("→ "+line.Helper)
			s = clip(s, max(width-ansi.StringWidth(helper), width*2/3)) + helper
		}
		lines = append(lines, s)
	}
	return lines
}
