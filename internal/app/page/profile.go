package page

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

// Format returns the page as a format of export, for one job.
func Format() *export.Format {
	var annotator annotator
	var programs programTable
	return &export.Format{
		Name: "html", Help: "one page with a flame graph, a timeline and annotated BPF source", Extensions: []string{".html", ".htm"},
		Detail: stacks.ByFunction, Timed: true, Add: annotator.add,
		Finish: func(r *stacks.Recording) {
			programs.addLoads(r)
			annotator.finish(r, &programs)
		},
		Write: func(w io.Writer, job *export.Job) error {
			return writeProfile(w, &job.Profile, job.Chosen, &annotator, programs)
		},
	}
}

func writeProfile(w io.Writer, p *stacks.Profile, events []*stacks.Event, annotator *annotator, programs programTable) error {
	b := profileBuilder{Profile: p, programTable: programs, page: page{Notes: texts(p.Notes()), Duration: p.Duration()}}
	b.describe()
	b.addFrames()
	for _, event := range events {
		b.page.Views = append(b.page.Views, view{
			Event: text(event.Name), IsClock: resolve.UnitOf(event.Event) == unit.Nanoseconds, Recorded: event.Recorded.Period,
			Stacks: b.encodeStacks(event), Listings: annotator.listings(event),
		})
	}
	b.page.Programs = b.finish(p.Duration())
	return b.page.write(w)
}

type profileBuilder struct {
	*stacks.Profile
	programTable
	page                    page
	rootLabels, frameLabels []int32
}

func (b *profileBuilder) describe() {
	first := b.Recordings[0]
	b.page.Title = text(filepath.Base(first.Name))
	if more := len(b.Recordings) - 1; more > 0 {
		b.page.Title += text(fmt.Sprintf(" and %d more", more))
	}
	b.page.describeMachine("", first)
	if d := time.Duration(b.Duration()); d > 0 {
		step := time.Duration(1)
		for d/step >= 1000 {
			step *= 10
		}
		b.page.fact("Length", d.Round(step).String())
	}
}

// describeMachine leaves out the command line, which may hold secrets.
func (p *page) describeMachine(prefix string, r *stacks.Recording) {
	h := r.Header
	machine := slices.DeleteFunc([]string{h.Hostname, h.OSRelease, h.Arch, h.CPUDesc}, func(s string) bool { return s == "" })
	if h.CPUsOnline > 1 {
		machine = append(machine, fmt.Sprintf("%d CPUs", h.CPUsOnline))
	}
	if prefix != "" {
		p.fact(prefix, strings.Join(slices.Insert(machine, 0, r.Name), " · "))
		return
	}
	p.fact("Machine", strings.Join(machine, " · "))
	if start := r.WallStart; start != 0 {
		p.fact("Recorded", time.Unix(0, int64(start)).UTC().Format("2006-01-02 15:04:05 UTC"))
	}
}

func (b *profileBuilder) addFrames() {
	labels := ident.FunctionLabels{Group: ident.ByShortName}
	for _, l := range b.Frames {
		labels.Add(l)
	}
	for i, l := range b.Frames {
		f := frame{Name: unnamedFrame(l.Object.Name), Object: text(l.Object.Name), Category: ident.CategoryOf(l)}
		if fn := l.Function; fn != nil {
			f.Name, f.Inlined = text(labels.Label(l, fn.ShortName())), fn.Inlined
			f.Idle = fn.IsIdle()
			if fn.Name != fn.ShortName() {
				f.Symbol = text(fn.Name)
			}
		}
		if load := l.Object.Load; load != nil {
			f.Program = b.numberOf(load)
		}
		b.page.Frames, b.frameLabels = append(b.page.Frames, f), append(b.frameLabels, int32(i))
	}
	byComm := map[string]int32{}
	for _, c := range b.Contexts {
		if _, known := byComm[c.Thread.Comm]; !known {
			byComm[c.Thread.Comm] = int32(len(b.page.Frames))
			b.page.Frames = append(b.page.Frames, frame{Name: text(c.Thread.Comm)})
		}
		b.rootLabels = append(b.rootLabels, byComm[c.Thread.Comm])
	}
}

func (b *profileBuilder) encodeStacks(event *stacks.Event) []byte {
	var data stackData
	pathOf := slices.Repeat([]int32{-1}, b.Len())
	for path := range calltree.Paths(b.Profile, event, b.rootLabels, b.frameLabels) {
		// A shortened stack no longer tells the program, so one path may serve several.
		program, index := -1, int32(0)
		for _, entry := range path.Entries {
			if own := b.programOf(entry, path.Labels[len(path.Labels)-1]); own != program {
				program, index = own, data.addPath(path.Labels, own)
			}
			pathOf[entry] = index
		}
	}
	const mostBuckets, samplesPerBucket = 300, 25
	buckets := make([]stacks.Ticks, min(mostBuckets, max(event.Samples/samplesPerBucket, 1), max(b.Duration(), 1)))
	scale := float64(len(buckets)) / float64(max(b.Duration(), 1))
	for _, r := range b.Recordings {
		for _, tick := range r.Ticks.All() {
			if pathOf[tick.Entry] >= 0 {
				i := min(int(float64(r.Elapsed(tick.Time))*scale), len(buckets)-1)
				buckets[i].Append(stacks.Tick{Period: tick.Period, Entry: tick.Entry})
			}
		}
	}
	var cells []cell
	for _, bucket := range buckets {
		cells = cells[:0]
		for _, tick := range bucket.All() {
			cells = append(cells, cell{pathOf[tick.Entry], resolve.Weight{Samples: 1, Period: tick.Period}})
		}
		data.addBucket(cells)
	}
	return data.encode()
}

// programOf returns the number of the program or trampoline that an entry is charged to, or 0.
func (b *profileBuilder) programOf(entry, leaf int32) int {
	if load := b.Contexts[b.At(entry).Context].Load; load != nil {
		return b.numberOf(load)
	}
	if l := b.Frames[leaf]; l.Object.Kind == resolve.KindTrampoline && l.Function != nil {
		return b.number(programKey{name: l.Function.Name}, "trampoline")
	}
	return 0
}
