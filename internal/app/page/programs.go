package page

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// program is all loads of one BPF program, or a trampoline. The page adds up
// its samples, for whichever stretch of time is selected.
type program struct {
	Name    text     `json:"name"`
	Type    text     `json:"type,omitempty"`
	Tag     text     `json:"tag,omitempty"`
	IDs     []uint32 `json:"ids,omitempty"` // the first few
	Loads   int      `json:"loads,omitempty"`
	Attach  []text   `json:"attach,omitempty"`
	Runs    uint64   `json:"runs,omitempty"`
	RunTime int64    `json:"runTime,omitempty"`
	// Lives are the times from load to unload, on the profile's clock.
	Lives [][2]uint64 `json:"lives,omitempty"`
	// Transient says that it was loaded or unloaded during the recording.
	Transient bool `json:"transient,omitempty"`
}

type programKey struct{ name, tag string }

// programTable numbers programs from 1.
type programTable struct {
	programs []*program
	byKey    map[programKey]int
	byLoad   map[*resolve.Load]int
}

func (t *programTable) number(key programKey, typ string) int {
	if t.byKey == nil {
		t.byKey, t.byLoad = map[programKey]int{}, map[*resolve.Load]int{}
	}
	if t.byKey[key] == 0 {
		t.programs = append(t.programs, &program{Name: text(key.name), Tag: text(key.tag), Type: text(typ)})
		t.byKey[key] = len(t.programs)
	}
	return t.byKey[key]
}

const listedLoads = 8

func (t *programTable) numberOf(load *resolve.Load) int {
	if n := t.byLoad[load]; n != 0 {
		return n
	}
	n := t.number(programKey{load.Name(), load.Tag}, load.Type())
	t.byLoad[load] = n
	p := t.programs[n-1]
	// A program that outlasts one recording is listed again in the next.
	if !slices.Contains(p.IDs, load.ID) || load.LoadedAt != 0 {
		p.Loads++
	}
	if load.ID != 0 && len(p.IDs) < listedLoads && !slices.Contains(p.IDs, load.ID) {
		p.IDs = append(p.IDs, load.ID)
	}
	if attach := text(load.Attach()); attach != "" && len(p.Attach) < listedLoads && !slices.Contains(p.Attach, attach) {
		p.Attach = append(p.Attach, attach)
	}
	return n
}

// addLoads adds the programs that were sampled, ran, came or went.
func (t *programTable) addLoads(r *stacks.Recording) {
	for _, load := range r.Loads {
		stats, _ := r.Session.Catalog().RunStats(load.ID)
		transient := load.LoadedAt != 0 || load.UnloadedAt != 0
		if load.Samples == 0 && stats.Runs == 0 && !transient {
			continue
		}
		n := t.numberOf(load)
		p := t.programs[n-1]
		p.Runs, p.RunTime, p.Transient = p.Runs+stats.Runs, p.RunTime+stats.RunTime.Nanoseconds(), p.Transient || transient
		p.Lives = append(p.Lives, [2]uint64{r.Elapsed(load.LoadedAt), r.Elapsed(cmp.Or(load.UnloadedAt, r.End))})
	}
}

// finish joins the lives that no screen could tell apart, and returns the programs.
func (t *programTable) finish(duration uint64) []*program {
	const pixels = 4000
	for _, p := range t.programs {
		slices.SortFunc(p.Lives, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
		joined := p.Lives[:0]
		for _, life := range p.Lives {
			if n := len(joined); n > 0 && life[0] <= joined[n-1][1]+duration/pixels {
				joined[n-1][1] = max(joined[n-1][1], life[1])
			} else {
				joined = append(joined, life)
			}
		}
		p.Lives = joined
	}
	return append([]*program{}, t.programs...)
}
