package tui

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// flamePage draws a flame graph with its root at the top.
type flamePage struct {
	pageBase
	path []string // of the frame that it is zoomed into

	fetched bool
	root    *top.Flame
	levels  [][]*box // left to right
	cursor  *box
	scroll  scroll
}

// box is a frame that is wide enough to draw.
type box struct {
	*top.Flame
	parent            *box
	depth, start, end int
}

func (x *box) names() []string {
	if x == nil || x.parent == nil {
		return nil
	}
	return append(x.parent.names(), x.Name)
}

func (p *flamePage) fetch(r request) func() {
	root := r.profile.Flame(r.query, p.path, r.width)
	return func() {
		chosen := p.cursor.names()
		if p.fetched, p.root, p.levels, p.cursor = true, root, nil, nil; root == nil || root.Total.Period == 0 {
			return
		}
		p.place(root, nil, 0, float64(r.width)/root.Total.Period)
		p.cursor = p.levels[0][0]
		for _, name := range chosen {
			if !p.descend(func(x *box) bool { return x.Name == name }) {
				break
			}
		}
	}
}

func (p *flamePage) place(f *top.Flame, parent *box, left, scale float64) {
	x := &box{Flame: f, parent: parent, start: int(math.Round(left)), end: int(math.Round(left + f.Total.Period*scale))}
	if parent != nil {
		x.depth = parent.depth + 1
	}
	if x.start == x.end {
		return
	}
	if x.depth == len(p.levels) {
		p.levels = append(p.levels, nil)
	}
	p.levels[x.depth] = append(p.levels[x.depth], x)
	for _, child := range f.Children {
		p.place(child, x, left, scale)
		left += child.Total.Period * scale
	}
}

// descend moves the cursor to the heaviest of its children that is wanted.
func (p *flamePage) descend(wanted func(*box) bool) bool {
	from := p.cursor
	if from.depth+1 < len(p.levels) {
		for _, x := range p.levels[from.depth+1] {
			if x.parent == from && wanted(x) && (p.cursor == from || x.Total.Period > p.cursor.Total.Period) {
				p.cursor = x
			}
		}
	}
	return p.cursor != from
}

func anyBox(*box) bool { return true }

// searched moves the cursor to the heaviest match.
func (p *flamePage) searched() {
	var best *box
	for _, x := range slices.Concat(p.levels...) {
		if p.matches(x) && (best == nil || x.Total.Period > best.Total.Period) {
			best, p.cursor = x, x
		}
	}
}

func (p *flamePage) matches(x *box) bool { return p.search != "" && contains(x.Name, p.search) }

func (p *flamePage) press(b *browser, key string) bool {
	x := p.cursor
	switch {
	case x == nil:
		return b.pressZoom(key, nil, top.Thread{})
	case p.move(key):
	case key == "enter" && x.parent != nil:
		b.push(&flamePage{pageBase: pageBase{view: Flame, zoom: p.zoom}, path: slices.Concat(p.path, x.names())}, x.ShortName)
	case x.Object == "": // the root of all stacks
		return b.pressZoom(key, nil, top.Thread{})
	case key == "a" || key == "enter":
		b.annotate(x.Code)
	default:
		return b.pressZoom(key, &x.Frame, top.Thread{})
	}
	return true
}

func (p *flamePage) move(key string) bool {
	level := p.levels[p.cursor.depth]
	at, screenful := slices.Index(level, p.cursor), max(1, p.scroll.height-1)
	down := map[string]int{"down": 1, "pgdown": screenful, "space": screenful, "end": len(p.levels)}[key]
	up := map[string]int{"up": 1, "pgup": screenful, "home": len(p.levels)}[key]
	switch {
	case key == "left":
		p.cursor = level[max(at-1, 0)]
	case key == "right":
		p.cursor = level[min(at+1, len(level)-1)]
	case key == "H":
		p.cursor = slices.MaxFunc(slices.Concat(p.levels...), func(a, b *box) int { return cmp.Compare(a.Self.Period, b.Self.Period) })
	case up+down == 0:
		return false
	}
	for ; up > 0 && p.cursor.parent != nil; up-- {
		p.cursor = p.cursor.parent
	}
	for down > 0 && p.descend(anyBox) {
		down--
	}
	return true
}

func (p *flamePage) nameAtCursor() string {
	if p.cursor == nil || p.cursor.Object == "" {
		return ""
	}
	return p.cursor.Name
}

func (p *flamePage) hints() []hint {
	return []hint{{"Enter", "zoom"}, {"a", "code"}, {"/", "find"}, {"H", "hottest"}, {"↑↓←→", "move"}, {"d", "object"}, {"k", "kernel"}}
}

func (p *flamePage) draw(b *browser, height int) []string {
	switch {
	case !p.fetched:
		return nil
	case p.root == nil && b.summary.Events[b.Query.Event].Samples > 0 && b.Live != nil:
		return explain("A flame graph of everything needs call stacks: start top with -g. For one BPF program, choose it in view 1 and then press 3.", b.width)
	case p.root == nil && b.summary.Events[b.Query.Event].Samples > 0:
		return explain("A flame graph needs call stacks: record with -g, and do not give -g none here.", b.width)
	case p.cursor == nil:
		return explain(b.whyNoSamples(), b.width)
	}
	x := p.cursor
	figures := fmt.Sprintf("total %s  self %s", top.PercentText(x.Total.Percent), top.PercentText(x.Self.Percent))
	name := ident.Shorten(x.Text(false), b.width-len(figures)-3)
	lines := []string{" " + heat(x.Total.Percent).text(figures) + "  " + bold.safe(name) + "  " + faint.text(x.Object)}
	// What the cursor's frame calls stays in sight.
	p.scroll.cursor = min(x.depth+min(3, (height-1)/2), len(p.levels)-1)
	p.scroll.first = min(p.scroll.first, x.depth)
	first, end := p.scroll.window(len(p.levels), height-1)
	for _, level := range p.levels[first:end] {
		line, column := "", 0
		for _, x := range level {
			line += table.Spaces(x.start-column) + p.drawBox(x, b.color)
			column = x.end
		}
		lines = append(lines, line)
	}
	return lines
}

// Frames bring their own black on pastel, so the theme does not matter.
var (
	bpfShades    = []int{183, 219, 177}
	kernelShades = []int{216, 222, 215}
	userShades   = []int{151, 115, 157}
)

func (p *flamePage) drawBox(x *box, color bool) string {
	width := x.end - x.start
	label := ansi.Truncate(strings.TrimPrefix(ident.Shorten(x.Text(true), width-1), "…"), width-1, "")
	if !color {
		label = "[" + label
		if rest := width - ansi.StringWidth(label); rest > 0 {
			label += table.Spaces(rest-1) + "]"
		}
	} else {
		// Plain spaces would be drawn by erasing, which not every terminal does in colour.
		label = "▏" + label + strings.Repeat("\u00a0", width-1-ansi.StringWidth(label))
	}
	shades := userShades
	switch {
	case x == p.cursor:
		return selected.safe(label)
	case !color && p.matches(x):
		return heading.safe(label)
	case !color:
		return label
	case p.matches(x):
		shades = []int{51}
	case x.Object == "" || x.Kind == resolve.KindUnknown:
		shades = []int{250}
	case nameInk(x.Kind) == bpfName:
		shades = bpfShades
	case x.Mode == perffile.ModeKernel:
		shades = kernelShades
	}
	return ink(fmt.Sprintf("38;5;16;48;5;%d", shades[crc32.ChecksumIEEE([]byte(x.Name))%uint32(len(shades))])).safe(label)
}
