package diff

import (
	"cmp"
	"math"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

// Level is what a row stands for.
type Level uint8

// The levels.
const (
	// ByFunction charges a sample to the function that it landed in.
	ByFunction Level = iota
	// ByProgram has BPF programs, with the helpers that they called, and trampolines.
	ByProgram
	// ByLine charges time in a helper to the BPF line that called it. Code
	// without line information has a row for each function.
	ByLine
	// ByObject and ByCommand charge a sample to the object that it landed in, and to its thread's name.
	ByObject
	ByCommand
	// byBPFLine is ByLine without looking for the lines of other code.
	byBPFLine
)

func (l Level) String() string {
	return [...]string{"function", "program", "line", "object", "command", "line"}[l]
}

// site is where one side charges a sample. The zero value is nowhere.
type site struct {
	function Function
	line     *lineInfo
	command  string
}

// tally is a Row while it is being added up.
type tally struct {
	Row
	series    [2]series
	inHelpers uint64 // samples of both sides
}

// Rows returns the rows that have samples: those that changed first, by how much.
func (c *Comparison) Rows(level Level) []*Row {
	tables := [2]*lineTable{newLineTable(c.Old), newLineTable(c.New)}
	var sites [2][]site
	var siteOf [2][]int32
	for i, s := range c.sides() {
		sites[i], siteOf[i] = c.sites(s, level, tables[i])
	}
	forgetOneSidedLines(sites)
	matchLines(tables[0], tables[1])

	byKey := map[site]*tally{}
	var tallies []*tally
	var grains [2]float64
	for i := range c.sides() {
		tallyOf := make([]*tally, len(sites[i]))
		for n, at := range sites[i] {
			key, lines := at.key(i)
			if byKey[key] == nil && at != (site{}) {
				byKey[key] = &tally{Row: Row{Function: at.function, Command: at.command, Old: Measure{Line: lines[0]}, New: Measure{Line: lines[1]}}}
				tallies = append(tallies, byKey[key])
			}
			tallyOf[n] = byKey[key]
		}
		grains[i] = c.addUp(i, func(entry int32) *tally { return tallyOf[siteOf[i][entry]] })
	}

	rows := make([]*Row, len(tallies))
	for i, t := range tallies {
		old, current := t.series[0].estimate(c.Old.Whole.Period, grains[0]), t.series[1].estimate(c.New.Whole.Period, grains[1])
		// A hash map gets a new seed at each load, so time in helpers drifts twice as far.
		drift := c.Drift * (1 + float64(t.inHelpers)/float64(max(t.Old.Samples+t.New.Samples, 1)))
		t.Old.Percent, t.New.Percent, t.Noise = 100*old.share, 100*current.share, 100*noise(old, current, drift)
		rows[i] = &t.Row
	}
	slices.SortStableFunc(rows, compareRows)
	return rows
}

// BPFLineRows returns those rows of ByLine that are lines of BPF programs.
// Unlike others, these are matched by their text, so an edit seldom parts them.
func (c *Comparison) BPFLineRows() []*Row {
	return slices.DeleteFunc(c.Rows(byBPFLine), func(r *Row) bool { return r.Position() == "" })
}

// key returns what a site of side 0 or 1 shares with its counterpart, and the line on each side.
func (s site) key(side int) (key site, lines [2]resolve.Line) {
	if s.line == nil {
		return s, lines
	}
	key, lines[side] = site{line: s.line}, s.line.Line
	if partner := s.line.partner; partner != nil {
		if lines[1-side] = partner.Line; side == 1 {
			key.line = partner
		}
	}
	return key, lines
}

// sites returns the places that a side's samples are charged to, the first of
// which is nowhere, and an index into them for each entry.
func (c *Comparison) sites(s *Side, level Level, lines *lineTable) (sites []site, siteOf []int32) {
	p := s.Profile
	sites, siteOf = []site{{}}, make([]int32, p.Entries.Len())
	atFrame := make([]int32, len(p.Frames))
	atCommand := map[string]int32{}
	var stack []int32
	for i, entry := range p.Entries.All() {
		if p.EventOf(entry) != s.Event {
			continue
		}
		if level == ByCommand {
			command := cmp.Or(p.Contexts[entry.Context].Thread.Comm, Unknown)
			if atCommand[command] == 0 {
				atCommand[command], sites = int32(len(sites)), append(sites, site{command: command})
			}
			siteOf[i] = atCommand[command]
			continue
		}
		stack = p.AppendStack(stack[:0], entry)
		frame := stack[0]
		if load := p.Contexts[entry.Context].Load; load != nil && c.HasStacks && level != ByFunction && level != ByObject {
			frame = stack[max(0, slices.IndexFunc(stack, func(f int32) bool { return p.Frames[f].Object.Load == load }))]
		}
		if l := p.Frames[frame]; atFrame[frame] == 0 && (level != ByProgram || export.CategoryOf(l) == export.CategoryBPF) {
			at := site{function: s.FunctionOf(l)}
			switch {
			case level == ByLine, level == byBPFLine && l.Object.Load != nil:
				at.line = lines.sampled(l)
			case level == ByObject:
				at.function = Function{Object: at.function.Object}
			case level == ByProgram:
				at.function.Program, at.function.Name = cmp.Or(at.function.Program, at.function.Name), ""
			}
			atFrame[frame], sites = int32(len(sites)), append(sites, at)
		}
		siteOf[i] = atFrame[frame]
	}
	return sites, siteOf
}

// addUp charges the samples of side 0 or 1, and returns the period of a typical one.
func (c *Comparison) addUp(side int, tallyOf func(entry int32) *tally) (grain float64) {
	s := c.sides()[side]
	var all series
	var end uint64
	for i, tick := range s.Ticks.All() {
		entry := s.Profile.Entries.At(tick.Entry)
		if s.Profile.EventOf(entry) != s.Event {
			continue
		}
		if end += tick.Period; !c.Relative {
			end = s.recorded[i]
		}
		all.add(end, tick.Period, s.Whole.Period)
		if t := tallyOf(tick.Entry); t != nil {
			t.series[side].add(end, tick.Period, s.Whole.Period)
			[2]*Measure{&t.Old, &t.New}[side].Add(resolve.Weight{Samples: 1, Period: tick.Period})
			if s.Profile.InHelper(entry) {
				t.inHelpers++
			}
		}
	}
	return max(all.grain(), float64(s.Whole.Period)/float64(s.Whole.Samples))
}

func compareRows(a, b *Row) int {
	if aIsNoise := a.Verdict() == Noise; aIsNoise != (b.Verdict() == Noise) {
		if aIsNoise {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(math.Abs(b.Change()), math.Abs(a.Change())), cmp.Compare(b.New.Percent, a.New.Percent),
		cmp.Compare(a.Command, b.Command), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Program, b.Program), cmp.Compare(a.Name, b.Name), a.New.Line.Number-b.New.Line.Number)
}
