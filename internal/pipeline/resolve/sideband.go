package resolve

import (
	"fmt"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// apply updates the tables.
func (s *Session) apply(rec *perffile.Record) error {
	switch rec.Type {
	case perffile.RecordMmap, perffile.RecordMmap2:
		return with(rec.Mmap, s.addMapping)
	case perffile.RecordComm:
		return with(rec.Comm, s.tasks.rename)
	case perffile.RecordFork:
		return with(rec.Task, s.fork)
	case perffile.RecordExit:
		return with(rec.Task, func(t perffile.Task) { s.tasks.exit(t, s.now) })
	case perffile.RecordKsymbol:
		return with(rec.Ksymbol, func(k perffile.Ksymbol) { s.applyKsymbol(k, origin(rec)) })
	case perffile.RecordBPFEvent:
		return with(rec.BPFEvent, func(e perffile.BPFEvent) { s.applyBPFEvent(e, origin(rec)) })
	case perffile.RecordCgroup:
		return with(rec.Cgroup, func(g perffile.Cgroup) { s.cgroups[g.ID] = g.Path })
	case perffile.RecordLost, perffile.RecordLostSamples:
		return with(rec.Lost, func(l perffile.Lost) { s.addLost(rec, l) })
	case perffile.RecordThrottle:
		s.totals.Throttled++
	case perffile.RecordFeature:
		f, data := rec.Feature()
		if f == perffile.FeatureBPFBTF {
			return s.Catalog().AddBTFSection(data, s.header.ByteOrder())
		}
		return s.Catalog().AddInfoSection(data, s.header.ByteOrder())
	case perffile.RecordPrivate:
		return s.applyPrivate(rec.Private())
	}
	return nil
}

func with[T perffile.Mmap | perffile.Comm | perffile.Task | perffile.Ksymbol | perffile.BPFEvent | perffile.Cgroup | perffile.Lost](
	decode func() (T, error), use func(T),
) error {
	value, err := decode()
	if err == nil {
		use(value)
	}
	return err
}

// origin returns where and when a side-band record was made.
func origin(rec *perffile.Record) perffile.SampleID {
	if rec.Event == nil {
		return perffile.SampleID{PID: -1, TID: -1, CPU: -1}
	}
	id := rec.Event.ParseSampleID(rec)
	id.Time = rec.Time
	return id
}

func (s *Session) applyPrivate(kind perffile.PrivateKind, payload []byte) error {
	switch kind {
	case perffile.PrivateProgram:
		return s.Catalog().AddProgram(payload)
	case perffile.PrivateBTF:
		return s.Catalog().AddBTF(payload)
	case perffile.PrivateRunStats:
		return s.Catalog().AddRunStats(payload)
	case perffile.PrivateKernelSymbols:
		return s.kernel.symbols.AddSymbols(payload)
	case perffile.PrivateKernelCode:
		return s.kernel.symbols.AddCode(payload)
	case perffile.PrivateCPUTime:
		return s.addCPUTime(payload)
	case perffile.PrivateNote:
		note, err := perffile.DecodeNote(payload)
		if err == nil {
			s.trouble.addRecorderNote(note)
		}
		return err
	}
	return fmt.Errorf("private data of kind %d needs a newer bpfprof", kind)
}

func (s *Session) addMapping(m perffile.Mmap) {
	switch m.Mode {
	case perffile.ModeKernel:
		s.addKernelMapping(m)
	case perffile.ModeGuestKernel, perffile.ModeGuestUser, perffile.ModeHypervisor:
	default:
		s.addUserMapping(m)
	}
}

// buildIDIndex finds the header's build ids by path, as records add to them.
type buildIDIndex struct {
	byPath map[string][]byte
	count  int
}

func (s *Session) buildIDOf(path string) []byte {
	index := &s.buildIDs
	if index.byPath == nil {
		index.byPath = map[string][]byte{}
	}
	for ; index.count < len(s.header.BuildIDs); index.count++ {
		if id := s.header.BuildIDs[index.count]; id.Mode != perffile.ModeGuestKernel && id.Mode != perffile.ModeGuestUser {
			index.byPath[id.Path] = id.ID
		}
	}
	return index.byPath[path]
}
