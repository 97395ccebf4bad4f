package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/jitdump"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// dumpFreshness is how long a jitdump that was read to its end is believed without a look at its file.
const dumpFreshness = uint64(10 * time.Millisecond)

// followedDump is a jitdump that a process has mapped. Its loads and moves take
// effect as the process's samples reach their times.
type followedDump struct {
	ref     usym.Ref
	dump    *usym.JITDump // nil until a sample needs it, or if it was not found
	sought  bool
	timely  bool // its times are on the recording's clock
	waiting []jitdump.Placement
	objects map[*jitdump.Code]*Object
	due     uint64 // when there may next be something to do
}

func (s *Session) followDump(p *process, m *perffile.Mmap) {
	ref := usym.Ref{Path: m.Path, PID: int(m.PID), Inode: m.Inode, Generation: m.Generation}
	if !slices.ContainsFunc(p.dumps, func(d *followedDump) bool { return d.ref.Path == ref.Path && d.ref.Inode == ref.Inode }) {
		p.dumps = append(p.dumps, &followedDump{ref: ref, objects: map[*jitdump.Code]*Object{}})
	}
}

// placeDumpedCode applies what the dumps of p say up to now.
func (s *Session) placeDumpedCode(p *process, now uint64) error {
	for _, d := range p.dumps {
		if now < d.due {
			continue
		}
		if len(d.waiting) == 0 {
			s.readDump(d)
		}
		ready := sort.Search(len(d.waiting), func(i int) bool { return d.timely && d.waiting[i].Time > now })
		if ready > 0 {
			if err := s.flushUnwinds(); err != nil {
				return err
			}
		}
		for _, placed := range d.waiting[:ready] {
			code := placed.Code
			p.mappings.addDumped(mapping{start: placed.Addr, size: code.Size, bias: placed.Addr - code.Addr, object: d.object(code)})
		}
		d.waiting = d.waiting[ready:]
		d.due = now + dumpFreshness
		if len(d.waiting) > 0 {
			d.due = d.waiting[0].Time
		}
	}
	return nil
}

func (s *Session) readDump(d *followedDump) {
	first := !d.sought
	if first {
		d.sought = true
		d.ref.Local = s.user.local()
		d.ref.Recording = buildcache.RecordingOf(s.header)
		var err error
		d.dump, err = s.user.finder.JITDump(d.ref)
		s.user.noteOutcome(d.ref.Path, nil, err)
	}
	if d.dump == nil {
		return
	}
	d.waiting = d.dump.News()
	// Threads may write out of order.
	slices.SortStableFunc(d.waiting, func(a, b jitdump.Placement) int { return cmp.Compare(a.Time, b.Time) })
	d.timely = s.usesMonotonicClock() && !d.dump.CountsCycles()
	if !first || len(d.waiting) == 0 {
		return
	}
	if !d.timely {
		s.user.warn("a jitdump's times are not on the recording's clock, so reused memory has the name of its last code; record with -k mono")
	} else if last, known := s.lastSampleTime(); known && d.waiting[0].Time > last {
		s.user.noteOutcome(d.ref.Path, nil, &usym.MissingError{Path: d.ref.Path, Cause: usym.LaterDump})
	}
}

func (s *Session) usesMonotonicClock() bool {
	const monotonic = 1 // Linux's CLOCK_MONOTONIC
	attr := &s.header.Events[0].Attr
	return attr.Flags&perffile.FlagUseClockID != 0 && attr.ClockID == monotonic && attr.SampleType&perffile.SampleTime != 0
}

// object returns the Object of one piece of code, whose addresses are those of its first load.
func (d *followedDump) object(code *jitdump.Code) *Object {
	o := d.objects[code]
	if o == nil {
		o = &Object{Name: generatedName(d.ref.PID), Path: d.ref.Path, Kind: KindUser, Mode: perffile.ModeUser}
		o.source = &dumpSource{from: d, piece: code}
		d.objects[code] = o
	}
	return o
}

// dumpSource is one piece of code in a jitdump.
type dumpSource struct {
	from      *followedDump
	piece     *jitdump.Code
	positions []jitdump.Line
	linesRead bool
}

func (d *dumpSource) symbol(addr uint64, _ bool) (name string, start, size uint64, ok bool) {
	if addr-d.piece.Addr >= d.piece.Size || d.piece.Name == "" {
		return "", 0, 0, false
	}
	return d.from.dump.Name(d.piece), d.piece.Addr, d.piece.Size, true
}

func (d *dumpSource) lines(addr uint64) []Line {
	if !d.linesRead {
		d.linesRead = true
		d.positions = d.from.dump.Lines(d.piece)
	}
	offset := addr - d.piece.Addr
	after := sort.Search(len(d.positions), func(i int) bool { return d.positions[i].Offset > offset })
	if after == 0 || offset >= d.piece.Size || d.positions[after-1].Number == 0 {
		return nil
	}
	at := d.positions[after-1]
	return []Line{{Function: d.from.dump.Name(d.piece), File: at.File, Number: at.Number}}
}

func (d *dumpSource) code(addr, size uint64) ([]byte, error) {
	offset := addr - d.piece.Addr
	if offset >= d.piece.Size {
		return nil, fmt.Errorf("%s has no code at %#x", d.piece.Name, addr)
	}
	instructions, err := d.from.dump.Instructions(d.piece)
	if err != nil {
		return nil, err
	}
	return instructions[offset:][:min(size, d.piece.Size-offset)], nil
}
