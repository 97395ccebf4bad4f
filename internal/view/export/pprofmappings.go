package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// mappingKey is an object, or a function of generated code. Its addresses are offsets from 0.
type mappingKey struct{ path, buildID, function string }

func mappingOf(l *resolve.Location) mappingKey {
	key := mappingKey{path: l.Object.Path}
	switch o := l.Object; {
	case o.Load != nil:
		key.buildID = o.Load.Tag
	case o.BuildID.Known():
		key.buildID = o.BuildID.String()
	}
	if l.Function != nil && (l.Object.Kind == resolve.KindBPF || l.Object.Kind == resolve.KindTrampoline) {
		key.function = l.Function.Name
	}
	return key
}

type pprofMapping struct {
	mappingKey
	isProgram bool   // an executable of user code
	last      uint64 // offset
	samples   uint64
}

// mappings writes a mapping for each object, and returns their ids.
func (e *pprofEncoder) mappings() map[mappingKey]uint64 {
	var all []*pprofMapping
	byKey := map[mappingKey]*pprofMapping{}
	for i, frame := range e.located {
		l := e.Frames[frame]
		key := mappingOf(l)
		if byKey[key] == nil {
			isProgram := l.Object.Kind == resolve.KindUser && !strings.Contains(l.Object.Name, ".so") && !strings.HasPrefix(l.Object.Name, "[")
			byKey[key] = &pprofMapping{mappingKey: key, isProgram: isProgram}
			all = append(all, byKey[key])
		}
		m := byKey[key]
		m.samples += e.selfSamples[i]
		m.last = max(m.last, address(l))
		if key.function != "" { // pprof merges the mappings of two profiles only if their sizes agree
			m.last = max(m.last, l.Function.Size-1)
		}
	}
	// pprof takes the first for the main binary.
	slices.SortStableFunc(all, func(a, b *pprofMapping) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.samples, a.samples))
	})
	ids := map[mappingKey]uint64{}
	for i, m := range all {
		// Claiming functions, files, lines and inlined frames keeps pprof from
		// looking for them in whatever file has that path on its machine.
		const has = 1
		ids[m.mappingKey] = uint64(i) + 1
		e.put(profileMapping, numbers(ids[m.mappingKey], 0, max(m.last, m.last+1), 0, e.text(m.path), e.text(m.buildID), has, has, has, has))
	}
	return ids
}

func (m *pprofMapping) rank() int {
	if m.isProgram {
		return 0
	}
	return 1
}
