package tui

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/ident"
)

// callTree is an expanded row's callers and callees.
type callTree struct {
	callers, callees []*top.Call
	whole            bool            // calls are open unless closed
	open             map[string]bool // by path, where the user has chosen
}

// callLine is one call of a callTree.
type callLine struct {
	call   *top.Call
	path   string // its arrow, and the names from the row to it
	arrow  string
	indent int
	open   bool
}

func newCallTree(whole bool) *callTree { return &callTree{whole: whole, open: map[string]bool{}} }

func (t *callTree) lines(callersFirst bool) []callLine {
	callers := t.appendLines(nil, t.callers, callLine{path: "←", arrow: "←"})
	callees := t.appendLines(nil, t.callees, callLine{path: "→", arrow: "→"})
	if callersFirst {
		return slices.Concat(callers, callees)
	}
	return slices.Concat(callees, callers)
}

// appendLines shows a chain of calls without a fork all at once, and at one indent.
func (t *callTree) appendLines(lines []callLine, calls []*top.Call, parent callLine) []callLine {
	for _, call := range calls {
		line := callLine{call: call, path: parent.path + "\x00" + call.Name + call.Place, arrow: parent.arrow, indent: parent.indent}
		open, chosen := t.open[line.path]
		if !chosen {
			open = t.whole || len(calls) == 1 && parent.call != nil
		}
		line.open = open && len(call.Next) > 0
		if lines = append(lines, line); !line.open {
			continue
		}
		if len(calls) > 1 || len(call.Next) > 1 {
			line.indent += 2
		}
		lines = t.appendLines(lines, call.Next, line)
	}
	return lines
}

func (l *callLine) draw(width int) string {
	before, after := table.Spaces(min(l.indent, width/2))+accent.text(l.arrow)+" ", ""
	if l.call.Place != "" {
		after = " " + place.text(l.call.Place)
	}
	if after += "  " + faint.text(l.call.Object); !l.open && len(l.call.Next) > 0 {
		after += faint.text(" +")
	}
	room := width - ansi.StringWidth(before)
	name := ident.Shorten(l.call.Text(true), max(room-ansi.StringWidth(after), room*2/3))
	return before + nameInk(l.call.Kind).safe(name) + after
}
