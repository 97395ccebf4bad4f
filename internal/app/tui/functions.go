package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/model/hist"
)

// mostExpanded is how many rows E expands.
const mostExpanded = 100

// functionsPage lists functions, or whatever the sort keys make, with their callers and callees.
type functionsPage struct {
	pageBase
	table[top.Function]
	scroll
	extras       top.TopExtras
	callersFirst bool
	program      *top.Code // that it is zoomed into

	keys      []hist.Key
	hasStacks bool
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
	p := &functionsPage{pageBase: base, extras: b.Extras, callersFirst: b.CallersFirst, trees: map[hist.Identity]*callTree{}}
	p.order = b.orders[Functions]
	return p
}

func (p *functionsPage) fetch(r request) func() {
	trees := make(map[hist.Identity]*callTree, len(p.trees))
	for id, before := range p.trees {
		tree := *before
		tree.callers, tree.callees = r.profile.Calls(r.query, id)
		trees[id] = &tree
	}
	view := r.profile.Functions(r.query) // last, since the replay for the trees serves it too
	return func() {
		p.all, p.columns = view.Rows, top.TopFunctionColumns(view, p.extras, p.zoom.Program != top.ProgramKey{})
		p.keys, p.hasStacks, p.trees = view.Keys, view.HasStacks, trees
		p.searched()
	}
}

func (p *functionsPage) current() *functionLine {
	if p.cursor < len(p.lines) {
		return &p.lines[p.cursor]
	}
	return nil
}

func (p *functionsPage) nameAtCursor() string {
	if line := p.current(); line != nil && (line.call != nil || slices.Contains(p.keys, hist.KeySymbol)) {
		return line.frame().Name
	}
	return ""
}

func (p *functionsPage) searched() {
	p.arrange(p.search)
	p.layOut()
}

// layOut lists the lines, and keeps the cursor on its call or else on its row.
func (p *functionsPage) layOut() {
	before := p.current()
	p.lines = make([]functionLine, 0, len(p.rows))
	for i, row := range p.rows {
		p.lines = append(p.lines, functionLine{row: row, index: i})
		if tree := p.trees[row.Identity]; tree != nil {
			for _, call := range tree.lines(p.callersFirst) {
				p.lines = append(p.lines, functionLine{row, i, call})
			}
		}
	}
	if before != nil && p.moved {
		for i, line := range p.lines {
			if (line.call == nil || line.path == before.path) && line.row.Identity == before.row.Identity {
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
	case p.pressSort(b, key):
		p.searched()
	case line == nil && key == "a" && p.program != nil:
		b.annotate(*p.program)
	case line == nil:
		return b.pressZoom(key, nil, top.Thread{})
	case key == "enter" || key == "a":
		p.moved = true
		p.open(b, line)
	case b.pressZoom(key, line.frame(), threadOf(line.row, p.keys)):
	default:
		return p.pressExpand(b, key, line)
	}
	return true
}

// open annotates a function. A row that is no function leads to what it is: its thread, or its object.
func (p *functionsPage) open(b *browser, line *functionLine) {
	has := func(keys ...hist.Key) bool {
		return slices.ContainsFunc(keys, func(k hist.Key) bool { return slices.Contains(p.keys, k) })
	}
	if line.call != nil || has(hist.KeySymbol, hist.KeySourceLine) {
		b.annotate(line.frame().Code)
		return
	}
	zoom := p.zoom
	var labels []string
	if has(hist.KeyComm, hist.KeyThread, hist.KeyProcess) {
		zoom.Thread = threadOf(line.row, p.keys)
		labels = append(labels, threadLabel(zoom.Thread))
	}
	if has(hist.KeyObject) {
		zoom.Object, labels = line.row.Object, append(labels, line.row.Object)
	}
	if labels == nil {
		b.message = "This row is no function, thread or object; add sym to --sort"
		return
	}
	zoom.ByFunction = true
	b.push(b.newPage(Functions, zoom), strings.Join(labels, ", "))
}

func (p *functionsPage) pressExpand(b *browser, key string, line *functionLine) bool {
	id := line.row.Identity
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
			p.trees[row.Identity] = newCallTree(true)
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
	return []hint{{"Enter", "code"}, {"+", "calls"}, {"/", "filter"}, {"d", "object"}, {"t", "thread"}, {"<>", "sort"}, {"e", "all calls"}, {"k", "kernel"}}
}

func (p *functionsPage) draw(b *browser, height int) []string {
	switch {
	case p.columns == nil:
		return nil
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
			s = "  " + faint.safe(p.fitted[0].Percentage(line.call.Share.Percent)) + "  "
			s += line.draw(b.width - ansi.StringWidth(s))
		case p.hasStacks:
			s = faint.text(either(p.trees[line.row.Identity] != nil, "- ", "+ ")) + p.line(line.row, nameInk(line.row.Frame.Kind), plain)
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
