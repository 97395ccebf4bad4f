package page

import (
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/view/diff"
)

// changes is what a comparison adds to a page, whose two buckets are its sides.
type changes struct {
	Level   string     `json:"level"` // the table to show first
	Drift   float64    `json:"drift"`
	Wholes  [2]uint64  `json:"wholes"`
	Samples [2]uint64  `json:"samples"`
	Tables  []rowTable `json:"tables"`
	Runs    []runCost  `json:"runs"`
}

type rowTable struct {
	Level   string      `json:"level"`
	Rows    []changeRow `json:"rows"`
	Omitted int         `json:"omitted"`
}

type changeRow struct {
	Name     text         `json:"name"`
	Object   text         `json:"object"`
	Function text         `json:"function,omitempty"`
	Program  int          `json:"program,omitempty"` // index + 1
	Position text         `json:"position,omitempty"`
	File     text         `json:"file,omitempty"`
	Number   int          `json:"number,omitempty"`
	Text     text         `json:"text,omitempty"`
	OldText  text         `json:"oldText,omitempty"` // where it was edited
	Old      float64      `json:"old"`
	New      float64      `json:"new"`
	Noise    float64      `json:"noise"`
	Verdict  diff.Verdict `json:"verdict"`
}

type runCost struct {
	Name text    `json:"name"`
	Old  float64 `json:"old"`
	New  float64 `json:"new"`
}

// maxChangeRows bounds the rows of each table that are neither changed nor BPF.
const maxChangeRows = 2000

// WriteDiff writes the page of a comparison, which opens on the table of its level.
func WriteDiff(w io.Writer, v *diff.View) error {
	c, first := v.Comparison, v.Level
	if first == diff.ByObject || first == diff.ByCommand { // the page has no such tables
		first = diff.ByFunction
	}
	b := diffBuilder{labels: map[diffLabel]int32{}}
	b.page = page{
		Title: diffTitle(c.Old.Name, c.New.Name), Notes: texts(c.Notes), Frames: []frame{},
		Changes: &changes{
			Level: first.String(), Drift: c.Drift, Runs: []runCost{},
			Wholes: [2]uint64{c.Old.Whole.Period, c.New.Whole.Period}, Samples: [2]uint64{c.Old.Whole.Samples, c.New.Whole.Samples},
		},
	}
	b.page.describeMachine("Old", c.Old.Recording)
	b.page.describeMachine("New", c.New.Recording)
	oldLines, newLines := c.BPFLines()
	b.addSide(c.Old, oldLines, c.HasStacks)
	b.addSide(c.New, newLines, c.HasStacks)
	for _, level := range []diff.Level{diff.ByFunction, diff.ByProgram, diff.ByLine} {
		b.addTable(level, c.Rows(level))
	}
	for _, r := range c.RunCosts() {
		b.page.Changes.Runs = append(b.page.Changes.Runs, runCost{text(r.Program.Label()), r.Old, r.New})
	}
	b.page.Views = []view{{Event: text(c.New.Event.Name), Stacks: b.data.encode(), Listings: []*codeListing{}}}
	b.page.Programs = b.finish(0)
	return b.page.write(w)
}

// diffTitle has as much of the end of each path as tells them apart.
func diffTitle(old, current string) text {
	a, b := strings.Split(filepath.Clean(old), "/"), strings.Split(filepath.Clean(current), "/")
	kept := 1
	for kept < min(len(a), len(b)) && a[len(a)-kept] == b[len(b)-kept] {
		kept++
	}
	return text(path.Join(a[len(a)-kept:]...) + " → " + path.Join(b[len(b)-kept:]...))
}

type diffBuilder struct {
	programTable
	page   page
	data   stackData
	labels map[diffLabel]int32
}

type diffLabel struct {
	function diff.Function
	line     *diff.Row
}

func (b *diffBuilder) programNamed(name string) int {
	if name == "" {
		return 0
	}
	return b.number(programKey{name: name}, "")
}

// label returns the label of a function or, with a line, of that line in it.
func (b *diffBuilder) label(f diff.Function, line *diff.Row) int32 {
	key := diffLabel{f, line}
	if _, known := b.labels[key]; !known {
		added := frame{Name: text(f.Name), Object: text(f.Object), Category: f.Category, Program: b.programNamed(f.Program.Label())}
		if f.Name == diff.Unknown {
			added.Name = unnamedFrame(f.Object)
		}
		if line != nil {
			added.Function, added.Name = added.Name, text(line.Line().String()+"  "+strings.TrimSpace(line.Line().Text))
		}
		b.labels[key], b.page.Frames = int32(len(b.page.Frames)), append(b.page.Frames, added)
	}
	return b.labels[key]
}

// addSide adds a side's stacks, with a frame for the line beneath each BPF
// function. It leaves out the names of threads, which often have a number or a
// version in them, and all callers unless both sides have them.
func (b *diffBuilder) addSide(s *diff.Side, lines []*diff.Row, withCallers bool) {
	p := s.Profile
	frameLabels, functionOf := make([]int32, len(p.Frames)), map[int32]int32{}
	for i, l := range p.Frames {
		f := s.FunctionOf(l)
		if frameLabels[i] = b.label(f, lines[i]); lines[i] != nil {
			functionOf[frameLabels[i]] = b.label(f, nil)
		}
	}
	// The root tells programs apart, for stacks that lack their frames.
	programs := make([]int32, len(p.Contexts))
	for i, c := range p.Contexts {
		if c.Load != nil {
			programs[i] = int32(b.programNamed(s.ProgramOf(c.Load).Label()))
		}
	}
	var cells []cell
	for stack := range calltree.Paths(p, s.Event, programs, frameLabels) {
		program, frames := int(stack.Labels[0]), stack.Labels[1:]
		if !withCallers {
			frames = frames[len(frames)-1:]
			program = b.page.Frames[frames[0]].Program
		}
		labels := make([]int32, 0, len(frames)+2)
		for _, label := range frames {
			if b.page.Frames[label].Function != "" {
				labels = append(labels, functionOf[label])
			}
			labels = append(labels, label)
		}
		cells = append(cells, cell{b.data.addPath(labels, program), stack.Weight})
	}
	b.data.addBucket(cells)
}

func (b *diffBuilder) addTable(level diff.Level, rows []*diff.Row) {
	table := rowTable{Level: level.String(), Rows: []changeRow{}}
	for i, r := range rows {
		if i >= maxChangeRows && r.Verdict() == diff.Noise && r.Program.Name == "" {
			table.Omitted++
			continue
		}
		row := changeRow{
			Name: text(r.Qualified()), Object: text(r.Object), Function: text(r.Name), Program: b.programNamed(r.Program.Label()),
			Old: r.Old.Percent, New: r.New.Percent, Noise: r.Noise, Verdict: r.Verdict(),
		}
		if line := r.Line(); line.Number != 0 {
			row.Position, row.File, row.Number, row.Text = text(r.Position()), text(path.Base(line.File)), line.Number, text(line.Text)
			if r.Old.Line.Text != line.Text {
				row.OldText = text(r.Old.Line.Text)
			}
		}
		table.Rows = append(table.Rows, row)
	}
	b.page.Changes.Tables = append(b.page.Changes.Tables, table)
}
