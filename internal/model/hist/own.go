package hist

import "github.com/bpfprof/bpfprof/internal/pipeline/resolve"

// ownSums adds up the samples that were taken in each row. A row's counts are seldom
// in the processor's cache, so samples wait for a loop that fetches many at once.
type ownSums struct {
	byRow   []ownCounts
	waiting []ownSample
}

type ownCounts struct {
	weight, bpf              resolve.Weight
	kernelPeriod, lockPeriod uint64
}

type ownSample struct {
	weight resolve.Weight
	row    int32
	marks  ownMarks
}

type ownMarks struct{ inKernel, inBPF, inLock bool }

const maxWaiting = 256

func (o *ownSums) add(s *resolve.Sample, row int32, inKernel bool) {
	isCharged := s.Part != resolve.PartNone
	marks := ownMarks{inKernel, isCharged && s.Part != resolve.PartLoad, isCharged && s.InLock}
	o.waiting = append(o.waiting, ownSample{s.Weight(), row, marks})
	if len(o.waiting) == maxWaiting {
		o.settle()
	}
}

func (o *ownSums) settle() {
	for _, s := range o.waiting {
		o.byRow[s.row].weight.Add(s.weight)
	}
	for _, s := range o.waiting {
		counts := &o.byRow[s.row]
		if s.marks.inKernel {
			counts.kernelPeriod += s.weight.Period
		}
		if s.marks.inBPF {
			counts.bpf.Add(s.weight)
		}
		if s.marks.inLock {
			counts.lockPeriod += s.weight.Period
		}
	}
	o.waiting = o.waiting[:0]
}
