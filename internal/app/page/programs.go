package page

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// program is a row of the ledger, in all recordings. It has no costs: the
// script adds those up, for whatever the reader selects.
type program struct {
	Name          text     `json:"name"`  // told from its namesakes
	Frame         int32    `json:"frame"` // its main function's, or one that stands for it
	Type          text     `json:"type,omitempty"`
	Tag           text     `json:"tag,omitempty"`
	StandIn       bool     `json:"standIn,omitempty"`
	IDs           []uint32 `json:"ids,omitempty"` // the first few
	Loads         int      `json:"loads,omitempty"`
	Attach        []text   `json:"attach,omitempty"`
	Owners        []int    `json:"owners,omitempty"` // numbers
	Chain         text     `json:"chain,omitempty"`
	VerifiedInsns uint32   `json:"verifiedInsns,omitempty"`
	HookHoldsRuns bool     `json:"hookHoldsRuns,omitempty"`
	Runs          runs     `json:"runs,omitzero"`
	// Lives are the times from load to unload, on the profile's clock.
	Lives [][2]uint64 `json:"lives,omitempty"`
	// Transient says that it was loaded or unloaded during the recording.
	Transient bool `json:"transient,omitempty"`

	id        ident.Program
	number    int      // 0 while nothing on the page refers to it
	survivors []uint32 // the sorted ids of the loads that outlasted the latest recording
}

type owner struct {
	PID  int  `json:"pid"`
	Name text `json:"name"`
}

// programTable joins the ledgers of recordings. The zero value is empty.
type programTable struct {
	byID     map[ident.Program]*program
	numbered []*program
	owners   distinct.Values[owner]
	// capacity has, as its time, that of all CPUs while runs were counted.
	capacity runs
	// untimed says that some run statistics are totals, which no stretch can be cut from.
	untimed bool
}

func (t *programTable) of(id ident.Program) *program {
	if t.byID[id] == nil {
		if t.byID == nil {
			t.byID = map[ident.Program]*program{}
		}
		t.byID[id] = &program{id: id, Type: text(id.Type), Tag: text(id.Tag), Frame: -1}
	}
	return t.byID[id]
}

// numberOf puts a program on the page. Most of a machine's programs are idle, and stay off it.
func (t *programTable) numberOf(id ident.Program) int {
	p := t.of(id)
	if p.number == 0 {
		t.numbered = append(t.numbered, p)
		p.number = len(t.numbered)
	}
	return p.number
}

func (t *programTable) ownerNumber(o bpfprog.Owner) int {
	return t.owners.IndexOf(owner{PID: o.PID, Name: text(keys.OwnerText(o))}) + 1
}

func (t *programTable) addRecording(r *stacks.Recording, scope *ledger.Scope, rows []*ledger.Row) {
	var timed []resolve.TimeRange
	if scope.HasRuns {
		timed = ledger.TimedRanges(r.Session, r.Filter.Times)
		_, _, hasTimes := scope.Catalog.RunStatsSpan()
		t.untimed = t.untimed || !hasTimes
		t.capacity.addCapacity(r, scope, timed)
	}
	for _, row := range rows {
		if row.IsStandIn() {
			continue
		}
		p := t.of(row.Program)
		p.addLoads(r, row.Loads)
		p.Runs.addRow(r, row, timed)
		p.Chain = cmp.Or(text(row.Chain(scope.HasRuns)), p.Chain)
		p.VerifiedInsns = max(p.VerifiedInsns, row.VerifiedInsns())
		p.HookHoldsRuns = row.Loads[0].HookHoldsRuns()
		p.IDs = appendFew(p.IDs, row.IDs()...)
		p.Attach = appendFew(p.Attach, texts(row.AttachPoints())...)
		for _, o := range row.Owners() {
			p.Owners = appendFew(p.Owners, t.ownerNumber(o))
		}
	}
}

// appendFew appends what is new, up to as many as a reader would look at.
func appendFew[T comparable](list []T, more ...T) []T {
	const few = 8
	for _, item := range more {
		if len(list) < few && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (p *program) addLoads(r *stacks.Recording, loads []*resolve.Load) {
	var survivors []uint32
	for _, load := range loads {
		if _, survived := slices.BinarySearch(p.survivors, load.ID); !survived || load.LoadedAt != 0 {
			p.Loads++
		}
		if load.UnloadedAt == 0 {
			survivors = append(survivors, load.ID)
		}
		p.Transient = p.Transient || load.LoadedAt != 0 || load.UnloadedAt != 0
		p.addLife([2]uint64{r.Elapsed(load.LoadedAt), r.Elapsed(cmp.Or(load.UnloadedAt, r.End))}, 0)
	}
	slices.Sort(survivors)
	p.survivors = survivors
}

// addLife joins a life to the one before, if it starts within that or within a gap after it.
func (p *program) addLife(life [2]uint64, gap uint64) {
	if n := len(p.Lives); n > 0 && p.Lives[n-1][0] <= life[0] && life[0] <= p.Lives[n-1][1]+gap {
		p.Lives[n-1][1] = max(p.Lives[n-1][1], life[1])
		return
	}
	p.Lives = append(p.Lives, life)
}

// fit leaves out the detail in time that the page could not show.
func (p *program) fit(c clock) {
	const pixels = 4000
	lives := slices.SortedFunc(slices.Values(p.Lives), func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	p.Lives = nil
	for _, life := range lives {
		p.addLife(life, c.Duration/pixels)
	}
	p.Runs.fit(c)
}

// list names the programs, and gives a frame to those whose main function has none.
func (t *programTable) list(frames *frameTable) []*program {
	var ids []ident.Program
	for _, p := range t.numbered {
		ids = append(ids, p.id)
	}
	labels := ident.ProgramLabels(ids)
	for _, p := range t.numbered {
		p.Name = text(labels[p.id])
		if p.Frame < 0 {
			p.Frame = frames.add(frame{Category: ident.CategoryBPF, Kind: programFrame, Program: p.number})
		}
		frames.list[p.Frame].Name = p.Name
	}
	return append([]*program{}, t.numbered...)
}
