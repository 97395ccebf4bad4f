package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/view/annotate"
)

// codePage shows an annotation.
type codePage struct {
	pageBase
	scroll
	code    top.Code
	event   int
	given   int // its index in Options.Code, or -1
	options annotate.Options
	global  bool // shares are of all samples

	// A fetch updates listing, so only keys may read it, and not draw.
	listing *listing.Listing
	problem error
	heading []string
	rows    []codeRow
	margin  int     // the width of the figures, which do not scroll sideways
	shift   int     // columns scrolled out at the left
	wanted  *anchor // where the cursor goes after the next fetch
}

// anchor finds a row again after the rows have changed.
type anchor struct {
	function int
	source   listing.Position // of the row, or of the source row above it
	kind     listing.RowKind
	number   uint64 // the offset or index of an instruction
}

type codeRow struct {
	listing.Row
	anchor anchor
	text   string
}

func (b *browser) newCodePage(code top.Code, zoom top.Zoom) *codePage {
	options := b.Annotation
	options.Color = true // the renderer takes it out where it must
	return &codePage{pageBase: pageBase{zoom: zoom, overlay: true}, code: code, event: b.Query.Event, given: -1, options: options}
}

func (b *browser) annotate(code top.Code) {
	b.push(b.newCodePage(code, b.page().base().zoom), code.Name)
}

// showCode starts anew with one of the annotations that the command line asked for.
func (b *browser) showCode(i int) {
	b.Query.Event = b.Code[i].Event
	p := b.newCodePage(b.Code[i].Code, b.Query.Zoom)
	if p.given = i; len(b.Code) > 1 {
		p.label = fmt.Sprintf("match %d of %d; < and > show the others", i+1, len(b.Code))
	}
	b.pages, b.outdated = []page{p}, true
}

func (p *codePage) fetch(r request) func() {
	next := codePage{options: p.options}
	r.query.Event, next.options.Event = p.event, r.summary.Events[p.event].Name
	next.problem = r.profile.Annotate(r.query, p.code, p.listing, func(l *listing.Listing, stale bool) {
		if next.options.Levels == 0 {
			next.options.Levels = firstLevels(l)
		}
		next.render(l, p.global)
		if stale {
			next.heading[1] += faint.text("; idle now")
		} else if l.Total.Samples == 0 && len(l.Subject.Loads) == 0 && p.given < 0 {
			next.heading[1] += " of its own" + faint.text("; 'annotate --children' adds those of what it calls")
		}
	})
	return func() {
		if p.wanted == nil && p.moved && p.cursor < len(p.rows) {
			p.wanted = &p.rows[p.cursor].anchor
		}
		line := p.cursor - p.first
		p.options, p.listing, p.problem, p.heading, p.rows, p.margin = next.options, next.listing, next.problem, next.heading, next.rows, next.margin
		if p.wanted != nil && p.find(*p.wanted) {
			p.first = p.cursor - line
		} else if hottest := p.hottest(); len(hottest) > 0 {
			p.cursor = hottest[0]
		}
		p.wanted = nil
		p.limit(len(p.rows))
	}
}

// firstLevels leads with the source alone where there is text to read.
func firstLevels(l *listing.Listing) listing.Levels {
	if len(l.Lines) > 0 && l.Lines[0].Text != "" {
		return listing.SourceLevel
	}
	return listing.AllLevels
}

func (p *codePage) render(l *listing.Listing, global bool) {
	layout := annotate.NewAnnotation(l, p.options)
	p.listing, p.heading = l, layout.Heading()
	if global {
		scaled := *l
		scaled.Total = l.Recorded
		layout.Listing = &scaled
	}
	p.margin = ansi.StringWidth(layout.ColumnHeads())
	p.heading = append(p.heading, layout.ColumnHeads()+levelSwitches(l.Levels, l.Shown(p.options.View)))
	at := anchor{function: -1}
	for _, row := range l.Rows(p.options.View) {
		switch at.kind, at.number = row.Kind, 0; row.Kind {
		case listing.FunctionRow:
			at = anchor{function: at.function + 1}
		case listing.SourceRow, listing.ContextRow:
			at.source = row.Source.Position
		case listing.BytecodeRow:
			at.number = uint64(row.Bytecode.Index)
		case listing.MachineRow:
			at.number = row.Inst.Offset
		}
		p.rows = append(p.rows, codeRow{row, at, layout.Row(row)})
	}
}

func levelSwitches(exist, shown listing.Levels) string {
	var s string
	for i, name := range []string{"source", "bytecode", "assembly"} {
		if level := listing.SourceLevel << i; exist&level != 0 {
			s += either(shown&level != 0, "[x] ", faint.text("[ ] ")) + (heading + ";" + accent).text(name[:1]) + name[1:] + "  "
		}
	}
	return s
}

// find moves the cursor to the nearest row that is the anchor's, or else to its source line.
func (p *codePage) find(a anchor) bool {
	isInstruction := a.kind == listing.MachineRow || a.kind == listing.BytecodeRow
	best, distance := -1, func(i int) int { return max(i-p.cursor, p.cursor-i) }
	for i, row := range p.rows {
		same := row.anchor.kind == a.kind && row.anchor.function == a.function && row.anchor.number == a.number
		if same && (isInstruction || row.anchor.source == a.source) && (best < 0 || distance(i) < distance(best)) {
			best = i
		}
	}
	if best < 0 && a.source.Number != 0 {
		best = slices.IndexFunc(p.rows, func(row codeRow) bool { return row.anchor.function == a.function && row.anchor.source == a.source })
	}
	if best >= 0 {
		p.cursor = best
	}
	return best >= 0
}

// hottest returns the sampled rows of the lowest level shown, heaviest first.
func (p *codePage) hottest() []int {
	for _, kind := range []listing.RowKind{listing.MachineRow, listing.BytecodeRow, listing.SourceRow} {
		var rows []int
		for i, row := range p.rows {
			if row.Kind == kind && row.Total.Period > 0 {
				rows = append(rows, i)
			}
		}
		if len(rows) > 0 {
			slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(p.rows[b].Total.Period, p.rows[a].Total.Period) })
			return rows
		}
	}
	return nil
}

func (p *codePage) nameAtCursor() string { return p.code.Name }

func (p *codePage) hints() []hint {
	if p.problem != nil {
		return nil
	}
	return []hint{{"Tab", "next hot"}, {"Enter", "follow"}, {"s b a", "levels"}, {"e", "unfold"}, {"/", "find"}, {"H", "hottest"}, {"t", "samples"}}
}

func (p *codePage) draw(b *browser, height int) []string {
	if p.problem != nil {
		reason := p.problem.Error()
		if b.Live != nil && strings.Contains(reason, "--kcore") {
			reason += "\n\nTop takes kernel code from /proc/kcore by itself, but that is missing here, or not readable by this user."
		}
		return explain(reason, b.width)
	}
	var lines []string
	for i, line := range p.heading {
		if i == len(p.heading)-1 {
			lines = append(lines, line)
		} else if i < height/4 {
			lines = append(lines, " "+line)
		}
	}
	// A row that a key or an update has led to is shown with what surrounds it.
	if height -= len(lines); p.cursor < p.first-1 || p.cursor > p.first+height || p.height == 0 && p.cursor > height*2/3 {
		p.first = p.cursor - height/2
	}
	if len(p.rows) == 0 {
		return lines
	}
	first, end := p.window(len(p.rows), height)
	for i, row := range p.rows[first:end] {
		line := row.text
		if p.shift > 0 {
			line = ansi.Truncate(line, p.margin, "") + ansi.TruncateLeft(line, p.margin+p.shift, "")
		}
		if first+i == p.cursor {
			line = cursorLine(line, b.width)
		}
		lines = append(lines, line)
	}
	return lines
}
