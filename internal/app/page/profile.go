package page

import (
	"io"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

// recording is what the page of a profile has and that of a comparison lacks.
type recording struct {
	clock
	// Start is the time 0 of a single recording on its own clock, in digits, since a script's numbers would round it.
	Start       string         `json:"start,omitempty"`
	CPUs        uint32         `json:"cpus"`
	Processes   []process      `json:"processes"`
	Threads     []thread       `json:"threads"`
	Owners      []owner        `json:"owners"`
	Capacity    runs           `json:"capacity"`
	UntimedRuns bool           `json:"untimedRuns,omitempty"`
	Listings    []*codeListing `json:"listings"`
	Spots       []*spot        `json:"spots"`
	Calls       []call         `json:"calls"`
	Maps        []*bpfMap      `json:"maps"`
}

type profileWriter struct {
	*collector
	profile   *stacks.Profile
	recording recording
	frames    *frameTable
	contexts  distinct.Values[context]

	explainer explainer
	functions ident.FunctionLabels
	labels    []int32 // for each of the profile's frames, or -1
	variants  map[frameVariant]int32
}

// frameVariant is one of the labels of a frame that means different things in different stacks.
type frameVariant struct {
	frame   int32
	program int
	idle    bool
}

func (c *collector) write(out io.Writer, job *export.Job) error {
	w := profileWriter{collector: c, profile: &job.Profile, frames: newFrameTable(), variants: map[frameVariant]int32{}, explainer: newExplainer(&job.Profile)}
	w.start(job.Chosen)
	result := page{Recording: &w.recording}
	result.describe(w.profile)
	for _, event := range job.Chosen {
		result.Views = append(result.Views, w.view(event))
	}
	c.sites.publish(&w.recording, &c.programs)
	result.Programs = c.programs.list(w.frames)
	for _, p := range result.Programs {
		p.fit(w.recording.clock)
	}
	w.recording.Owners = c.programs.owners.List()
	result.Frames = w.frames.list
	result.Contexts = w.contexts.List()
	return result.write(out)
}

func (w *profileWriter) start(events []*stacks.Event) {
	p := w.profile
	var mostSamples uint64
	for _, event := range events {
		mostSamples = max(mostSamples, event.Recorded.Samples)
	}
	r := &w.recording
	r.clock = newClock(p.Duration(), mostSamples)
	if len(p.Recordings) == 1 {
		r.Start = strconv.FormatUint(p.Recordings[0].Start, 10)
	}
	for _, each := range p.Recordings {
		r.CPUs = max(r.CPUs, each.Header.CPUsOnline)
	}
	r.Capacity = w.programs.capacity
	r.Capacity.fit(r.clock)
	r.UntimedRuns = w.programs.untimed
	r.Threads = w.threads.threadList()
	r.Processes = w.threads.processList(w.samplesByProcess(), w.frames)

	w.functions.Group = ident.ByShortName
	for _, l := range p.Frames {
		w.functions.Add(l)
	}
	w.labels = slices.Repeat([]int32{-1}, len(p.Frames))
}

func (w *profileWriter) samplesByProcess() []uint64 {
	byContext := make([]uint64, len(w.profile.Contexts))
	for _, entry := range w.profile.All() {
		byContext[entry.Context] += entry.Samples
	}
	samples := make([]uint64, len(w.threads.processes.Entries))
	for i, c := range w.profile.Contexts {
		samples[w.recording.Threads[w.threads.indexOf(c.Thread)].Process] += byContext[i]
	}
	return samples
}

func (w *profileWriter) view(event *stacks.Event) view {
	facts := w.factsOf(event.Event)
	v := view{
		Event: text(event.Name), Unit: resolve.UnitOf(event.Event).String(), HasStacks: facts.hasStacks, Scale: 1,
		Waits: resolve.IsWaits(event.Event), WholeMachine: !facts.partOfMachine, Sources: map[int]string{},
		Stacks: w.encodeStacks(event), Sites: w.sites.encode(event, w.recording.clock), Rejected: w.rejected(facts),
	}
	if facts.sampled > 0 {
		v.Scale = facts.scaled / facts.sampled
	}
	for p, source := range facts.sources {
		if source != ledger.Sampled {
			v.Sources[p.number] = source.String()
		}
	}
	return v
}

func (w *profileWriter) rejected(facts *eventFacts) (sums [][2]uint64) {
	if facts.rejected.Len() == 0 {
		return nil
	}
	data := pathData{buckets: make([]bucket, w.recording.Buckets)}
	for _, tick := range facts.rejected.All() {
		data.addTick(w.recording.clock, 0, tick, tick.Entry == 1)
	}
	for _, cells := range data.buckets {
		var sum resolve.Weight
		for _, c := range cells {
			sum.Add(c.Weight)
		}
		sums = append(sums, [2]uint64{sum.Samples, sum.Period})
	}
	return sums
}

func (w *profileWriter) contextOf(c *stacks.Context) int {
	own := context{Thread: w.threads.indexOf(c.Thread), Part: c.Part.String()}
	if c.Payer != nil {
		holder, _ := c.Payer.Owner()
		own.Program = w.programs.numberOf(ident.ProgramOf(c.Payer))
		own.Owner = w.programs.ownerNumber(holder)
	}
	return w.contexts.IndexOf(own)
}

func (w *profileWriter) encodeStacks(event *stacks.Event) []byte {
	p := w.profile
	contexts := make([]int32, len(p.Contexts))
	for i := range contexts {
		contexts[i] = int32(w.contextOf(&p.Contexts[i]))
	}
	frames := make([]int32, len(p.Frames))
	for i := range frames {
		frames[i] = int32(i)
	}
	data := pathData{buckets: make([]bucket, w.recording.Buckets)}
	pathOf := slices.Repeat([]int32{-1}, p.Len())
	var labels []int32
	var isWait []bool // by path
	for path := range calltree.Paths(p, event, contexts, frames) {
		labels = w.appendLabels(labels[:0], event, &w.contexts.Entries[path.Labels[0]], path.Labels[1:])
		index := data.addPath(labels, int(path.Labels[0]))
		isWait = append(isWait, w.frames.list[labels[len(labels)-1]].Kind == waitFrame)
		for _, entry := range path.Entries {
			pathOf[entry] = index
		}
	}
	for _, r := range p.Recordings {
		for _, tick := range r.Ticks.All() {
			if path := pathOf[tick.Entry]; path >= 0 {
				tick.Time = r.Elapsed(tick.Time)
				data.addTick(w.recording.clock, path, tick, isWait[path])
			}
		}
	}
	return data.encode()
}

// appendLabels appends the labels of a process and of a stack's frames, outermost first.
func (w *profileWriter) appendLabels(labels []int32, event *stacks.Event, c *context, frames []int32) []int32 {
	process := &w.recording.Processes[w.recording.Threads[c.Thread].Process]
	labels = append(labels, process.Group)
	for _, frame := range frames {
		label := w.labels[frame]
		if label < 0 {
			label = w.label(frame, c.Program)
		}
		// A run of one object's unnamed frames says no more than one does.
		if label != labels[len(labels)-1] || w.profile.Frames[frame].Function != nil {
			labels = append(labels, label)
		}
	}
	leaf := frames[len(frames)-1]
	switch l := w.profile.Frames[leaf]; {
	case l.Function != nil || l.Object.Mode != perffile.ModeKernel:
	case c.Part == resolve.PartSelf.String(): // such as a seccomp filter, which has no symbol
		labels[len(labels)-1] = w.variant(frameVariant{frame: leaf, program: c.Program})
	case c.Program == 0 && process.PID == 0 && event.Attr.SampleType&perffile.SampleTID != 0:
		// Without the kernel's symbols, only the task tells that a CPU had nothing to do.
		labels[len(labels)-1] = w.variant(frameVariant{frame: leaf, idle: true})
	}
	return labels
}

// label returns the label of a frame in a stack that a program pays for. The copies of a
// program share their frames, but one on another attach point is another program.
func (w *profileWriter) label(frame int32, payer int) int32 {
	load := w.profile.Frames[frame].Object.Load
	if load == nil {
		w.labels[frame] = w.frames.add(w.frameOf(frameVariant{frame: frame}))
		return w.labels[frame]
	}
	if payer != 0 {
		if id := w.programs.numbered[payer-1].id; id.Tag == load.Tag && id.Name == load.Name() {
			return w.variant(frameVariant{frame: frame, program: payer})
		}
	}
	return w.variant(frameVariant{frame: frame, program: w.programs.numberOf(ident.ProgramOf(load))})
}

func (w *profileWriter) variant(v frameVariant) int32 {
	if label, known := w.variants[v]; known {
		return label
	}
	label := w.frames.add(w.frameOf(v))
	w.variants[v] = label
	if l := w.profile.Frames[v.frame]; v.program != 0 && (l.Function == nil || isMain(l) && ident.FunctionOf(l).Start == 0) {
		w.programs.numbered[v.program-1].Frame = label
	}
	return label
}

func (w *profileWriter) frameOf(v frameVariant) frame {
	l := w.profile.Frames[v.frame]
	f := frame{
		Name: unnamedFrame(l.Object.Name), Object: text(l.Object.Name), Category: ident.CategoryOf(l),
		Kind: kindOf(l), Program: v.program, Why: w.explainer.causeOf(l),
	}
	if v.idle {
		f.Kind = idleFrame
	}
	if v.program != 0 && l.Function == nil {
		f = frame{Name: text(w.programs.numbered[v.program-1].id.Name), Object: "[bpf]", Category: ident.CategoryBPF, Program: v.program}
	}
	if function := l.Function; function != nil {
		f.Name = text(w.functions.Label(l, function.ShortName()))
		f.Inlined = function.Inlined
		if function.Name != function.ShortName() {
			f.Symbol = text(function.Name)
		}
	}
	return f
}
