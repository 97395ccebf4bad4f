package dwarfline

import "sort"

// FilesAt returns the file of each row that puts an address on a line of this
// number. It follows Inlining, and serves objects that are not linked, where
// several sections have code at one address.
func (t *Table) FilesAt(addr uint64, line int) []string {
	var files []string
	for _, u := range t.file.units {
		if u.code == nil {
			continue
		}
		for rows := range u.code.lines.sequences.covering(addr) {
			i := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr })
			if i > 0 && int(rows[i-1].line) == line {
				files = append(files, u.code.lines.path(uint64(rows[i-1].file)))
			}
		}
	}
	return files
}
