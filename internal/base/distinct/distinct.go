// Package distinct numbers the entries of the tables that exported formats refer to by index.
package distinct

// Table has one entry for each distinct key. The zero value is empty.
type Table[K comparable, V any] struct {
	// Entries may start with some that have no key.
	Entries []V
	indexes map[K]int32
}

// Index returns the index of a key's entry, which newEntry makes the first time.
func (t *Table[K, V]) Index(key K, newEntry func() V) int32 {
	if i, known := t.indexes[key]; known {
		return i
	}
	if t.indexes == nil {
		t.indexes = map[K]int32{}
	}
	entry := newEntry()
	i := int32(len(t.Entries))
	t.Entries = append(t.Entries, entry)
	t.indexes[key] = i
	return i
}

// Values is a Table whose entries are their own keys.
type Values[T comparable] struct{ Table[T, T] }

// IndexOf returns the index of a value.
func (v *Values[T]) IndexOf(value T) int {
	return int(v.Index(value, func() T { return value }))
}

// List returns a copy of the values. It is never nil, which JSON would make null.
func (v *Values[T]) List() []T { return append([]T{}, v.Entries...) }
