package page

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/diff"
)

type diffWriter struct {
	*diff.View
	programs  programTable
	frames    *frameTable
	contexts  distinct.Values[context]
	data      pathData
	labels    map[diffLabel]int32
	explainer explainer // of the side that is being added
}

type diffLabel struct {
	function diff.Function
	line     *diff.Row
}

// WriteDiff writes the page of a comparison, whose two buckets are its sides.
func WriteDiff(out io.Writer, v *diff.View) error {
	w := diffWriter{View: v, frames: newFrameTable(), labels: map[diffLabel]int32{}}
	result := page{Title: diffTitle(v.Old.Name, v.New.Name), Filters: filterFlags(v.Old.Recording, v.New.Recording), Notes: texts(v.Notes)}
	result.fact("Old", strings.Join(slices.Insert(machineFacts(v.Old.Header), 0, v.Old.Name), " · "))
	result.fact("New", strings.Join(slices.Insert(machineFacts(v.New.Header), 0, v.New.Name), " · "))
	if v.Outcome.Doubt != "" {
		result.Notes = append(result.Notes, text(v.Outcome.Doubt))
	}
	oldLines, newLines := v.BPFLines()
	w.addSide(v.Old, oldLines)
	w.addSide(v.New, newLines)
	result.Changes = w.changes()
	result.Views = []view{{Event: text(v.New.Event.Name), Unit: resolve.UnitOf(v.New.Event.Event).String(), HasStacks: v.HasStacks, Stacks: w.data.encode()}}
	result.Programs = w.programs.list(w.frames)
	result.Frames = w.frames.list
	result.Contexts = w.contexts.List()
	return result.write(out)
}

// diffTitle has as much of the end of each path as tells them apart.
func diffTitle(old, current string) text {
	a := strings.Split(filepath.Clean(old), "/")
	b := strings.Split(filepath.Clean(current), "/")
	kept := 1
	for kept < min(len(a), len(b)) && a[len(a)-kept] == b[len(b)-kept] {
		kept++
	}
	return text(path.Join(a[len(a)-kept:]...) + " → " + path.Join(b[len(b)-kept:]...))
}

func (w *diffWriter) programNumber(p diff.Program) int {
	if p.Name == "" {
		return 0
	}
	return w.programs.numberOf(ident.Program{Name: p.Label()})
}

// label returns the label of the function at l or, with a line, of that line in it.
func (w *diffWriter) label(s *diff.Side, l *resolve.Location, line *diff.Row) int32 {
	f := s.FunctionOf(l)
	key := diffLabel{f, line}
	if label, known := w.labels[key]; known {
		return label
	}
	added := frame{
		Name: text(f.Name), Object: text(f.Object), Category: f.Category, Kind: kindOf(l),
		Program: w.programNumber(f.Program), Inlined: f.Inlined, Why: w.explainer.causeOf(l),
	}
	if f.Name == diff.Unknown {
		added.Name = unnamedFrame(f.Object)
	}
	if f.Name == diff.Unknown && added.Why == "" {
		added.Why = "only one recording can name this code, so its functions cannot be compared; the notes say what the other lacks"
	}
	if line != nil {
		added.Kind = lineFrame
		added.Function = added.Name
		added.Name = text(line.Line().String() + "  " + strings.TrimSpace(line.Line().Text))
	}
	label := w.frames.add(added)
	w.labels[key] = label
	if line == nil && added.Program != 0 && f.Name == f.Program.Name && !f.Inlined {
		w.programs.numbered[added.Program-1].Frame = label
	}
	return label
}

// addSide adds a side's stacks, with a frame for the line beneath each BPF
// function. It leaves out the names of threads, which often have a number or a
// version in them, and all callers unless both sides have them.
func (w *diffWriter) addSide(s *diff.Side, lines []*diff.Row) {
	w.explainer = newExplainer(s.Profile)
	p := s.Profile
	frameLabels := make([]int32, len(p.Frames))
	functionOf := map[int32]int32{}
	for i, l := range p.Frames {
		frameLabels[i] = w.label(s, l, lines[i])
		if lines[i] != nil {
			functionOf[frameLabels[i]] = w.label(s, l, nil)
		}
	}
	contexts := make([]int32, len(p.Contexts))
	for i, c := range p.Contexts {
		var own context
		if c.Part == resolve.PartSelf || c.Payer != nil && w.HasStacks {
			own = context{Program: w.programNumber(s.ProgramOf(c.Payer)), Part: c.Part.String()}
		}
		contexts[i] = int32(w.contexts.IndexOf(own))
	}
	var cells bucket
	var labels []int32
	for stack := range calltree.Paths(p, s.Event, contexts, frameLabels) {
		frames := stack.Labels[1:]
		if !w.HasStacks {
			frames = frames[len(frames)-1:]
		}
		labels = labels[:0]
		for _, label := range frames {
			if w.frames.list[label].Kind == lineFrame {
				labels = append(labels, functionOf[label])
			}
			labels = append(labels, label)
		}
		cells.add(w.data.addPath(labels, int(stack.Labels[0])), stack.Weight)
	}
	w.data.buckets = append(w.data.buckets, cells)
}
