// Package intmap is here the built-in map, for comparison.
package intmap

type Map[V comparable] struct{ values map[uint64]V }

func (m *Map[V]) Get(key uint64) V { return m.values[key] }

func (m *Map[V]) Put(key uint64, value V) {
	if m.values == nil {
		m.values = map[uint64]V{}
	}
	m.values[key] = value
}

func (m *Map[V]) Len() int { return len(m.values) }
