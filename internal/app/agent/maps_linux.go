package agent

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// mapsMaxAge keeps a flood of requests from becoming a flood of system calls.
const mapsMaxAge = time.Second

// A mapKind is the maps that share a series.
type mapKind struct{ name, mapType string }

type mapMemory struct {
	mapKind
	bytes uint64
}

// A mapGauge asks the kernel when it is read, so it costs nothing between scrapes. It is safe for concurrent use.
type mapGauge struct {
	mu      sync.Mutex
	fetcher bpfprog.Fetcher
	readAt  time.Time
	latest  []mapMemory
}

// read returns nothing if this user may not list the maps.
func (g *mapGauge) read() []mapMemory {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.readAt) < mapsMaxAge {
		return g.latest
	}
	g.latest = nil
	if loaded, err := g.fetcher.LoadedMaps(); err == nil {
		g.latest = memoryByKind(loaded)
	}
	g.readAt = time.Now()
	return g.latest
}

// memoryByKind returns the largest kinds first, and at last the sum of those without room.
func memoryByKind(loaded []bpfprog.Map) []mapMemory {
	sums := map[mapKind]uint64{}
	for _, m := range loaded {
		name := cmp.Or(strings.ToValidUTF8(m.Name, "\uFFFD"), "[unnamed]")
		sums[mapKind{name, m.Type.String()}] += m.Memory
	}
	kinds := slices.SortedFunc(maps.Keys(sums), func(a, b mapKind) int {
		return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a.name, b.name), cmp.Compare(a.mapType, b.mapType))
	})
	var memory []mapMemory
	rest := mapMemory{mapKind: mapKind{otherNames, otherNames}}
	for _, kind := range kinds {
		if len(memory) < maxNames {
			memory = append(memory, mapMemory{kind, sums[kind]})
		} else {
			rest.bytes += sums[kind]
		}
	}
	return append(memory, rest)
}
