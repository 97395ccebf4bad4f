//go:build linux

package recorder

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// sweepDelay bounds how often lost records cause a look at every process.
const sweepDelay = 10 * time.Second

// A listing is the programs that were loaded at one moment. It is taken at the
// start, and again when side-band records may have been lost.
type listing struct {
	programs map[uint32]*knownProgram
	time     uint64 // when it began
	gap      uint64 // since when records may be missing; 0 at the start
}

func (e *editor) relist(gap uint64) {
	if e.programs == nil {
		return
	}
	l := &listing{time: e.now(), gap: gap}
	if e.listing != nil {
		l.gap = min(gap, e.listing.gap)
	}
	var err error
	if l.programs, err = e.programs.list(); err == nil {
		e.listing = l
	}
}

// reconcile writes the records that the kernel did not: the state has taken in
// all of the kernel's own up to a moment after the listing.
func (e *editor) reconcile(b *batch) {
	if e.listing != nil {
		e.retireMissing(b)
		e.announceListed(b)
		e.listing = nil
	}
	if !e.sweepAt.IsZero() && !b.time.Before(e.sweepAt) {
		e.sweepAt = time.Time{}
		e.retireThreads(b)
	}
}

// add puts records at the end of the batch's side band, and into the state.
func (e *editor) add(b *batch, records []byte) {
	b.sideBand = append(b.sideBand, records...)
	e.state.applyRecords(records)
}

const programPrefix = "bpf_prog_"

// retireMissing unloads what is gone without a record. It dates that to the start
// of the gap: a sample is better unknown than given to the address's last owner.
func (e *editor) retireMissing(b *batch) {
	l := e.listing
	live := map[uint64]string{}
	for _, known := range l.programs {
		for _, symbol := range known.symbols {
			live[symbol.Addr] = symbol.Name
		}
	}
	// Under kptr_restrict the listing has no addresses to compare.
	hidden := len(live) == 0 && len(l.programs) > 0
	for addr, s := range e.state.symbols {
		if !hidden && s.time < l.time && strings.HasPrefix(s.record.Name, programPrefix) && live[addr] != s.record.Name {
			s.record.Unregister = true
			e.add(b, s.record.Append(nil, e.first, perffile.SampleID{Time: max(l.gap, s.time+1)}))
		}
	}
	for id, load := range e.state.loads {
		if load.time < l.time && l.programs[id] == nil {
			load.record.Type = perffile.BPFUnload
			e.add(b, load.record.Append(nil, e.first, perffile.SampleID{Time: max(l.gap, load.time+1)}))
			b.unloaded = append(b.unloaded, id)
		}
	}
}

// announceListed writes the load of each listed program that has had none.
func (e *editor) announceListed(b *batch) {
	l := e.listing
	// A program may have come and gone in this very batch.
	announced := map[uint32]bool{}
	for rec := range perffile.Records(b.sideBand) {
		if rec.Type == perffile.RecordBPFEvent {
			if event, _ := rec.BPFEvent(); event.Type == perffile.BPFLoad {
				announced[event.ID] = true
			}
		}
	}
	var gone []byte // loads that belong before the unloads in this batch
	sinceBoot := e.now() - perfevent.Now(unix.CLOCK_BOOTTIME)
	for _, id := range slices.Sorted(maps.Keys(l.programs)) {
		if _, loaded := e.state.loads[id]; loaded || announced[id] {
			continue
		}
		known, when := l.programs[id], perffile.SampleID{}
		if l.gap != 0 {
			when.Time = max(uint64(known.loadTime)+sinceBoot, l.gap+2)
		}
		if load := e.appendLoad(nil, id, known, when); slices.Contains(b.unloaded, id) {
			gone = append(gone, load...)
		} else {
			e.add(b, load)
		}
	}
	b.sideBand = append(gone, b.sideBand...)
}

func (e *editor) appendLoad(b []byte, id uint32, known *knownProgram, when perffile.SampleID) []byte {
	for _, symbol := range known.symbols {
		b = symbol.Append(b, e.first, when)
	}
	return perffile.BPFEvent{Type: perffile.BPFLoad, ID: id, Tag: known.tag}.Append(b, e.first, when)
}

// announceKallsyms writes, once, the trampolines and other JIT code that were there
// before, and the programs too if they cannot be listed.
func (e *editor) announceKallsyms(b *batch) {
	if e.announcedKallsyms || e.kernel.load().partial {
		return
	}
	if e.announcedKallsyms = true; e.first.Attr.Flags&perffile.FlagKsymbol == 0 {
		return // nothing would report their end
	}
	reported := map[uint64]bool{}
	for rec := range perffile.Records(b.sideBand) {
		if rec.Type == perffile.RecordKsymbol {
			symbol, _ := rec.Ksymbol()
			reported[symbol.Addr] = true
		}
	}
	for _, symbol := range e.kernel.jitSymbols() {
		if _, known := e.state.symbols[symbol.Addr]; !known && !reported[symbol.Addr] && (e.programs == nil || !strings.HasPrefix(symbol.Name, programPrefix)) {
			e.add(b, symbol.Append(nil, e.first, perffile.SampleID{}))
		}
	}
}

// retireThreads writes the exits that were lost, so that nobody keeps dead processes for ever.
func (e *editor) retireThreads(b *batch) {
	for pid, p := range e.state.processes.byPID {
		tids := slices.Collect(maps.Keys(p.threads))
		if len(tids) == 0 {
			tids = []int32{pid}
		}
		for _, tid := range tids {
			e.retireIfEnded(b, pid, tid)
		}
	}
}

func (e *editor) retireIfEnded(b *batch, pid, tid int32) (ended bool) {
	if ended = pid > 0 && errors.Is(unix.Tgkill(int(pid), int(tid), 0), unix.ESRCH); ended {
		exit := perffile.Task{Exit: true, PID: pid, TID: tid, Time: e.now()}
		e.add(b, exit.Append(nil, e.first, perffile.SampleID{PID: pid, TID: tid, Time: exit.Time}))
	}
	return ended
}
