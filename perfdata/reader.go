package perfdata

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/input"
)

// A Reader reads a recording once, from start to end. Only Close may be called
// from another goroutine.
type Reader struct {
	input  *input.Input
	sorter *perffile.Sorter
	header Header
	events []*Event // by index; the Header's are the caller's to change

	record  Record
	sample  Sample
	parsed  perffile.Sample
	damaged int
}

// Open opens a recording by name.
func Open(path string) (*Reader, error) { return newReader(input.Open(path)) }

// NewReader reads a recording from r, which it never closes. It waits for the header.
func NewReader(r io.Reader) (*Reader, error) { return newReader(input.New(r)) }

func newReader(in *input.Input, err error) (*Reader, error) {
	if err != nil {
		return nil, err
	}
	h := in.Header()
	r := &Reader{input: in, sorter: perffile.NewSorter(in.Reader)}
	r.event(h.Events[len(h.Events)-1])
	r.header = Header{Events: slices.Clone(r.events), Hostname: h.Hostname, OSRelease: h.OSRelease, Arch: h.Arch, Cmdline: h.Cmdline, read: h}
	return r, nil
}

// Header returns the recording's header.
func (r *Reader) Header() *Header { return &r.header }

// Records yields the records in time order. A Record, its Body and their slices
// are valid until the next is yielded. After a break, another loop goes on from there.
//
// An error ends the loop. Damage is not one: every whole record is yielded, and
// Warnings tells of the rest.
func (r *Reader) Records() iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		for read := r.sorter.Next(); read != nil; read = r.sorter.Next() {
			if read.Type == perffile.RecordFinishedRound {
				continue // it has served to order the others
			}
			if r.decode(read) != nil {
				r.damaged++
			} else if !yield(&r.record, nil) {
				return
			}
		}
		if err := r.input.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// Warnings says what was missing or damaged in the part read so far.
func (r *Reader) Warnings() []string {
	warnings := slices.Clone(r.input.Warnings())
	if r.damaged > 0 {
		warnings = append(warnings, fmt.Sprintf("skipped %d records that cannot be decoded", r.damaged))
	}
	if reason := r.input.Incomplete(); reason != "" {
		warnings = append(warnings, "the recording is incomplete: "+reason)
	}
	return warnings
}

// Close releases the recording, and ends a loop that waits for a pipe. It returns nil.
func (r *Reader) Close() error {
	r.input.Close()
	return nil
}

func (r *Reader) event(read *perffile.Event) *Event {
	for len(r.events) <= read.Index { // a stream may announce one late
		r.events = append(r.events, newEvent(r.input.Header().Events[len(r.events)]))
	}
	return r.events[read.Index]
}

var errNoEvent = errors.New("the sample belongs to none of the recording's events")

func (r *Reader) decode(read *perffile.Record) (err error) {
	rec := &r.record
	*rec = Record{Time: read.Time, PID: -1, TID: -1, CPU: -1, read: read}
	switch isSample := read.Type == perffile.RecordSample; {
	case read.Event == nil && isSample:
		return errNoEvent
	case isSample:
		rec.Event, rec.Body = r.event(read.Event), &r.sample
		return r.decodeSample(read)
	case read.Event != nil:
		id := read.Event.ParseSampleID(read)
		rec.Event, rec.PID, rec.TID, rec.CPU = r.event(read.Event), int(id.PID), int(id.TID), int(id.CPU)
	}
	rec.Body, err = rec.decodeSideBand()
	return err
}

func (r *Reader) decodeSample(read *perffile.Record) error {
	s := &r.parsed
	if err := read.Event.ParseSample(read, s); err != nil {
		return err
	}
	r.record.PID, r.record.TID, r.record.CPU = int(s.PID), int(s.TID), int(s.CPU)
	r.sample = Sample{
		IP: s.IP, Kernel: s.Mode() == perffile.ModeKernel, Period: s.Period,
		KernelStack: framesAfter(s.Callchain, perffile.ContextKernel), UserStack: framesAfter(s.Callchain, perffile.ContextUser),
	}
	return nil
}

// framesAfter returns the part of a call chain from a context's marker to the next.
func framesAfter(chain []uint64, marker uint64) []uint64 {
	start := slices.Index(chain, marker)
	if start < 0 {
		return nil
	}
	frames := chain[start+1:]
	if end := slices.IndexFunc(frames, func(ip uint64) bool { return ip >= perffile.ContextMin }); end >= 0 {
		frames = frames[:end]
	}
	return slices.Clip(frames)
}

// decodeSideBand also sets PID and TID to the thread that the record is about,
// which need not be the one that was running.
func (rec *Record) decodeSideBand() (Body, error) {
	switch read := rec.read; read.Type {
	case perffile.RecordMmap, perffile.RecordMmap2:
		m, err := read.Mmap()
		rec.PID, rec.TID = int(m.PID), int(m.TID)
		return &Mmap{Addr: m.Addr, Len: m.Len, Offset: m.Offset, Path: m.Path, BuildID: m.BuildID, Executable: m.Prot&perffile.ProtExec != 0}, err
	case perffile.RecordComm:
		c, err := read.Comm()
		rec.PID, rec.TID = int(c.PID), int(c.TID)
		return &Comm{Name: c.Name, Exec: c.Exec}, err
	case perffile.RecordFork, perffile.RecordExit:
		t, err := read.Task()
		if rec.PID, rec.TID = int(t.PID), int(t.TID); t.Exit {
			return &Exit{}, err
		}
		return &Fork{ParentPID: int(t.ParentPID), ParentTID: int(t.ParentTID)}, err
	case perffile.RecordKsymbol:
		k, err := read.Ksymbol()
		return &Ksymbol{Addr: k.Addr, Len: k.Len, Name: k.Name, BPF: k.Type == perffile.KsymbolBPF, Unregister: k.Unregister}, err
	case perffile.RecordBPFEvent:
		e, err := read.BPFEvent()
		return &BPFEvent{ID: e.ID, Tag: e.Tag, Unload: e.Type == perffile.BPFUnload}, err
	case perffile.RecordLost:
		lost, err := read.Lost()
		return &Lost{Count: lost.Count}, err
	default:
		return &Other{Type: uint32(read.Type), Data: read.Body}, nil
	}
}
