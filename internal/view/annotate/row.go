package annotate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/ink"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/listing"
)

// Row returns one row of the listing as a line.
func (a *Annotation) Row(row listing.Row) string {
	var body string
	switch row.Kind {
	case listing.FunctionRow:
		body = a.function(row.Function)
	case listing.SourceRow:
		if body = a.source(row, ink.Place, ink.Bold); row.Fold != (listing.Fold{}) {
			body = a.source(row, ink.Place, ink.Plain) + "  " + strings.TrimLeft(a.fold(row.Fold), " ")
		}
	case listing.ContextRow:
		body = a.source(row, ink.Faint, ink.Faint)
	case listing.InlineRow:
		body = table.Spaces(a.placeWidth+2) + a.paint(ink.Faint, a.inlines(row.Source.Inlines))
	case listing.BytecodeRow:
		body = a.bytecode(row.Bytecode)
	case listing.MachineRow:
		body = a.machine(row.Function, row.Inst)
	case listing.CalleeRow:
		body = table.Spaces(a.calleeIndent()) + a.figure(row.Callee.Weight) + " " + a.paint(ink.Operand, a.name(row.Callee.Name))
	case listing.FoldRow:
		body = a.fold(row.Fold)
	}
	// An instruction that calls nothing has one figure, not the same one twice.
	if (row.Kind == listing.MachineRow || row.Kind == listing.BytecodeRow) && row.Total == row.Self {
		row.Total = listing.Weight{}
	}
	if row.SharesSelf {
		figures := table.Spaces(a.figureWidth()-2) + a.paint(ink.Faint, "│") + "   "
		if a.twoColumns() {
			figures = a.figure(row.Total) + figures
		}
		return figures + body
	}
	return a.figures(row.Total, row.Self) + body
}

func (a *Annotation) function(f *listing.Function) string {
	s := a.paint(ink.Bold, cmp.Or(f.Signature, f.Name))
	if f.Symbol != "" && f.Symbol != f.Name {
		s += "  " + a.paint(ink.Faint, f.Symbol)
	}
	return s
}

func (a *Annotation) source(row listing.Row, placeInk, textInk ink.Ink) string {
	if row.Source.Number == 0 {
		return a.paint(ink.Faint, "(no source line)")
	}
	place, text := a.place(row.Source.Position), safetext.Untab(row.Source.Text)
	if a.levels == listing.SourceLevel {
		// Lines are in order here, so their indentation means something, and none needs to stand out.
		text = strings.TrimPrefix(text, table.Spaces(a.indents[row.Function]))
		if row.Kind == listing.SourceRow {
			textInk = ink.Plain
		}
	} else {
		text = strings.TrimSpace(text)
	}
	return a.paint(placeInk, place) + table.Spaces(a.placeWidth-len(place)) + "  " + a.paint(textInk, text)
}

// inlines writes a chain of inlined calls. Of one that is too long to read, it
// keeps the first call and those made in the function's own file.
func (a *Annotation) inlines(calls []listing.Inline) string {
	const longest = 160
	var all, kept []string
	for i, call := range calls {
		s := "in " + a.name(cmp.Or(call.Function, "a function")) + ", inlined"
		if call.CallLine > 0 {
			s += " at " + a.place(listing.Position{File: call.CallFile, Number: call.CallLine})
		}
		if all = append(all, s); i == 0 || call.CallFile == calls[len(calls)-1].CallFile {
			kept = append(kept, s)
		} else {
			kept = append(kept, "…")
		}
	}
	if s := strings.Join(all, " "); a.Full || len(s) <= longest {
		return s
	}
	return strings.Join(slices.CompactFunc(kept, func(s, t string) bool { return s == "…" && t == s }), " ")
}

// indent returns how far a level's instructions stand in from the source lines.
func (a *Annotation) indent(level listing.Levels) int {
	indent := 0
	if a.levels&listing.SourceLevel != 0 {
		indent += 2
	}
	if level == listing.MachineLevel && a.levels&listing.BytecodeLevel != 0 {
		indent += 7 // past the bytecode's opcode
	}
	return indent
}

func (a *Annotation) calleeIndent() int {
	switch {
	case a.levels&listing.MachineLevel != 0:
		return a.indent(listing.MachineLevel) + a.numberWidth + 4
	case a.levels&listing.BytecodeLevel != 0:
		return a.indent(listing.BytecodeLevel) + a.numberWidth + 9
	}
	return a.placeWidth + 4
}

// number writes an index or offset, marked if something jumps to it.
func (a *Annotation) number(level listing.Levels, n string, isTarget bool) string {
	mark, colour := "  ", ink.Faint
	if isTarget {
		mark, colour = "> ", ink.Plain
	}
	return table.Spaces(a.indent(level)+a.numberWidth-len(n)) + a.paint(colour, mark+n)
}

func (a *Annotation) commented(colour ink.Ink, text, comment string, column int) string {
	if comment == "" {
		return a.paint(colour, text)
	}
	return a.paint(colour, text) + table.Spaces(column-len(text)) + "  " + a.paint(ink.Operand, "; "+comment)
}

func (a *Annotation) bytecode(in *listing.Bytecode) string {
	colour, column := ink.Plain, listing.CommentColumn
	if a.levels&listing.MachineLevel != 0 {
		colour = ink.Faint
		column += a.indent(listing.MachineLevel) - a.indent(listing.BytecodeLevel)
	}
	return a.number(listing.BytecodeLevel, strconv.Itoa(in.Index), in.IsTarget) + a.paint(ink.Faint, ": ") +
		a.commented(colour, in.Text, in.Comment, column)
}

func (a *Annotation) machine(f *listing.Function, in *listing.Instruction) string {
	s, text := a.number(listing.MachineLevel, strconv.FormatUint(in.Offset, 16), in.IsTarget)+"  ", in.Text
	if a.RawBytes {
		s += a.paint(ink.Faint, fmt.Sprintf("% -*x", a.bytesWidth, in.Bytes)) + " "
	}
	if in.Target != listing.NoTarget && f.Insts[in.Target].Offset <= in.Offset {
		text += " ↑"
	} else if in.Target != listing.NoTarget {
		text += " ↓"
	}
	return s + a.commented(ink.Plain, text, in.Comment, listing.CommentColumn)
}

func (a *Annotation) fold(f listing.Fold) string {
	var parts []string
	indent := 0
	if f.Lines > 0 {
		parts = append(parts, unit.Counted(uint64(f.Lines), "line"))
	}
	if f.Insts > 0 {
		parts = append(parts, unit.Counted(uint64(f.Insts), "instruction"))
		indent = a.indent(listing.MachineLevel) + a.numberWidth + 4
	} else if f.Bytecode > 0 {
		parts = append(parts, unit.Counted(uint64(f.Bytecode), "BPF instruction"))
		indent = a.indent(listing.BytecodeLevel) + a.numberWidth + 4
	}
	if f.First.Number > 0 {
		place := a.place(f.First)
		if f.Last > f.First.Number {
			place += "-" + strconv.Itoa(f.Last)
		}
		parts, indent = append(parts, place), 0
	}
	return table.Spaces(indent) + a.paint(ink.Faint, "... "+strings.Join(parts, ", "))
}
