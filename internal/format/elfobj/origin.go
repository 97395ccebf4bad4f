package elfobj

import (
	"debug/elf"
	"slices"
)

// Origin is what a symbol table says of where a symbol came from.
type Origin struct {
	Name string // as stored
	// Static marks a symbol that only its own source file could see, so others may share its name.
	Static bool
	// File is the source file of a static symbol, or "" if the table does not say.
	File string
	// FileIsShared says that the table has several source files of that name.
	FileIsShared bool
}

// sourceFiles are the STT_FILE entries of a table. Each precedes the local symbols of its file.
type sourceFiles struct {
	indexes []int
	names   []string
	uses    map[string]int
}

// Origin describes a symbol that Lookup returned.
func (s *Symbols) Origin(sym Symbol) Origin {
	origin := Origin{Name: sym.Name}
	if sym.ref == 0 {
		return origin
	}
	table := (sym.ref - 1) >> indexBits
	index := int((sym.ref - 1) % (1 << indexBits))
	t := &s.tables[table]
	t.file.guard("symbol table", func() error {
		raw := t.at(index)
		origin.Name = t.name(raw)
		// Linkers also make hidden symbols local, though they are unique.
		if elf.ST_BIND(raw.info) != elf.STB_LOCAL || elf.ST_VISIBILITY(raw.other) != elf.STV_DEFAULT {
			return nil
		}
		files := s.sourceFilesOf(table)
		before, _ := slices.BinarySearch(files.indexes, index)
		if before == 0 {
			origin.Static = true
			return nil
		}
		// GNU ld lists the global symbols that it made local under a file without a name.
		origin.File = files.names[before-1]
		origin.Static = origin.File != ""
		origin.FileIsShared = origin.Static && files.uses[origin.File] > 1
		return nil
	})
	return origin
}

// sourceFilesOf must be called inside guard.
func (s *Symbols) sourceFilesOf(table uint32) *sourceFiles {
	if known, ok := s.sources.Load(table); ok {
		return known.(*sourceFiles)
	}
	t := &s.tables[table]
	files := &sourceFiles{uses: map[string]int{}}
	for i := range t.len() {
		if raw := t.at(i); elf.ST_TYPE(raw.info) == elf.STT_FILE {
			name := t.name(raw)
			files.indexes = append(files.indexes, i)
			files.names = append(files.names, name)
			files.uses[name]++
		}
	}
	s.sources.Store(table, files)
	return files
}
