//go:build linux

package recorder

import (
	"cmp"
	"encoding/binary"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A scanner finds the kernel addresses and the files that a batch's samples touch.
type scanner struct {
	first       *perffile.Event
	events      map[uint64]*perffile.Event // by descriptor id
	wantObjects bool
	cacher      *cacher // nil without a cache

	sample      perffile.Sample
	seenKernel  [1 << seenBits]uint64 // spares most repeats; an address may still be listed twice
	seenObjects map[object]bool
	batch       *batch
	pid         int32     // of the sample
	mappings    []mapping // of its process
	modules     []mapping
	lastHit     addressRange // among mappings
}

const seenBits = 14

type addressRange struct{ start, end uint64 }

func (s *scanner) scan(b *batch, ps *processes) {
	if b.samples.size() == 0 {
		return
	}
	clear(s.seenObjects)
	s.batch, s.modules = b, ps.mappingsAt(kernelPID, 0)
	for rec := range b.samples.records() {
		if rec.Type != perffile.RecordSample {
			continue
		}
		b.stats.Samples++
		event := s.first
		if event.Attr.SampleType&perffile.SampleIdentifier != 0 {
			event = cmp.Or(s.events[binary.NativeEndian.Uint64(rec.Body)], event)
		}
		if event.ParseSample(rec, &s.sample) != nil {
			continue
		}
		b.first, b.last = min(cmp.Or(b.first, s.sample.Time), s.sample.Time), max(b.last, s.sample.Time)
		if s.wantObjects {
			s.enterProcess(ps)
		}
		s.visitSample()
		s.sample.SetAsideFrameChain(rec)
	}
	for _, addr := range b.kernel {
		*s.kernelSlot(addr) = 0
	}
	s.batch, s.mappings = nil, nil
}

// enterProcess finds the mappings of the sample's process. Most samples follow one of the same.
func (s *scanner) enterProcess(ps *processes) {
	mappings := ps.mappingsAt(s.sample.PID, s.sample.Time)
	if s.sample.PID != s.pid || len(mappings) == 0 || len(s.mappings) == 0 || &mappings[0] != &s.mappings[0] {
		s.lastHit = addressRange{}
	}
	s.pid = s.sample.PID
	s.mappings = mappings
}

func (s *scanner) kernelSlot(addr uint64) *uint64 {
	const golden = 0x9e3779b97f4a7c15
	return &s.seenKernel[addr*golden>>(64-seenBits)]
}

func (s *scanner) visitSample() {
	s.visit(s.sample.IP)
	for _, addr := range s.sample.Callchain {
		if !s.isKnown(addr) {
			s.visitNew(addr)
		}
	}
	for _, branch := range s.sample.Branches {
		s.visit(branch.From)
		s.visit(branch.To)
	}
	// A tracepoint may print a field as the name of a kernel function.
	for raw := s.sample.Raw; len(raw) >= 8; raw = raw[8:] {
		if addr := binary.NativeEndian.Uint64(raw); mappingAt(s.modules, addr) != nil {
			s.visit(addr)
		}
	}
	if len(s.sample.UserStack) > 0 { // unwinding may lead anywhere
		for i := range s.mappings {
			if s.mappings[i].prot&perffile.ProtExec != 0 {
				s.hit(&s.mappings[i])
			}
		}
	}
}

func (s *scanner) visit(addr uint64) {
	if !s.isKnown(addr) {
		s.visitNew(addr)
	}
}

func (s *scanner) isKnown(addr uint64) bool {
	if int64(addr) < 0 {
		return addr >= perffile.ContextMin || *s.kernelSlot(addr) == addr
	}
	return addr >= s.lastHit.start && addr < s.lastHit.end
}

func (s *scanner) visitNew(addr uint64) {
	if int64(addr) < 0 {
		*s.kernelSlot(addr) = addr
		s.batch.kernel = append(s.batch.kernel, addr)
		s.hit(mappingAt(s.modules, addr))
	} else if m := mappingAt(s.mappings, addr); m != nil {
		s.lastHit = addressRange{m.start, m.end}
		s.hit(m)
	}
}

func (s *scanner) hit(m *mapping) {
	if m == nil {
		return
	}
	s.cacher.noteHit(m, s.sample.PID)
	if s.seenObjects[m.object] {
		return
	}
	s.seenObjects[m.object] = true
	if m.object.Value().buildID != "" {
		s.batch.objects = append(s.batch.objects, sampledObject{m.object, s.sample.PID})
	}
}
