package hist

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// stackBatch is the stacks of some samples. A sample's Context is its own row.
type stackBatch struct {
	stacks.Batch
	frameRows []int32 // the row of each of Frames
	rows      int     // how many rows there are
}

// stackSums charges samples to their callers as they arrive, which is three times
// as fast as deriving that from stored stacks. It stores those only for call trees.
type stackSums struct {
	children, keep bool

	inherited []inheritedCounts // by row
	serial    uint64
	table     stacks.Table
}

type inheritedCounts struct {
	weight     resolve.Weight
	lastSample uint64 // so that recursion counts once
}

func (h *Histogram) addStack(s *resolve.Sample, context uint64, ownRow int32) {
	batch := h.pending.Batch()
	start, end := len(batch.Frames), len(batch.Frames)+len(s.Stack)
	batch.Frames = slices.Grow(batch.Frames, len(s.Stack))[:end]
	batch.frameRows = slices.Grow(batch.frameRows, len(s.Stack))[:end]
	numbers, rows := batch.Frames[start:], batch.frameRows[start:]
	for depth := 0; ; depth++ {
		depth += h.fillKnown(numbers[depth:], rows[depth:], s.Stack[depth:], context)
		if depth == len(s.Stack) {
			break
		}
		f := h.findFrame(context, s, s.Stack[depth].Location, depth)
		numbers[depth] = f.number
		rows[depth] = f.row
	}
	batch.rows = len(h.rows)
	batch.AddSample(s.Weight(), ownRow, len(s.Stack))
	if batch.IsFull() {
		h.pending.Pass(h.sums.add)
	}
}

// fillKnown looks frames up as far as they are at hand, and returns how many were.
func (h *Histogram) fillKnown(numbers, rows []int32, stack []resolve.Frame, context uint64) int {
	numbers = numbers[:len(stack)]
	rows = rows[:len(stack)]
	for i := range stack {
		f, known := h.frames.recent(context | uint64(h.classes.byLocation.Get(stack[i].LocationID())))
		if !known {
			return i
		}
		numbers[i] = f.number
		rows[i] = f.row
	}
	return len(stack)
}

// settle brings all sums up to date.
func (h *Histogram) settle() {
	h.own.settle()
	h.pending.Wait()
	batch := h.pending.Batch()
	batch.rows = len(h.rows)
	h.sums.add(batch)
}

// add takes in a batch, and empties it.
func (t *stackSums) add(batch *stackBatch) {
	t.inherited = append(t.inherited, make([]inheritedCounts, max(0, batch.rows-len(t.inherited)))...)
	if t.children {
		rest := batch.frameRows
		for i := range batch.Samples {
			s := &batch.Samples[i]
			t.inherit(s, rest[:s.Depth])
			rest = rest[s.Depth:]
		}
	}
	if t.keep {
		t.table.Add(&batch.Batch)
	}
	batch.Reset()
	batch.frameRows = batch.frameRows[:0]
}

func (t *stackSums) inherit(s *stacks.Sample, rows []int32) {
	t.serial++
	t.inherited[s.Context].lastSample = t.serial
	for _, index := range rows {
		if row := &t.inherited[index]; row.lastSample != t.serial {
			row.lastSample = t.serial
			row.weight.Add(s.Weight)
		}
	}
}
