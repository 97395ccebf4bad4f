//go:build linux

package recorder

import (
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

// A format is what all outputs of a recording have in common.
type format struct {
	header  perffile.Header
	options perffile.WriterOptions
	memory  *kernelMemory // nil unless kernel code is saved
}

// A sink writes batches as one recording. A Writer keeps its first error, so
// only the last call for each batch is checked.
type sink struct {
	writer  *perffile.Writer
	header  *perffile.Header
	memory  *kernelMemory
	closing *closingSections // nil for a stream

	table     *kernelsym.Table
	symbols   *kernelsym.Saver
	recentBTF btfWindow
	runs      runLog
	stats     Stats
	taken     uint64 // of the last batch
	midSpan   bool   // the next CPUTime began before this output did
	stopped   bool   // the last CPUTime said so
}

func (f *format) newSink() *sink {
	header := f.header
	header.Features, header.BuildIDs = maps.Clone(header.Features), slices.Clone(header.BuildIDs)
	header.Clock = tieToWallClock(int32(header.Clock.ClockID)) // the wall clock may have been set since the last file
	return &sink{header: &header, memory: f.memory}
}

func (f *format) newStreamSink(stream io.Writer) (s *sink, err error) {
	s = f.newSink()
	s.writer, err = perffile.NewWriter(stream, s.header, f.options)
	return s, err
}

func (f *format) newFileSink(file *outputFile) (s *sink, err error) {
	s = f.newSink()
	s.runs.sparse = true
	s.closing = newClosingSections(file.path)
	s.writer, err = perffile.NewFileWriter(file, s.header, f.options)
	return s, err
}

func (s *sink) private(kind perffile.PrivateKind, payload []byte) {
	if payload != nil {
		_ = s.writer.WritePrivate(kind, payload) // the kernel's limits keep it below the Writer's
	}
}

func (s *sink) write(b *batch) error {
	s.runs.add(b.runs, b.runSpan, b.unloaded)
	s.taken = b.taken
	s.midSpan = s.midSpan || b.isOpening
	if s.closing != nil && b.isEmpty() {
		return nil // only a stream's reader waits for rounds
	}
	for event, ids := range b.newIDs {
		_ = s.writer.WriteEventIDs(event, ids)
	}
	s.writeNotes(b)
	for _, program := range b.programs {
		s.writeProgram(program)
	}
	for _, news := range b.news {
		s.private(perffile.PrivateProgram, news)
	}
	s.private(perffile.PrivateRunStats, s.runs.take())
	s.writeCPUTimes(b)
	_, _ = s.writer.Write(b.sideBand)
	s.writeKernel(b)
	for _, block := range b.samples {
		_, _ = s.writer.Write(block)
	}
	if s.closing != nil {
		s.closing.addSamples(b)
	}
	return s.writer.FinishRound()
}

func (s *sink) writeNotes(b *batch) {
	before := s.stats.notes()
	s.stats.add(b.stats)
	for _, note := range slices.Concat(b.notes, s.stats.notes()) {
		if !slices.Contains(before, note) {
			s.private(perffile.PrivateNote, note.Encode())
		}
	}
}

// writeProgram writes a program in full for bpfprof, and in perf's form where that fits in a record.
func (s *sink) writeProgram(p *bpfprog.Program) {
	one := binary.LittleEndian.AppendUint32(nil, 1)
	btf := p.BTF()
	isNew := s.recentBTF.needs(btf)
	if isNew {
		s.private(perffile.PrivateBTF, btf.Payload())
	}
	s.private(perffile.PrivateProgram, p.Payload())
	if p.Hidden {
		return // perf reads its addresses without asking whether they are there
	}
	if isNew && (s.closing == nil || !s.closing.btfIDs[btf.ID]) {
		section := btf.AppendEntry(slices.Clone(one))
		tooLarge := errors.Is(s.writer.WriteFeature(perffile.FeatureBPFBTF, section), perffile.ErrTooLarge)
		if s.closing != nil && s.closing.btf.add(section[len(one):], tooLarge) {
			s.closing.btfIDs[btf.ID] = true
		}
	}
	section := p.AppendInfoEntry(one)
	tooLarge := errors.Is(s.writer.WriteFeature(perffile.FeatureBPFProgInfo, section), perffile.ErrTooLarge)
	if s.closing != nil {
		s.closing.programs.add(section[len(one):], tooLarge)
	}
}

func (s *sink) writeCPUTimes(b *batch) {
	for _, span := range b.cpuTimes {
		if s.midSpan { // some of its samples are in another file
			span = perffile.CPUTime{From: span.To, To: span.To, Event: span.Event, CPUs: span.CPUs, Stopped: span.Stopped}
		}
		s.private(perffile.PrivateCPUTime, span.Encode())
		s.midSpan = false
		s.stopped = span.Stopped
	}
}

// writeKernel writes the kernel symbols that are sampled for the first time, and perhaps their code.
func (s *sink) writeKernel(b *batch) {
	if s.memory != nil {
		for addr, size := range newStubs(b.sideBand) {
			s.private(perffile.PrivateKernelCode, s.memory.payload(addr, size))
		}
	}
	if b.table == nil {
		return
	}
	if b.table != s.table {
		s.table, s.symbols = b.table, kernelsym.NewSaver(b.table)
	}
	for _, addr := range b.kernel {
		s.symbols.Use(addr)
	}
	symbols := s.symbols.Take()
	if len(symbols) > 0 {
		s.private(perffile.PrivateKernelSymbols, kernelsym.EncodeSymbols(symbols))
	}
	if s.memory != nil {
		for _, symbol := range symbols {
			s.private(perffile.PrivateKernelCode, s.memory.payload(symbol.Addr, symbol.Size))
		}
	}
}

func (s *sink) close() error {
	s.private(perffile.PrivateRunStats, s.runs.finish())
	if !s.stopped && s.taken != 0 { // a part of a series
		s.private(perffile.PrivateCPUTime, perffile.CPUTime{From: s.taken, To: s.taken, Stopped: true}.Encode())
	}
	if s.closing != nil {
		s.closing.addTo(s.header)
	}
	return s.writer.Close()
}
