// Package perffiletest builds small recordings with known content, for tests.
package perffiletest

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// The process that samples are taken in, unless a test changes Builder.PID.
const pid = 100

// KernelBase is where Builder.Kernel puts the kernel.
const KernelBase = 0xffffffff81000000

// Builder appends records, each a millisecond after the one before.
type Builder struct {
	Header  perffile.Header
	Event   *perffile.Event
	PID     int32
	Time    uint64
	Records []byte
}

// New returns a Builder for cpu-clock samples with call chains, from a machine that is not this one.
func New() *Builder {
	event := &perffile.Event{Name: "cpu-clock", IDs: []uint64{1}, Attr: perffile.Attr{
		Type: perffile.TypeSoftware, Period: 1000, Flags: perffile.FlagSampleIDAll,
		SampleType: perffile.SampleIP | perffile.SampleTID | perffile.SampleTime | perffile.SampleCPU | perffile.SamplePeriod | perffile.SampleCallchain,
	}}
	header := perffile.Header{Events: []*perffile.Event{event}, Hostname: "elsewhere", OSRelease: "0.0-test", Arch: "x86_64"}
	return &Builder{Header: header, Event: event, PID: pid, Time: 1e9}
}

// SideBand is a record other than a sample.
type SideBand interface {
	Append(b []byte, e *perffile.Event, id perffile.SampleID) []byte
}

func (b *Builder) tick() perffile.SampleID {
	b.Time += 1e6
	return perffile.SampleID{PID: b.PID, TID: b.PID, Time: b.Time, ID: b.Event.IDs[0]}
}

// Add appends side-band records.
func (b *Builder) Add(records ...SideBand) {
	for _, r := range records {
		b.Records = r.Append(b.Records, b.Event, b.tick())
	}
}

// Kernel maps a kernel whose _text is at base.
func (b *Builder) Kernel(base uint64) {
	b.Add(perffile.Mmap{Mode: perffile.ModeKernel, PID: -1, Addr: base, Len: 1 << 24, Offset: base, Prot: perffile.ProtExec, Path: "[kernel.kallsyms]_text"})
}

// Load announces a BPF program of one function, whose tag repeats its id, and returns its symbol.
func (b *Builder) Load(id byte, name string, addr uint64, size uint32) perffile.Ksymbol {
	const digits = "0123456789abcdef"
	tag := bytes.Repeat([]byte{digits[id>>4], digits[id&15]}, 8)
	symbol := perffile.Ksymbol{Addr: addr, Len: size, Type: perffile.KsymbolBPF, Name: "bpf_prog_" + string(tag) + "_" + name}
	b.Add(symbol, perffile.BPFEvent{Type: perffile.BPFLoad, ID: uint32(id), Tag: [8]byte(bytes.Repeat([]byte{id}, 8))})
	return symbol
}

// Unload announces the end of a program that Load announced.
func (b *Builder) Unload(id byte, symbol perffile.Ksymbol) {
	symbol.Unregister = true
	b.Add(symbol, perffile.BPFEvent{Type: perffile.BPFUnload, ID: uint32(id)})
}

// Sample appends a sample with a stack, innermost first. Addresses from 2^63
// up are the kernel's, and context markers are added.
func (b *Builder) Sample(stack ...uint64) {
	s := perffile.Sample{Event: b.Event, SampleID: b.tick(), IP: stack[0], Period: b.Event.Attr.Period, Misc: uint16(perffile.ModeUser)}
	if stack[0] >= 1<<63 {
		s.Misc, s.Callchain = uint16(perffile.ModeKernel), []uint64{perffile.ContextKernel}
	}
	for i, addr := range stack {
		if addr < 1<<63 && (i == 0 || stack[i-1] >= 1<<63 && stack[i-1] < perffile.ContextMin) {
			s.Callchain = append(s.Callchain, perffile.ContextUser)
		}
		s.Callchain = append(s.Callchain, addr)
	}
	b.Records = s.Append(b.Records)
}

// Raw appends a kernel record of any type, made of words.
func (b *Builder) Raw(typ perffile.RecordType, words ...uint64) {
	rec, id := perffile.Record{Type: typ}, b.tick()
	for _, word := range append(words, uint64(id.PID)|uint64(id.TID)<<32, id.Time, 0) {
		rec.Body = binary.LittleEndian.AppendUint64(rec.Body, word)
	}
	b.Records = rec.Append(b.Records)
}

// Round ends a round.
func (b *Builder) Round() {
	b.Records = (&perffile.Record{Type: perffile.RecordFinishedRound}).Append(b.Records)
}

// File is a file in memory.
type File []byte

// WriteAt implements io.WriterAt.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	*f = append(*f, make([]byte, max(0, int(offset)+len(p)-len(*f)))...)
	return copy((*f)[offset:], p), nil
}

// Bytes returns the recording in file format.
func (b *Builder) Bytes(t testing.TB) []byte {
	t.Helper()
	var file File
	w, err := perffile.NewFileWriter(&file, &b.Header, perffile.WriterOptions{})
	if err == nil {
		_, err = w.Write(b.Records)
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// Open returns a reader of the recording.
func (b *Builder) Open(t testing.TB) *perffile.Reader {
	t.Helper()
	r, err := perffile.NewReader(bytes.NewReader(b.Bytes(t)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// Events replaces the event with cycles events of these names. Their ids count from 1.
func (b *Builder) Events(names ...string) []*perffile.Event {
	attr := b.Event.Attr
	attr.Type, attr.SampleType = perffile.TypeHardware, attr.SampleType|perffile.SampleIdentifier
	b.Header.Events = nil
	for i, name := range names {
		b.Header.Events = append(b.Header.Events, &perffile.Event{Name: name, Attr: attr, Index: i, IDs: []uint64{uint64(i) + 1}})
	}
	b.Event = b.Header.Events[0]
	return b.Header.Events
}
