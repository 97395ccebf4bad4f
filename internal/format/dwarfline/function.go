package dwarfline

// Function returns the name of the function at a virtual address, and the bounds
// of its piece of code there. It serves files that have no symbol for it.
func (t *Table) Function(addr uint64) (name string, start, end uint64) {
	for u := range t.unitsAt(addr) {
		t.readCode(u)
		function := first(u.code.functions, addr)
		if function == nil {
			continue
		}
		entries := u.code.entries
		c := entries.cursor(function.offset)
		var e entry
		entries.readEntry(&c, entries.next(&c), &e)
		for low, high := range entries.rangesOf(&e) {
			if low <= addr && addr < high {
				return t.nameOf(reference{entries.file, function.offset}, maxReferences), low, high
			}
		}
	}
	return "", 0, 0
}
