// Package intmap is a hash table with integer keys for the per-frame hot path,
// where the built-in map costs several times as much.
package intmap

import "math/bits"

// Map associates uint64 keys with values. The zero value is an empty map, and
// the zero V stands for "absent", so it cannot be stored.
type Map[V comparable] struct {
	slots []slot[V]
	shift uint8
	count int
}

type slot[V comparable] struct {
	key   uint64
	value V
}

const (
	golden       = 0x9e3779b97f4a7c15
	initialSlots = 8
)

// Get returns the value of key, or the zero V.
func (m *Map[V]) Get(key uint64) (value V) {
	mask := uint64(len(m.slots) - 1)
	for i := key * golden >> (m.shift & 63); i < uint64(len(m.slots)); i = (i + 1) & mask {
		if s := &m.slots[i]; s.key == key || s.value == value {
			return s.value
		}
	}
	return value
}

// Put sets the value of key.
func (m *Map[V]) Put(key uint64, value V) {
	if 4*m.count >= 3*len(m.slots) {
		m.grow()
	}
	var absent V
	mask := uint64(len(m.slots) - 1)
	for i := key * golden >> m.shift; ; i = (i + 1) & mask {
		s := &m.slots[i]
		if s.value == absent {
			m.count++
		} else if s.key != key {
			continue
		}
		s.key, s.value = key, value
		return
	}
}

// Len returns the number of keys.
func (m *Map[V]) Len() int { return m.count }

func (m *Map[V]) grow() {
	old := m.slots
	size := max(initialSlots, 2*len(old))
	m.slots, m.count = make([]slot[V], size), 0
	m.shift = uint8(64 - bits.TrailingZeros(uint(size)))
	var absent V
	for _, s := range old {
		if s.value != absent {
			m.Put(s.key, s.value)
		}
	}
}
