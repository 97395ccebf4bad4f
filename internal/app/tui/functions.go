package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
)

// mostExpanded is how many rows E expands.
const mostExpanded = 100

// functionsPage lists functions, or whatever the sort keys make, with their callers and callees.
type functionsPage struct {
	pageBase
	list[top.Function]
	scroll
	callersFirst bool
	program      *top.Code // that it is zoomed into

	hasStacks bool
	nested    bool
	trees     map[hist.Identity]*callTree // of the expanded rows
	lines     []functionLine
}

// functionLine is a row, or a call beneath it.
type functionLine struct {
	row   *top.Function
	index int // of row
	callLine
}

func (b *browser) newFunctionsPage(base pageBase) *functionsPage {
	p := &functionsPage{pageBase: base, callersFirst: b.CallersFirst, trees: map[hist.Identity]*callTree{}}
	p.order = b.orders[base.view]
	return p
}

func (p *functionsPage) fetch(r request) func() {
	r.query.ByMap = p.view == Maps
	trees := make(map[hist.Identity]*callTree, len(p.trees))
	for id, before := range p.trees {
		tree := *before
		tree.callers, tree.callees = r.profile.Calls(r.query, id)
		trees[id] = &tree
	}
	view := r.profile.Functions(r.query) // last, since the replay for the trees serves it too
	return func() {
		p.show(view.Rows, view.Columns(p.zoom.InProgram()))
		p.hasStacks = view.HasStacks
		p.nested = view.Hierarchy
		p.trees = trees
		p.searched()
	}
}

func (p *functionsPage) treeOf(row *top.Function) *callTree {
	if len(p.trees) == 0 { // which spares working out its identity
		return nil
	}
	return p.trees[row.Identity()]
}

func (p *functionsPage) current() *functionLine {
	if p.cursor < len(p.lines) {
		return &p.lines[p.cursor]
	}
	return nil
}

func (p *functionsPage) nameAtCursor() string {
	if line := p.current(); line != nil && (line.call != nil || line.row.Keys.Has(keys.Symbol)) {
		return line.frame().Name
	}
	return ""
}

func (p *functionsPage) searched() {
	if p.nested {
		p.order = order{}
	}
	p.arrange(p.search)
	p.layOut()
}

// layOut lists the lines, and keeps the cursor on its call or else on its row.
func (p *functionsPage) layOut() {
	before := p.current()
	p.lines = make([]functionLine, 0, len(p.rows))
	for i, row := range p.rows {
		p.lines = append(p.lines, functionLine{row: row, index: i})
		if tree := p.treeOf(row); tree != nil {
			for _, call := range tree.lines(p.callersFirst) {
				p.lines = append(p.lines, functionLine{row, i, call})
			}
		}
	}
	if before != nil && p.moved {
		id := before.row.Identity()
		for i, line := range p.lines {
			if (line.call == nil || line.path == before.path) && line.row.Identity() == id {
				p.cursor = i
			}
		}
	}
	p.limit(len(p.lines))
}

func (l *functionLine) frame() *top.Frame {
	if l.call != nil {
		return &l.call.Frame
	}
	return &l.row.Frame
}

func (p *functionsPage) press(b *browser, key string) bool {
	line := p.current()
	switch {
	case p.scroll.press(key, len(p.lines)):
	case !p.nested && p.pressSort(b, key):
		p.searched()
	case p.view == Maps:
		return false
	case line == nil && key == "a" && p.program != nil:
		b.annotate(*p.program)
	case line == nil:
		return b.pressZoom(key, nil, top.Thread{})
	case key == "enter" || key == "a":
		p.moved = true
		p.open(b, line)
	case b.pressZoom(key, line.frame(), threadOf(line.row, line.row.Keys)):
	default:
		return p.pressExpand(b, key, line)
	}
	return true
}

// open annotates a function. A row that is no function leads to what it is: its thread, or its object.
func (p *functionsPage) open(b *browser, line *functionLine) {
	if line.call != nil || line.row.Keys.Zooms(keys.ZoomCode) {
		b.annotate(line.frame().Code)
		return
	}
	zoom := p.zoom
	var labels []string
	if line.row.Keys.Zooms(keys.ZoomCommand, keys.ZoomThread, keys.ZoomProcess) {
		zoom.Thread = threadOf(line.row, line.row.Keys)
		labels = append(labels, threadLabel(zoom.Thread))
	}
	if line.row.Keys.Zooms(keys.ZoomObject) {
		zoom.Object, labels = line.row.Frame.Object, append(labels, line.row.Frame.Object)
	}
	if labels == nil {
		b.message = "This row is no function, thread or object; add sym to --sort"
		return
	}
	zoom.ByFunction = true
	b.push(b.newPage(Functions, zoom), strings.Join(labels, ", "))
}

func (p *functionsPage) pressExpand(b *browser, key string, line *functionLine) bool {
	id := line.row.Identity()
	tree := p.trees[id]
	isOpen := line.call == nil && tree != nil || line.open
	switch {
	case !slices.Contains([]string{"+", "right", "left", "e", "E", "C"}, key) || key == "left" && tree == nil:
		return false
	case !p.hasStacks:
		b.message = either(b.Live != nil, "Callers need call stacks: start top with -g", "Callers need call stacks: record with -g, and do not give -g none")
		return true
	case key == "C":
		clear(p.trees)
	case key == "E":
		for _, row := range p.rows[:min(len(p.rows), mostExpanded)] {
			p.trees[row.Identity()] = newCallTree(true)
		}
	case key == "e" && (tree == nil || !tree.whole):
		p.trees[id] = newCallTree(true)
	case key == "right" && isOpen:
	case key == "e" || line.call == nil && isOpen || key == "left" && !isOpen:
		delete(p.trees, id)
	case line.call == nil:
		p.trees[id] = newCallTree(false)
	default:
		tree.open[line.path] = !isOpen
	}
	p.moved, b.outdated = true, true
	return true
}

func (p *functionsPage) hints() []hint {
	if p.view == Maps {
		return []hint{{"/", "filter"}, {"<>", "sort"}}
	}
	return []hint{{"Enter", "code"}, {"+", "calls"}, {"/", "filter"}, {"d", "object"}, {"t", "thread"}, {"<>", "sort"}, {"e", "all calls"}, {"k", "kernel"}}
}

func (p *functionsPage) draw(b *browser, height int) []string {
	switch {
	case p.columns == nil:
		return nil
	case len(p.all) == 0 && p.view == Maps && !b.starting():
		return explain("No sample is in an operation on a BPF map. Helpers are tied to their maps by call stacks and by the programs' bytecode.", b.width)
	case len(p.all) == 0:
		return explain(b.whyNoSamples(), b.width)
	case len(p.lines) == 0:
		return explain(noMatch(p.search), b.width)
	}
	first, end := p.window(len(p.lines), height-1)
	p.fit(p.lines[first].index, b.width-2)
	lines := []string{"  " + p.heading()}
	for i, line := range p.lines[first:end] {
		var s string
		switch {
		case line.call != nil:
			s = "  " + faint.safe(p.fitted[0].Pad(top.PercentText(line.call.Share.Percent))) + "  "
			s += line.draw(b.width - ansi.StringWidth(s))
		case p.hasStacks:
			s = faint.text(either(p.treeOf(line.row) != nil, "- ", "+ ")) + p.line(line.row, nameInk(line.row.Frame.Kind), plain)
		default:
			s = "  " + p.line(line.row, nameInk(line.row.Frame.Kind), plain)
		}
		if first+i == p.cursor {
			s = cursorLine(s, b.width)
		}
		lines = append(lines, s)
	}
	return lines
}
