//go:build linux

package recorder

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/bpfprog"
	"github.com/bpfprof/bpfprof/internal/kernelsym"
	"github.com/bpfprof/bpfprof/internal/perffile"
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
	runs      map[uint32]bpfprog.RunStats
	stats     Stats
}

func (f *format) newSink() *sink {
	header := f.header
	header.Features, header.BuildIDs = maps.Clone(header.Features), slices.Clone(header.BuildIDs)
	return &sink{header: &header, memory: f.memory, runs: map[uint32]bpfprog.RunStats{}}
}

func (f *format) newStreamSink(stream io.Writer) (s *sink, err error) {
	s = f.newSink()
	s.writer, err = perffile.NewWriter(stream, s.header, f.options)
	return s, err
}

func (f *format) newFileSink(file io.WriterAt) (s *sink, err error) {
	s = f.newSink()
	s.closing = &closingSections{objects: map[object]bool{}, btfIDs: map[uint32]bool{}}
	s.writer, err = perffile.NewFileWriter(file, s.header, f.options)
	return s, err
}

func (s *sink) private(kind perffile.PrivateKind, payload []byte) {
	if payload != nil {
		_ = s.writer.WritePrivate(kind, payload) // the kernel's limits keep it below the Writer's
	}
}

func (s *sink) write(b *batch) error {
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
	s.writeRuns(b)
	_, _ = s.writer.Write(b.sideBand)
	s.writeKernel(b)
	_, _ = s.writer.Write(b.samples)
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

// writeRuns writes the totals, since this sink began, of the programs that ran.
func (s *sink) writeRuns(b *batch) {
	if len(b.runs) > 0 {
		changed := make(map[uint32]bpfprog.RunStats, len(b.runs))
		for id, gain := range b.runs {
			s.runs[id] = s.runs[id].Add(gain)
			changed[id] = s.runs[id]
		}
		s.private(perffile.PrivateRunStats, bpfprog.RunStatsPayload(changed))
	}
	for _, id := range b.unloaded {
		delete(s.runs, id)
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
	if s.closing != nil {
		s.closing.addTo(s.header)
	}
	return s.writer.Close()
}

// closingSections gathers what perf looks for at the end of a file.
type closingSections struct {
	objects       map[object]bool
	programs, btf countedSection
	btfIDs        map[uint32]bool
	first, last   uint64
}

type countedSection struct {
	count   uint32
	entries []byte
}

// add takes an entry if there is room. perf also finds entries among the
// records, so past a modest size only those that fit in no record are kept.
func (c *countedSection) add(entry []byte, onlyHere bool) bool {
	const modest, most = 4 << 20, 128 << 20
	if size := len(c.entries) + len(entry); size > most || size > modest && !onlyHere {
		return false
	}
	c.count, c.entries = c.count+1, append(c.entries, entry...)
	return true
}

func (c *closingSections) addSamples(b *batch) {
	c.first, c.last = cmp.Or(c.first, b.first), max(c.last, b.last)
	for _, o := range b.objects {
		c.objects[o.object] = true
	}
}

func (c *closingSections) addTo(h *perffile.Header) {
	le := binary.LittleEndian
	for feature, section := range map[perffile.Feature]countedSection{perffile.FeatureBPFProgInfo: c.programs, perffile.FeatureBPFBTF: c.btf} {
		if section.count > 0 {
			h.Features[feature] = append(le.AppendUint32(nil, section.count), section.entries...)
		}
	}
	h.Features[perffile.FeatureSampleTime] = le.AppendUint64(le.AppendUint64(nil, c.first), c.last)
	var ids []perffile.BuildID
	for o := range c.objects {
		if info := o.Value(); !strings.HasPrefix(info.path, kernelName) {
			ids = append(ids, perffile.BuildID{Mode: info.mode, ID: []byte(info.buildID), Path: info.path})
		}
	}
	slices.SortFunc(ids, func(a, b perffile.BuildID) int {
		return cmp.Or(cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.Path, b.Path))
	})
	h.BuildIDs = append(h.BuildIDs, ids...)
}
