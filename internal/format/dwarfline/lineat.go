package dwarfline

// LineAt returns the position of an address in the line tables that Inlining has read.
func (t *Table) LineAt(addr uint64) (file string, line int) {
	for _, u := range t.file.units {
		if u.code != nil && file == "" {
			file, line = u.code.lines.lookup(addr)
		}
	}
	return file, line
}
