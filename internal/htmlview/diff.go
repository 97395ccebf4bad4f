package htmlview

import (
	"io"
	"path"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/diff"
)

// changes is what a comparison adds to a page, whose two buckets are its sides.
type changes struct {
	Level   string     `json:"level"` // the table to show first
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

// WriteDiff writes the page of a comparison, which opens on the table of the given level.
func WriteDiff(w io.Writer, c *diff.Comparison, first diff.Level) error {
	b := diffBuilder{labels: map[diff.Function]int32{}}
	b.page = page{
		Title: text(filepath.Base(c.Old.Name) + " → " + filepath.Base(c.New.Name)), Notes: texts(c.Notes), Frames: []frame{},
		Changes: &changes{
			Level: first.String(), Runs: []runCost{},
			Wholes: [2]uint64{c.Old.Whole.Period, c.New.Whole.Period}, Samples: [2]uint64{c.Old.Whole.Samples, c.New.Whole.Samples},
		},
	}
	b.page.describeMachine("Old", c.Old.Recording)
	b.page.describeMachine("New", c.New.Recording)
	b.addSide(c.Old)
	b.addSide(c.New)
	for _, level := range []diff.Level{diff.ByFunction, diff.ByProgram, diff.ByLine} {
		b.addTable(level, c.Rows(level))
	}
	for _, r := range c.RunCosts() {
		b.page.Changes.Runs = append(b.page.Changes.Runs, runCost{text(r.Program), r.Old.NanosPerRun(), r.New.NanosPerRun()})
	}
	b.page.Views = []view{{Event: text(c.New.Event.Name), Stacks: b.data.encode(), Listings: []*listing{}}}
	b.page.Programs = b.finish(0)
	return b.page.write(w)
}

type diffBuilder struct {
	programTable
	page   page
	data   stackData
	labels map[diff.Function]int32
}

func (b *diffBuilder) programNamed(name string) int {
	if name == "" {
		return 0
	}
	return b.number(programKey{name: name}, "")
}

// addSide leaves out the names of threads, which often have a number or a version in them.
func (b *diffBuilder) addSide(s *diff.Side) {
	p := s.Profile
	frameLabels := make([]int32, len(p.Frames))
	for i, l := range p.Frames {
		f := s.FunctionOf(l)
		if _, known := b.labels[f]; !known {
			b.labels[f] = int32(len(b.page.Frames))
			b.page.Frames = append(b.page.Frames, frame{Name: text(f.Name), Object: text(f.Object), Category: f.Category, Program: b.programNamed(f.Program)})
		}
		frameLabels[i] = b.labels[f]
	}
	var cells []cell
	for _, stack := range p.Paths(s.Event, make([]int32, len(p.Contexts)), frameLabels) {
		cells = append(cells, cell{b.data.addPath(stack.Labels[1:], 0), stack.Weight})
	}
	b.data.addBucket(cells)
}

func (b *diffBuilder) addTable(level diff.Level, rows []*diff.Row) {
	table := rowTable{Level: level.String(), Rows: []changeRow{}}
	for i, r := range rows {
		if i >= maxChangeRows && r.Verdict() == diff.Noise && r.Program == "" {
			table.Omitted++
			continue
		}
		row := changeRow{
			Name: text(r.Qualified()), Object: text(r.Object), Function: text(r.Name), Program: b.programNamed(r.Program),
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
