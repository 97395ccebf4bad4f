package hist

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// ProgramIdentity is what identical copies of a program share, or with ID set
// one of them. It is zero for code outside BPF.
type ProgramIdentity struct {
	Name, Tag string
	ID        uint32
}

func identifyProgram(l *resolve.Load, byID bool) ProgramIdentity {
	p := ProgramIdentity{Name: l.Name(), Tag: l.Tag}
	if byID {
		p.ID = l.ID
	}
	return p
}

func (p ProgramIdentity) compare(q ProgramIdentity) int {
	return cmp.Or(cmp.Compare(p.Name, q.Name), cmp.Compare(p.ID, q.ID), cmp.Compare(p.Tag, q.Tag))
}

// TrampolineType is the Type of the rows for trampolines, which serve several programs.
const TrampolineType = "trampoline"

// ProgramRow is the cost of a program with its subprograms.
type ProgramRow struct {
	ProgramIdentity
	Type    string
	Attach  []string        // the distinct attach points that are known
	Loads   []*resolve.Load // sampled or not
	Self    resolve.Weight  // in its own code
	Helpers resolve.Weight  // in the kernel code that it called
	// Stats is what the kernel counted, where run statistics were recorded.
	Stats    bpfprog.RunStats
	HasStats bool
}

// Total returns the program's whole cost.
func (r *ProgramRow) Total() resolve.Weight {
	w := r.Self
	w.Add(r.Helpers)
	return w
}

// IDs returns the ids of the row's loads, where known.
func (r *ProgramRow) IDs() []uint32 {
	ids := []uint32{}
	for _, l := range r.Loads {
		if l.ID != 0 {
			ids = append(ids, l.ID)
		}
	}
	return ids
}

// Programs sums up the samples of one event by BPF program. The zero value is ready to use.
type Programs struct {
	byLoad      intmap.Map[*loadCost]
	loads       []*loadCost
	trampolines map[*resolve.Function]*resolve.Weight
}

type loadCost struct {
	load          *resolve.Load
	self, helpers resolve.Weight
}

// Add adds a sample. It ignores those outside BPF.
func (p *Programs) Add(s *resolve.Sample) {
	if s.Load == nil {
		if _, inKernel := s.LeafID(); inKernel && s.Leaf.Object.Kind == resolve.KindTrampoline && s.Leaf.Function != nil {
			p.trampoline(s.Leaf.Function).Add(s.Weight())
		}
		return
	}
	cost := p.byLoad.Get(uint64(s.Load.Serial))
	if cost == nil {
		cost = &loadCost{load: s.Load}
		p.byLoad.Put(uint64(s.Load.Serial), cost)
		p.loads = append(p.loads, cost)
	}
	if s.Leaf.Object.Load == s.Load {
		cost.self.Add(s.Weight())
	} else {
		cost.helpers.Add(s.Weight())
	}
}

func (p *Programs) trampoline(f *resolve.Function) *resolve.Weight {
	if p.trampolines[f] == nil {
		if p.trampolines == nil {
			p.trampolines = map[*resolve.Function]*resolve.Weight{}
		}
		p.trampolines[f] = &resolve.Weight{}
	}
	return p.trampolines[f]
}

// Rows returns a row for each program that was sampled or is known to have
// run, heaviest first. loads are the recording's, sampled or not. Identical
// copies share a row unless byID is set.
func (p *Programs) Rows(loads []*resolve.Load, catalog *bpfprog.Catalog, byID bool) []*ProgramRow {
	type rowKey struct {
		ProgramIdentity
		typ string
	}
	byKey := map[rowKey]*ProgramRow{}
	var rows []*ProgramRow
	rowFor := func(key rowKey) *ProgramRow {
		if byKey[key] == nil {
			byKey[key] = &ProgramRow{ProgramIdentity: key.ProgramIdentity, Type: key.typ}
			rows = append(rows, byKey[key])
		}
		return byKey[key]
	}
	listed := map[*resolve.Load]bool{}
	addLoad := func(l *resolve.Load) *ProgramRow {
		row := rowFor(rowKey{identifyProgram(l, byID), l.Type()})
		if !listed[l] {
			listed[l] = true
			row.addLoad(l, catalog)
		}
		return row
	}
	for _, l := range loads {
		addLoad(l)
	}
	for _, cost := range p.loads {
		row := addLoad(cost.load)
		row.Self.Add(cost.self)
		row.Helpers.Add(cost.helpers)
	}
	for f, weight := range p.trampolines {
		rowFor(rowKey{ProgramIdentity{Name: f.Name}, TrampolineType}).Self.Add(*weight)
	}
	rows = slices.DeleteFunc(rows, func(r *ProgramRow) bool { return r.Total().Samples == 0 && r.Stats.Runs == 0 })
	slices.SortFunc(rows, func(a, b *ProgramRow) int {
		return cmp.Or(cmp.Compare(b.Total().Period, a.Total().Period), cmp.Compare(b.Stats.RunTime, a.Stats.RunTime), a.compare(b.ProgramIdentity))
	})
	return rows
}

func (r *ProgramRow) addLoad(l *resolve.Load, catalog *bpfprog.Catalog) {
	r.Loads = append(r.Loads, l)
	if attach := l.Attach(); attach != "" && !slices.Contains(r.Attach, attach) {
		r.Attach = append(r.Attach, attach)
	}
	if stats, ok := catalog.RunStats(l.ID); ok {
		r.Stats, r.HasStats = r.Stats.Add(stats), true
	}
}
