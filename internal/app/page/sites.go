package page

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// siteTable keeps where in BPF code each sample was, so that the source and the maps can follow
// the reader's selection. A site is a call, and then a spot for each BPF function on the stack, innermost first.
type siteTable struct {
	stacks.Table
	ticks    stacks.Ticks // on the profile's clock
	contexts distinct.Values[siteContext]
	calls    distinct.Values[call]
	maps     []*bpfMap
	mapByID  map[mapID]int // numbers
	code     codeTable

	// These are of the current recording.
	store      *stacks.Store
	storeTicks stacks.Ticks
	stack      []resolve.Frame
}

type siteContext struct {
	event  *stacks.Event
	thread int
}

// call is what BPF code was doing.
type call struct {
	Callee text `json:"callee,omitempty"` // the function that was running, unless that is the innermost spot's
	Map    int  `json:"map,omitempty"`    // a number
	InLock bool `json:"inLock,omitempty"`
}

type mapID struct {
	id   uint32
	name string
}

type bpfMap struct {
	Name     text   `json:"name"`
	ID       uint32 `json:"id,omitempty"`
	Type     string `json:"type,omitempty"`
	Memory   uint64 `json:"memory,omitempty"`
	Capacity string `json:"capacity,omitempty"`
}

// add takes a sample that has a Load. It walks the stack as annotate does.
func (t *siteTable) add(s *resolve.Sample) {
	if t.store == nil {
		t.store = &stacks.Store{Observe: func(tick stacks.Tick, _ uint32) { t.storeTicks.Append(tick) }}
	}
	t.stack = append(t.stack[:0], resolve.Frame{Location: s.Leaf})
	t.addFrame(s.Caller)
	for _, frame := range s.Stack {
		if frame.Interrupt || frame.Object.Kind == resolve.KindUser {
			break
		}
		t.addFrame(frame.Location)
	}
	t.store.Add(s, t.stack, stacks.Mark{Time: s.Time, Tag: uint32(keys.Map.OfSample(nil, s))})
}

func (t *siteTable) addFrame(l *resolve.Location) {
	if l == nil || l.Object.Load == nil || l.Function == nil || l.Function.Inlined {
		return
	}
	if !slices.ContainsFunc(t.stack, func(f resolve.Frame) bool { return f.Function == l.Function }) {
		t.stack = append(t.stack, resolve.Frame{Location: l})
	}
}

// finish puts a recording's sites in terms that outlast its session.
func (t *siteTable) finish(r *stacks.Recording, threads *threadTable, programs *programTable) {
	store := t.store
	if store == nil {
		return
	}
	store.Flush()
	spots := t.code.spotsOf(r.Session, store.Frames, programs)
	var batch stacks.Batch
	var frames []int32
	for _, entry := range store.All() {
		c := &store.Contexts[entry.Context]
		frames = store.AppendStack(frames[:0], entry)
		start := len(batch.Frames)
		batch.Frames = append(batch.Frames, t.callOf(c, frames))
		for _, frame := range frames {
			if spot := spots[frame]; spot != nil {
				spot.count(entry.Samples)
				batch.Frames = append(batch.Frames, spot.index)
			}
		}
		context := t.contexts.IndexOf(siteContext{r.EventOf(c.Event), threads.indexOf(c.Thread)})
		batch.Samples = append(batch.Samples, stacks.Sample{Context: int32(context), Depth: int32(len(batch.Frames) - start)})
	}
	t.Add(&batch)
	for _, tick := range t.storeTicks.All() {
		t.ticks.Append(stacks.Tick{Time: r.Elapsed(tick.Time), Period: tick.Period, Entry: batch.Samples[tick.Entry].Entry})
	}
	t.store = nil
	t.storeTicks = stacks.Ticks{}
	t.stack = nil
}

func (t *siteTable) callOf(c *stacks.Context, frames []int32) int32 {
	own := call{InLock: c.InLock}
	leaf := t.store.Frames[frames[0]]
	caller := leaf
	if leaf.Object.Load == nil {
		own.Callee = "unknown code"
		if leaf.Function != nil {
			own.Callee = text(leaf.Function.ShortName())
		}
		caller = t.store.Frames[frames[min(1, len(frames)-1)]]
	}
	if isMapOperation := c.Tag != 0; isMapOperation {
		use, _ := caller.MapUse()
		own.Map = t.mapNumber(use.Map)
	}
	return int32(t.calls.IndexOf(own))
}

// mapNumber takes nil for a map that cannot be told.
func (t *siteTable) mapNumber(m *bpfprog.Map) int {
	own := bpfMap{Name: keys.UnknownMap}
	if m != nil {
		own = bpfMap{Name: text(cmp.Or(m.Name, "[unnamed]")), ID: m.ID, Type: m.Type.String(), Memory: m.Memory}
		if capacity, what := m.Capacity(); capacity > 0 {
			own.Capacity = unit.Commas(uint64(capacity)) + " " + what
		}
	}
	id := mapID{own.ID, string(own.Name)}
	if t.mapByID[id] == 0 {
		if t.mapByID == nil {
			t.mapByID = map[mapID]int{}
		}
		t.maps = append(t.maps, &own)
		t.mapByID[id] = len(t.maps)
	}
	known := t.maps[t.mapByID[id]-1]
	known.Memory = max(known.Memory, own.Memory)
	return t.mapByID[id]
}

// encode returns an event's sites as paths, whose context is their thread.
func (t *siteTable) encode(event *stacks.Event, c clock) []byte {
	data := pathData{buckets: make([]bucket, c.Buckets)}
	pathOf := slices.Repeat([]int32{-1}, t.Len())
	var labels []int32
	for i, entry := range t.All() {
		if context := t.contexts.Entries[entry.Context]; context.event == event {
			labels = t.AppendStack(labels[:0], entry)
			pathOf[i] = data.addPath(labels, context.thread)
		}
	}
	for _, tick := range t.ticks.All() {
		if path := pathOf[tick.Entry]; path >= 0 {
			data.addTick(c, path, tick, false)
		}
	}
	return data.encode()
}

func (t *siteTable) publish(r *recording, programs *programTable) {
	r.Listings = t.code.publish()
	r.Calls = t.calls.List()
	r.Maps = append([]*bpfMap{}, t.maps...)
	r.Spots = append([]*spot{}, t.code.spots...)
	for _, s := range r.Spots {
		s.Program = programs.numberOf(s.program.id)
		if s.listing != nil {
			s.Listing = s.listing.number
		}
	}
}
