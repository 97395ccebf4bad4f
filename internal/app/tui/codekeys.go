package tui

import (
	"slices"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/view/annotate"
)

func (p *codePage) press(b *browser, key string) bool {
	const sideways = 16
	switch n := len(b.Code); {
	case key == ">" && p.given >= 0:
		b.showCode((p.given + 1) % n)
	case key == "<" && p.given >= 0:
		b.showCode((p.given + n - 1) % n)
	case len(p.rows) == 0:
		return false
	case p.scroll.press(key, len(p.rows)):
		p.moved = true
	case key == "right":
		if slices.ContainsFunc(p.rows[p.first:min(len(p.rows), p.first+p.height)], func(r codeRow) bool { return ansi.StringWidth(r.text)-p.shift > b.width }) {
			p.shift += sideways
		}
	case key == "left" && p.shift > 0:
		p.shift -= sideways
	case key == "tab" || key == "shift+tab" || key == "H":
		p.goToHot(b, key)
	case key == "n" && p.search != "":
		if !p.findText(p.cursor + 1) {
			b.message = "No row contains that" + either(p.options.Full, "", "; e unfolds the cold code")
		}
	case key == "enter":
		p.follow(b)
	case p.pressOption(b, key):
		b.outdated = true
	default:
		return false
	}
	return true
}

func (p *codePage) pressOption(b *browser, key string) bool {
	switch key {
	case "s":
		p.toggle(b, listing.SourceLevel)
	case "b":
		p.toggle(b, listing.BytecodeLevel)
	case "a":
		p.toggle(b, listing.MachineLevel)
	case "e":
		p.options.Full = !p.options.Full
		b.message = either(p.options.Full, "Showing all code", "Cold code is folded")
	case "t":
		p.options.Figure = (p.options.Figure + 1) % (annotate.ShowPeriod + 1)
		if b.Live != nil && p.options.Figure == annotate.ShowPeriod {
			p.options.Figure = annotate.ShowPercent // a decayed period has no unit
		}
		b.message = "Showing " + [...]string{"percentages", "numbers of samples", "periods"}[p.options.Figure]
	case "p":
		p.global = !p.global
		b.message = either(p.global, "Shares are of all samples", "Shares are of this code")
	default:
		return false
	}
	return true
}

func (p *codePage) toggle(b *browser, level listing.Levels) {
	switch shown := p.listing.Shown(p.options.View); {
	case p.listing.Levels&level == 0:
		b.message = "This code does not have that level"
	case shown == level:
		b.message = "That is the only level shown"
	default:
		p.options.Levels, b.Annotation.Levels, p.moved = shown^level, shown^level, true
	}
}

func (p *codePage) goToHot(b *browser, key string) {
	hottest := p.hottest()
	n, rank := len(hottest), slices.Index(hottest, p.cursor)
	switch {
	case n == 0:
		b.message = "No sample is in this code"
		return
	case key == "H" || rank < 0:
		rank = 0
	case key == "tab":
		rank = (rank + 1) % n
	default:
		rank = (rank + n - 1) % n
	}
	p.cursor, p.moved = hottest[rank], key != "H"
}

func (p *codePage) searched() {
	if p.search != "" {
		p.findText(p.cursor)
	}
}

func (p *codePage) findText(from int) bool {
	for i := range p.rows {
		if at := (from + i) % len(p.rows); contains(ansi.Strip(p.rows[at].text), p.search) {
			p.cursor, p.moved = at, true
			return true
		}
	}
	return false
}

// follow goes where the row under the cursor leads: into a call, along a jump, or into a fold.
func (p *codePage) follow(b *browser) {
	row := p.rows[p.cursor]
	p.moved = true
	target := anchor{function: row.anchor.function, kind: row.Kind}
	switch {
	case row.Kind == listing.FoldRow:
		p.options.Full, p.wanted, b.outdated = true, &p.rows[p.cursor-1].anchor, true
		return
	case row.Kind == listing.MachineRow && row.Inst.Target != listing.NoTarget:
		target.number = row.Function.Insts[row.Inst.Target].Offset
	case row.Kind == listing.BytecodeRow && row.Bytecode.Target != listing.NoTarget:
		target.number = uint64(row.Bytecode.Target)
	default:
		if name := calleeAt(row.Row); name != "" {
			b.annotate(top.Callee(p.listing, name))
		} else {
			b.message = "There is no call or jump here to follow"
		}
		return
	}
	if !p.find(target) {
		p.options.Full, p.wanted, b.outdated = true, &target, true
	}
}

// calleeAt returns the function that a row calls. For a source line it is that of the heaviest call.
func calleeAt(row listing.Row) string {
	switch row.Kind {
	case listing.CalleeRow:
		return row.Callee.Name
	case listing.MachineRow:
		return row.Inst.Callee
	}
	var heaviest *listing.Instruction
	for _, block := range row.Function.Blocks {
		for _, step := range block.Steps {
			isRow := func(in listing.Bytecode) bool { return in.Index == row.Bytecode.Index && in.Flow() == disasm.Call }
			if onRow := row.Kind == listing.SourceRow && block.Position == row.Source.Position ||
				row.Kind == listing.BytecodeRow && slices.ContainsFunc(step.Bytecode, isRow); !onRow {
				continue
			}
			for i, in := range step.Insts {
				if in.Flow == disasm.Call && in.Callee != "" && (heaviest == nil || in.Total.Period > heaviest.Total.Period) {
					heaviest = &step.Insts[i]
				}
			}
		}
	}
	if heaviest == nil {
		return ""
	}
	return heaviest.Callee
}
