package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// These keep the page small enough to attach to a bug.
const (
	maxListings     = 300
	maxInstructions = 100_000
	maxCallees      = 6
)

// annotator counts samples by BPF instruction. The zero value is ready to use.
type annotator struct {
	collectors map[*perffile.Event]*listing.Collector // of the recording that is being read
	byShape    map[shapeKey]*codeListing
	all        map[*stacks.Event][]*codeListing
}

type shapeKey struct {
	event *stacks.Event
	shape string
}

func (a *annotator) add(r *stacks.Recording, s *resolve.Sample) {
	if s.Load == nil {
		return
	}
	if a.collectors == nil {
		a.collectors = map[*perffile.Event]*listing.Collector{}
	}
	if a.collectors[s.Event] == nil {
		a.collectors[s.Event] = listing.NewCollector(r.Session)
	}
	a.collectors[s.Event].Add(s)
}

// cost is in periods.
type cost struct {
	Total uint64 `json:"total,omitempty"`
	Self  uint64 `json:"self,omitempty"`
}

func costOf(c listing.Cost) cost { return cost{c.Total.Period, c.Self.Period} }

func (c *cost) add(other cost) { c.Total, c.Self = c.Total+other.Total, c.Self+other.Self }

type codeListing struct {
	Program int    `json:"program"` // index + 1
	Samples uint64 `json:"samples"`
	cost
	Notes     []text             `json:"notes"`
	Functions []*listingFunction `json:"functions"`
}

type listingFunction struct {
	Name      text `json:"name"`
	Signature text `json:"signature,omitempty"`
	cost
	Lines []*listingLine `json:"lines"`
}

// listingLine is a source line or, without a number, the code that has none.
type listingLine struct {
	File   text `json:"file,omitempty"`
	Number int  `json:"number,omitempty"`
	Text   text `json:"text,omitempty"`
	cost
	Callees []callee      `json:"callees,omitempty"`
	Code    []instruction `json:"code,omitempty"`
}

type callee struct {
	Name  text   `json:"name"`
	Total uint64 `json:"total"`
}

type instruction struct {
	Bytecode bool   `json:"bytecode,omitempty"`
	At       uint64 `json:"at"` // a slot, or an offset into the function's machine code
	Text     text   `json:"text"`
	Comment  text   `json:"comment,omitempty"`
	cost
}

// finish annotates a recording's programs. The same code in several recordings is one listing.
func (a *annotator) finish(r *stacks.Recording, programs *programTable) {
	if a.all == nil {
		a.all = map[*stacks.Event][]*codeListing{}
		a.byShape = map[shapeKey]*codeListing{}
	}
	for event, collector := range a.collectors {
		subjects := slices.DeleteFunc(collector.Hottest(), func(s *listing.Subject) bool { return len(s.Loads) == 0 })
		for _, subject := range subjects[:min(len(subjects), maxListings)] {
			l := newListing(collector, subject)
			l.Program = programs.numberOf(subject.Loads[0])
			key := shapeKey{r.EventOf(event), l.shape()}
			if a.byShape[key] != nil {
				a.byShape[key].merge(l)
			} else {
				a.byShape[key] = l
				a.all[key.event] = append(a.all[key.event], l)
			}
		}
	}
	a.collectors = nil
}

// listings returns the annotated code of an event's programs, heaviest first.
func (a *annotator) listings(event *stacks.Event) []*codeListing {
	all := append([]*codeListing{}, a.all[event]...)
	slices.SortStableFunc(all, func(a, b *codeListing) int { return cmp.Compare(b.Total, a.Total) })
	all = all[:min(len(all), maxListings)]
	room := maxInstructions
	for _, l := range all {
		room -= l.trim(room)
	}
	return all
}

func newListing(c *listing.Collector, s *listing.Subject) *codeListing {
	l := &codeListing{Samples: s.Weight.Samples, cost: cost{Total: s.Weight.Period}, Functions: []*listingFunction{}}
	built, err := (&listing.Builder{HideAddresses: true}).Build(c, s)
	if err != nil {
		l.Notes = texts(strings.Split(err.Error(), "\n"))
		return l
	}
	l.cost, l.Notes = costOf(built.Cost), texts(built.Notes)
	for _, f := range built.Functions {
		l.Functions = append(l.Functions, newFunction(built, f))
	}
	return l
}

func newFunction(of *listing.Listing, f *listing.Function) *listingFunction {
	out := &listingFunction{Name: text(f.Name), Signature: text(f.Signature), cost: costOf(f.Cost), Lines: []*listingLine{}}
	byPosition := map[listing.Position]*listingLine{}
	for _, line := range f.Lines {
		byPosition[line.Position] = &listingLine{File: text(of.FileName(line.File)), Number: line.Number, Text: text(line.Text)}
		out.Lines = append(out.Lines, byPosition[line.Position])
	}
	var unplaced *listingLine
	for _, block := range f.Blocks {
		line := byPosition[block.Position]
		if line == nil && unplaced == nil {
			unplaced = &listingLine{}
			out.Lines = append(out.Lines, unplaced)
		}
		line = cmp.Or(line, unplaced)
		line.add(costOf(block.Cost))
		for _, c := range block.Callees {
			line.addCallee(callee{text(c.Name), c.Weight.Period})
		}
		for _, step := range block.Steps {
			for _, in := range step.Bytecode {
				line.Code = append(line.Code, instruction{Bytecode: true, At: uint64(in.Index), Text: text(in.Text), Comment: text(in.Comment)})
			}
			for _, in := range step.Insts {
				line.Code = append(line.Code, instruction{At: in.Offset, Text: text(in.Text), Comment: text(in.Comment), cost: costOf(in.Cost)})
			}
		}
	}
	return out
}

func (l *listingLine) addCallee(c callee) {
	if i := slices.IndexFunc(l.Callees, func(known callee) bool { return known.Name == c.Name }); i >= 0 {
		l.Callees[i].Total += c.Total
	} else {
		l.Callees = append(l.Callees, c)
	}
}

// shape is equal for listings that can be merged line by line and instruction by instruction.
func (l *codeListing) shape() string {
	shape := fmt.Appendln(nil, l.Program)
	for _, f := range l.Functions {
		shape = fmt.Appendf(shape, "%q\n", f.Name)
		for _, line := range f.Lines {
			shape = fmt.Appendf(shape, "%q %d %q", line.File, line.Number, line.Text)
			for _, in := range line.Code {
				shape = fmt.Append(shape, " ", in.At, in.Bytecode)
			}
		}
	}
	return string(shape)
}

func (l *codeListing) merge(other *codeListing) {
	l.Samples += other.Samples
	l.add(other.cost)
	for i, f := range other.Functions {
		l.Functions[i].add(f.cost)
		for j, line := range f.Lines {
			own := l.Functions[i].Lines[j]
			own.add(line.cost)
			for _, c := range line.Callees {
				own.addCallee(c)
			}
			for k, in := range line.Code {
				own.Code[k].add(in.cost)
			}
		}
	}
}

// trim keeps the heaviest callees, and the instructions of as many lines as
// there is room for, heaviest first. It returns how many instructions it kept.
func (l *codeListing) trim(room int) (kept int) {
	var lines []*listingLine
	for _, f := range l.Functions {
		lines = append(lines, f.Lines...)
	}
	slices.SortStableFunc(lines, func(a, b *listingLine) int { return cmp.Compare(b.Total, a.Total) })
	cut := false
	for _, line := range lines {
		slices.SortStableFunc(line.Callees, func(a, b callee) int { return cmp.Compare(b.Total, a.Total) })
		if len(line.Callees) > maxCallees {
			others := callee{Name: text(fmt.Sprintf("(%d others)", len(line.Callees)-maxCallees+1))}
			for _, c := range line.Callees[maxCallees-1:] {
				others.Total += c.Total
			}
			line.Callees = append(line.Callees[:maxCallees-1], others)
		}
		if kept+len(line.Code) > room {
			line.Code, cut = nil, true
		}
		kept += len(line.Code)
	}
	if cut {
		l.Notes = append(l.Notes, "to keep this page small, some lines lack their instructions; bpfprof annotate shows them all")
	}
	return kept
}
