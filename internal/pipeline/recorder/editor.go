//go:build linux

package recorder

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// An editor turns the source's rounds into batches.
type editor struct {
	source        *source
	programs      *capturer // nil when they cannot be read
	kernel        *kernel
	notes         *notebook
	state         *state
	describer     describer
	scanner       scanner
	events        map[*perfevent.Event]*perffile.Event // dummies stand for the first event
	first         *perffile.Event
	waitEvent     *perffile.Event // nil unless waits are recorded
	samplesKernel bool

	loaders           map[int32]int32 // the process of each thread that only nameLoaders knows
	described         []byte          // records made from /proc, for the next batch
	listing           *listing        // for the next batch
	announcedKallsyms bool
	started           bool
	overflowed        bool
	roundTime         uint64    // when the last round was taken
	sweepAt           time.Time // zero unless exits may have been lost
	reportedLost      losses    // in batches so far
	countedLost       losses    // by the events, when they were last asked
	sleepersAt        uint64    // when the next batch restates who is waiting; 0 for never

	ownLoads ownLoads // nil unless the tracker repeats what the side band says
	round    round
	entries  []entry
}

// An entry is a side-band record and its time.
type entry struct {
	time   uint64
	record perffile.Record
}

func (e *editor) now() uint64 { return perfevent.Now(e.source.clock) }

// next returns the next batch.
func (e *editor) next(last bool) *batch {
	b := &batch{time: time.Now()}
	e.state.processes.settle()
	if !e.started && e.samplesKernel {
		e.described = append(e.kernel.load().appendKernel(nil, e.first), e.described...)
	}
	e.source.measureIfDue()
	taken := e.now()
	e.takeRound()
	b.taken = taken
	b.cpuTimes = e.round.cpuTimes
	e.adoptIDs(b)
	e.split(b)
	e.editSideBand(b)
	e.state.applyRecords(b.sideBand)
	e.nameLoaders(b)
	e.reconcile(b)
	if at := max(e.sleepersAt, e.round.resumed); at != 0 {
		e.addSleepers(b, at)
		e.sleepersAt = 0
	}
	if last {
		e.countUnreported(b)
	}
	if e.programs != nil {
		if last {
			e.programs.refresh()
		}
		e.programs.take(b, e.kernel)
	}
	e.scanner.scan(b, &e.state.processes)
	e.nameKernel(b)
	b.notes = e.notes.take()
	e.state.applyPrivate(b)
	e.started, e.roundTime = true, taken
	return b
}

func (e *editor) nameKernel(b *batch) {
	if !e.samplesKernel {
		return
	}
	modules := e.kernel.update(b.kernel, e.state.jitPages)
	image := e.kernel.load()
	e.add(b, image.appendModules(nil, e.first, modules, e.roundTime))
	e.announceKallsyms(b)
	b.table = image.table
}

// takeRound also looks afresh at whatever the round may have missed.
func (e *editor) takeRound() {
	r := &e.round
	*r = round{}
	e.source.take(r)
	if len(r.overflows) > 0 {
		e.relist(e.timeOfRecordBefore(r.overflows[0]))
	} else if r.replugged != 0 {
		e.relist(r.replugged)
	} else {
		return
	}
	if r.replugged != 0 && e.source.coverage.cpuWide {
		e.described = e.describer.appendProcesses(e.described, allProcesses(), r.replugged)
		e.sweepAt = time.Now()
	}
	e.source.take(r) // what happened meanwhile
}

func (e *editor) timeOfRecordBefore(offset int) (time uint64) {
	for rec := range perffile.Records(e.round.sideBand[:offset]) {
		time = e.first.ParseSampleID(rec).Time
	}
	return time
}

func (e *editor) adoptIDs(b *batch) {
	for _, d := range e.round.newIDs {
		if b.newIDs == nil {
			b.newIDs = map[*perffile.Event][]uint64{}
		}
		event := e.addDescriptor(d)
		b.newIDs[event] = append(b.newIDs[event], d.ID)
	}
}

func (e *editor) addDescriptor(d perfevent.Descriptor) *perffile.Event {
	event := cmp.Or(e.events[d.Event], e.first)
	event.IDs = append(event.IDs, d.ID)
	e.scanner.events[d.ID] = event
	return event
}

// split moves the side-band records to e.entries, and leaves the rest in b.samples.
func (e *editor) split(b *batch) {
	for _, block := range e.round.records {
		b.samples = append(b.samples, e.splitBlock(b, block))
	}
	e.overflowed = e.overflowed || e.round.crowded || e.round.dropped > 0
	e.addLost(b, e.round.dropped)

	e.entries = e.entries[:0]
	for rec := range perffile.Records(e.round.sideBand) {
		e.entries = append(e.entries, entry{e.first.ParseSampleID(rec).Time, *rec})
	}
	e.ownLoads.sign(e.entries, e.first)
	slices.SortStableFunc(e.entries, func(a, b entry) int { return cmp.Compare(a.time, b.time) })
}

// splitBlock moves the tracker's records to the round's side band, and returns what is left of the block.
func (e *editor) splitBlock(b *batch, block []byte) []byte {
	left := block[:0]
	kept, end := 0, 0 // the records between these offsets are still to be added to left
	for rec := range perffile.Records(block) {
		start := end
		end += rec.Size()
		switch rec.Type {
		case perffile.RecordMmap, perffile.RecordMmap2, perffile.RecordComm, perffile.RecordFork, perffile.RecordExit,
			perffile.RecordKsymbol, perffile.RecordBPFEvent, perffile.RecordCgroup, perffile.RecordNamespaces:
			e.round.sideBand = e.appendTracked(e.round.sideBand, rec)
			left = append(left, block[kept:start]...)
			kept = end
		case perffile.RecordLost:
			e.takeLost(b, rec)
			e.overflowed = true
			e.sweepAt = cmp.Or(e.sweepAt, b.time.Add(sweepDelay))
		case perffile.RecordLostSamples: // by the processor, as with PEBS
			lost, _ := rec.Lost()
			b.stats.LostSamples += lost.Count
		case perffile.RecordThrottle:
			b.stats.Throttled++
		}
	}
	return append(left, block[kept:end]...)
}

// appendTracked appends a record of the tracker, without what other listeners left in its header.
func (e *editor) appendTracked(b []byte, rec *perffile.Record) []byte {
	tracker := &e.source.tracker.Attr
	rec.CutSurplus(tracker)
	if tracker.Flags&perffile.FlagBuildID == 0 {
		rec.ClearBuildIDFlag()
	}
	if rec.Type == perffile.RecordBPFEvent && e.ownLoads != nil {
		e.ownLoads.note(rec, e.first)
		return b
	}
	return rec.Append(b)
}

// editSideBand copies the entries to b, and adds what the kernel left out.
func (e *editor) editSideBand(b *batch) {
	b.sideBand, e.described = e.described, nil
	for i := range e.entries {
		rec := &e.entries[i].record
		if isOfHiddenProcess(rec) {
			continue
		}
		switch rec.Type {
		case perffile.RecordLost:
			lost, _ := rec.Lost()
			b.stats.LostSideBand += lost.Count
			e.reportedLost.sideBand += lost.Count
			continue
		case perffile.RecordFork:
			if e.source.tracker.Attr.Flags&perffile.FlagInherit == 0 && !e.source.coverage.cpuWide {
				e.sweepAt = cmp.Or(e.sweepAt, b.time.Add(sweepDelay)) // no record will tell of this one's exit
			}
		case perffile.RecordMmap2:
			if m, _ := rec.Mmap(); e.describer.buildIDs.complete(&m) {
				b.sideBand = m.Append(b.sideBand, e.first, e.first.ParseSampleID(rec))
				continue
			}
		case perffile.RecordKsymbol:
			if symbol, _ := rec.Ksymbol(); symbol.Name == "" && e.nameSymbol(&symbol, e.entries[i:]) {
				b.sideBand = symbol.Append(b.sideBand, e.first, e.first.ParseSampleID(rec))
				continue
			}
		case perffile.RecordBPFEvent:
			event, _ := rec.BPFEvent()
			if event.Type == perffile.BPFUnload {
				b.unloaded = append(b.unloaded, event.ID)
			} else if e.programs != nil && e.programs.find(event.ID, e.first.ParseSampleID(rec)) == nil {
				b.stats.MissedPrograms++
			}
		}
		b.sideBand = rec.Append(b.sideBand)
	}
	clear(e.entries)
}

// isOfHiddenProcess reports whether a record is about a process outside our PID
// namespace. All those have the id 0, so one's mappings would name another's samples.
func isOfHiddenProcess(rec *perffile.Record) bool {
	switch rec.Type {
	case perffile.RecordMmap, perffile.RecordMmap2, perffile.RecordComm, perffile.RecordFork, perffile.RecordExit, perffile.RecordNamespaces:
		return int32(binary.NativeEndian.Uint32(rec.Body)) <= 0
	}
	return false
}

// nameSymbol names the code of a program that an unprivileged user loaded, which
// the kernel announces without a name. Its program's record follows closely.
func (e *editor) nameSymbol(symbol *perffile.Ksymbol, later []entry) bool {
	const near = 64
	for _, next := range later[:min(len(later), near)] {
		if e.programs == nil || next.record.Type != perffile.RecordBPFEvent {
			continue
		}
		event, _ := next.record.BPFEvent()
		if known := e.programs.find(event.ID, e.first.ParseSampleID(&next.record)); known != nil && len(known.symbols) > 0 && known.symbols[0].Addr == symbol.Addr {
			symbol.Name = known.symbols[0].Name // such a user may not have subprograms
			return true
		}
	}
	return false
}
