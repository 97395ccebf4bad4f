//go:build linux

package recorder

import (
	"maps"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

// A batch is one round, ready to be written in the order of its fields.
type batch struct {
	time     time.Time
	taken    uint64 // the same, on the clock of the samples
	cpuTimes []perffile.CPUTime
	newIDs   map[*perffile.Event][]uint64
	notes    []perffile.Note
	programs []*bpfprog.Program
	news     [][]byte                    // PrivateProgram payloads
	runs     map[uint32]bpfprog.RunStats // since the batch before
	runSpan  runSpan                     // in which runs were counted
	sideBand []byte                      // records about processes, symbols and programs
	table    *kernelsym.Table            // nil if the kernel is not sampled or its symbols are hidden
	kernel   []uint64                    // the sampled kernel addresses
	objects  []sampledObject
	samples  blocks // and the records that only make sense among them

	isOpening   bool // it restates what came before this output
	unloaded    []uint32
	first, last uint64 // the times of the samples
	stats       Stats
}

func (b *batch) isEmpty() bool {
	return len(b.newIDs)+len(b.notes)+len(b.programs)+len(b.news)+len(b.runs)+len(b.sideBand)+b.samples.size() == 0 &&
		b.stats == Stats{} && !slices.ContainsFunc(b.cpuTimes, func(t perffile.CPUTime) bool { return t.Running > 0 || t.Stopped })
}

// A sampledObject is a file with a build id in which a process was sampled.
type sampledObject struct {
	object object
	pid    int32
}

// A state is all that a recording has said so far and that still holds.
type state struct {
	event      *perffile.Event
	processes  processes
	symbols    map[uint64]timed[perffile.Ksymbol]
	jitPages   jitPages // of symbols
	loads      map[uint32]timed[perffile.BPFEvent]
	cgroups    []byte // their records; the kernel reports no removals
	notes      []perffile.Note
	namespaces map[int32]perffile.Namespaces // by thread

	catalog   *bpfprog.Catalog // nil when no further file will be started
	recentBTF btfWindow
	unloaded  []uint32 // by the last batch
}

type timed[T perffile.Ksymbol | perffile.BPFEvent] struct {
	record T
	time   uint64
}

func newState(event *perffile.Event, keepPrograms bool) *state {
	s := &state{
		namespaces: map[int32]perffile.Namespaces{},
		event:      event, processes: processes{byPID: map[int32]*process{}},
		symbols: map[uint64]timed[perffile.Ksymbol]{}, jitPages: jitPages{}, loads: map[uint32]timed[perffile.BPFEvent]{},
	}
	if keepPrograms {
		s.catalog = &bpfprog.Catalog{}
	}
	return s
}

func (s *state) apply(b *batch) {
	s.processes.settle()
	s.applyRecords(b.sideBand)
	s.applyPrivate(b)
}

// applyRecords ignores decoding errors: the records are the kernel's or our own.
func (s *state) applyRecords(sideBand []byte) {
	for rec := range perffile.Records(sideBand) {
		time := s.event.ParseSampleID(rec).Time
		switch rec.Type {
		case perffile.RecordMmap, perffile.RecordMmap2:
			m, _ := rec.Mmap()
			s.processes.mmap(m)
		case perffile.RecordComm:
			comm, _ := rec.Comm()
			s.processes.comm(comm, time)
		case perffile.RecordFork, perffile.RecordExit:
			task, _ := rec.Task()
			s.processes.task(task)
			if task.Exit {
				delete(s.namespaces, task.TID)
			}
		case perffile.RecordNamespaces:
			entered, _ := rec.Namespaces()
			s.namespaces[entered.TID] = entered
		case perffile.RecordCgroup:
			group, _ := rec.Cgroup()
			s.cgroups = group.Append(s.cgroups, s.event, perffile.SampleID{})
		case perffile.RecordKsymbol:
			symbol, _ := rec.Ksymbol()
			if s.jitPages.count(s.symbols[symbol.Addr].record, -1); symbol.Unregister {
				delete(s.symbols, symbol.Addr)
			} else {
				s.jitPages.count(symbol, 1)
				s.symbols[symbol.Addr] = timed[perffile.Ksymbol]{symbol, time}
			}
		case perffile.RecordBPFEvent:
			if event, _ := rec.BPFEvent(); event.Type == perffile.BPFLoad {
				s.loads[event.ID] = timed[perffile.BPFEvent]{event, time}
			} else {
				delete(s.loads, event.ID)
			}
		}
	}
}

// applyPrivate ignores decoding errors too: the payloads have just been encoded.
func (s *state) applyPrivate(b *batch) {
	s.notes = append(s.notes, b.notes...)
	if s.catalog == nil {
		return
	}
	for _, id := range s.unloaded {
		s.catalog.Forget(id)
	}
	s.unloaded = b.unloaded
	for _, p := range b.programs {
		if btf := p.BTF(); s.recentBTF.needs(btf) {
			_ = s.catalog.AddBTF(btf.Payload())
		}
		_ = s.catalog.AddProgram(p.Payload())
	}
	for _, news := range b.news {
		_ = s.catalog.AddProgram(news)
	}
}

// opening returns the batch with which a new file starts.
func (s *state) opening() *batch {
	b := &batch{isOpening: true, notes: s.notes, programs: s.catalog.All(), sideBand: s.processes.appendRecords(slices.Clone(s.cgroups), s.event)}
	for _, tid := range slices.Sorted(maps.Keys(s.namespaces)) {
		b.sideBand = s.namespaces[tid].Append(b.sideBand, s.event, perffile.SampleID{})
	}
	for _, addr := range slices.Sorted(maps.Keys(s.symbols)) {
		b.sideBand = s.symbols[addr].record.Append(b.sideBand, s.event, perffile.SampleID{})
	}
	for _, id := range slices.Sorted(maps.Keys(s.loads)) {
		b.sideBand = s.loads[id].record.Append(b.sideBand, s.event, perffile.SampleID{})
	}
	return b
}

// A btfWindow lists the BTF objects that the latest programs used. A Catalog
// keeps those, and may have dropped any other.
type btfWindow []uint32

// needs reports whether btf, which may be nil, must precede the next program.
func (w *btfWindow) needs(btf *bpfprog.BTF) bool {
	const size = 32
	if btf == nil {
		return false
	}
	i := slices.Index(*w, btf.ID)
	if i >= 0 || len(*w) == size {
		*w = slices.Delete(*w, max(i, 0), max(i, 0)+1)
	}
	*w = append(*w, btf.ID)
	return i < 0
}
