package export

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// pprofMapping is the part of an object that has locations.
type pprofMapping struct {
	object    *resolve.Object
	low, high uint64 // inclusive
	samples   uint64
}

// mappings writes a mapping for each object, and returns their ids.
func (e *pprofEncoder) mappings() map[*resolve.Object]uint64 {
	var all []*pprofMapping
	byObject := map[*resolve.Object]*pprofMapping{}
	for i, l := range e.located {
		m := byObject[l.Object]
		if m == nil {
			m = &pprofMapping{object: l.Object, low: math.MaxUint64}
			all, byObject[l.Object] = append(all, m), m
		}
		m.low, m.high, m.samples = min(m.low, address(l)), max(m.high, address(l)), m.samples+e.selfSamples[i]
		if l.Object.Kind == resolve.KindUser { // its addresses are offsets into the file
			m.low = 0
		} else if f := l.Function; f != nil && l.Object.Kind == resolve.KindBPF {
			// Offsets into the function stay the same when pprof merges profiles.
			m.low, m.high = min(m.low, f.Start), max(m.high, f.Start+f.Size-1)
		}
	}
	// pprof takes the first for the main binary.
	slices.SortStableFunc(all, func(a, b *pprofMapping) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(b.samples, a.samples))
	})
	ids := map[*resolve.Object]uint64{}
	for i, m := range all {
		// Claiming functions, files, lines and inlined frames keeps pprof from
		// looking for them in whatever file has that path on its machine.
		const has = 1
		ids[m.object] = uint64(i) + 1
		e.put(profileMapping, numbers(ids[m.object], m.low, max(m.high, m.high+1), 0,
			e.text(m.object.Path), e.text(buildID(m.object)), has, has, has, has))
	}
	return ids
}

func (m *pprofMapping) rank() int {
	if o := m.object; o.Kind == resolve.KindUser && !strings.Contains(o.Name, ".so") && !strings.HasPrefix(o.Name, "[") {
		return 0
	}
	return 1
}

// buildID returns an object's build id, and for BPF code its program's tag.
func buildID(o *resolve.Object) string {
	if o.Load != nil {
		return o.Load.Tag
	}
	if o.BuildID.Known() {
		return o.BuildID.String()
	}
	return ""
}
