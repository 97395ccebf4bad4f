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
	seenKernel  [1 << 11]uint64 // spares most repeats; an address may still be listed twice
	seenObjects map[object]bool
	batch       *batch
	mappings    []mapping // of the sample's process
	modules     []mapping
	lastHit     mapping
}

func (s *scanner) scan(b *batch, ps *processes) {
	if len(b.samples) == 0 {
		return
	}
	clear(s.seenKernel[:])
	clear(s.seenObjects)
	s.batch, s.modules = b, ps.mappingsAt(kernelPID, 0)
	for rec := range records(b.samples) {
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
			s.mappings, s.lastHit = ps.mappingsAt(s.sample.PID, s.sample.Time), mapping{}
		}
		s.visitSample()
		s.sample.SetAsideFrameChain(rec)
	}
	s.batch, s.mappings = nil, nil
}

func (s *scanner) visitSample() {
	s.visit(s.sample.IP)
	for _, addr := range s.sample.Callchain {
		s.visit(addr)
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
	switch {
	case addr >= perffile.ContextMin:
	case int64(addr) < 0:
		if slot := &s.seenKernel[addr*0x9e3779b97f4a7c15>>53]; *slot != addr {
			*slot = addr
			s.batch.kernel = append(s.batch.kernel, addr)
			s.hit(mappingAt(s.modules, addr))
		}
	case addr < s.lastHit.start || addr >= s.lastHit.end:
		s.hit(mappingAt(s.mappings, addr))
	}
}

func (s *scanner) hit(m *mapping) {
	if m == nil {
		return
	}
	s.cacher.noteHit(m, s.sample.PID)
	s.lastHit = *m
	if s.seenObjects[m.object] {
		return
	}
	s.seenObjects[m.object] = true
	if m.object.Value().buildID != "" {
		s.batch.objects = append(s.batch.objects, sampledObject{m.object, s.sample.PID})
	}
}
