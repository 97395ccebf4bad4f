package listing

import "github.com/bpfprof/bpfprof/internal/format/disasm"

// codeOrder writes the function as it runs: each line above its instructions.
func (w *rowWriter) codeOrder() {
	blocks := w.function.Blocks
	for _, line := range w.function.Lines {
		w.shown[line.Position] = true
	}
	for i := 0; i < len(blocks); {
		end, size := i, 0
		for ; end < len(blocks) && blocks[end].Total.Period < w.hotBlock; end++ {
			size += w.size(blocks[end].Steps...)
		}
		between := i > 0 || end < len(blocks)
		if end == i || size <= shortRun && between {
			for end = max(end, i+1); i < end; i++ {
				w.block(&blocks[i])
			}
			continue
		}
		w.coldBlocks(blocks[i:end])
		i = end
	}
}

// coldBlocks folds a run of blocks. Of a short one, the source lines stay.
func (w *rowWriter) coldBlocks(blocks []Block) {
	const fewLines = 6
	keepLines := w.Levels&SourceLevel != 0 && w.Limit == 0 && len(blocks) <= fewLines && w.function.Total.Period > 0
	for i := range blocks {
		b := &blocks[i]
		hidden := w.foldOf(b.Steps...)
		if last := &w.rows[len(w.rows)-1]; keepLines && i > 0 && b.Number == 0 && b.Total.Period == 0 {
			last.Fold.Insts, last.Fold.Bytecode = last.Fold.Insts+hidden.Insts, last.Fold.Bytecode+hidden.Bytecode
			continue
		}
		if keepLines {
			w.add(Row{Kind: SourceRow, Source: &b.Source, Fold: hidden}, &b.Cost)
			continue
		}
		if w.Levels&SourceLevel != 0 {
			hidden.First = b.outermost()
		}
		w.fold(hidden, &b.Cost)
	}
}

// size returns the number of instructions in steps, at the lowest level shown.
func (w *rowWriter) size(steps ...Step) (n int) {
	for i := range steps {
		if w.Levels&MachineLevel != 0 {
			n += len(steps[i].Insts)
		} else {
			n += len(steps[i].Bytecode)
		}
	}
	return n
}

func (w *rowWriter) foldOf(steps ...Step) Fold {
	if w.Levels&MachineLevel != 0 {
		return Fold{Insts: w.size(steps...)}
	}
	return Fold{Bytecode: w.size(steps...)}
}

func (w *rowWriter) block(b *Block) {
	// A scrap that the compiler gave no line is not worth a heading unless it has samples.
	if w.Levels&SourceLevel != 0 && (b.Number != 0 || b.Total.Period > 0 || w.size(b.Steps...) > shortRun) {
		w.sourceAround(b)
	}
	whole := w.Full || w.size(b.Steps...) <= shortStep
	for i := range b.Steps {
		step := &b.Steps[i]
		if whole || step.Total.Period >= w.hotInst || w.size(*step) <= shortRun && w.rows[len(w.rows)-1].Kind != FoldRow {
			w.step(step)
		} else {
			w.fold(w.foldOf(*step), &step.Cost)
		}
	}
}

// sourceAround writes a block's line between the lines next to it that have no
// code of their own, such as comments and the rest of a long statement.
func (w *rowWriter) sourceAround(b *Block) {
	const reach = 2
	lines := w.function.sources.lines(b.File)
	free := func(n int) bool {
		return n >= 1 && n <= len(lines) && !w.shown[Position{b.File, n}] && !isBlank(lines[n-1])
	}
	first, last := b.Number, b.Number
	for first > b.Number-reach && free(first-1) {
		first--
	}
	for last < b.Number+reach && free(last+1) && continues(lines[last-1]) {
		last++
	}
	for n := first; n <= last; n++ {
		if n == b.Number {
			w.add(Row{Kind: SourceRow, Source: &b.Source}, &b.Cost)
			continue
		}
		w.shown[Position{b.File, n}] = true
		w.add(Row{Kind: ContextRow, Source: &Source{Position: Position{b.File, n}, Text: lines[n-1]}}, nil)
	}
	if len(b.Inlines) > 0 {
		w.add(Row{Kind: InlineRow, Source: &b.Source}, nil)
	}
}

func (w *rowWriter) step(s *Step) {
	if w.Levels&BytecodeLevel != 0 {
		w.bytecode(s)
	}
	if w.Levels&MachineLevel == 0 {
		w.callees(s.Callees)
		return
	}
	whole := w.Full || len(s.Insts) <= shortStep
	keep := nearHot(len(s.Insts), contextRows, func(i int) bool { return whole || s.Insts[i].Total.Period >= w.hotInst })
	for i := range s.Insts {
		if in := &s.Insts[i]; keep[i] {
			w.add(Row{Kind: MachineRow, Inst: in}, &in.Cost)
			w.callees(in.Callees)
		} else {
			w.fold(Fold{Insts: 1}, &in.Cost)
		}
	}
}

// bytecode writes a step's bytecode. Samples do not say where in a long step
// they fell, so that is cut down to its ends and its calls.
func (w *rowWriter) bytecode(s *Step) {
	n := len(s.Bytecode)
	whole := w.Full || n <= shortStep
	keep := nearHot(n, contextRows, func(i int) bool {
		return whole || i == 0 || i == n-1 || s.Bytecode[i].Flow() == disasm.Call
	})
	for i := range s.Bytecode {
		if !keep[i] {
			w.fold(Fold{Bytecode: 1}, nil)
			continue
		}
		row := Row{Kind: BytecodeRow, Bytecode: &s.Bytecode[i]}
		if w.Levels&MachineLevel == 0 {
			if row.SharesSelf = i > 0 && s.Self.Period > 0; i == 0 {
				row.Self, row.Total = s.Self, s.Self
			}
			if i == n-1 {
				for _, callee := range s.Callees {
					row.Total.Add(callee.Weight)
				}
			}
		}
		w.add(row, nil)
	}
}
