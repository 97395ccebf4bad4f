package kernelsym

import "sort"

// TextEnd returns where the last function of a module between start and limit
// ends, or start if there is none. A module's size in /proc/modules includes
// data that may lie elsewhere, so alone it can reach into other code.
func (t *Table) TextEnd(module string, start, limit uint64) uint64 {
	beyond := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].addr >= limit })
	for i := beyond - 1; i >= 0 && t.entries[i].addr >= start; i-- {
		if s := t.symbol(i); s.Module == module && t.entries[i].module&isText != 0 {
			return min(s.Addr+s.Size, limit)
		}
	}
	return start
}
