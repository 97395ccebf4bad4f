package elfobj

import (
	"debug/elf"
	"slices"
	"sort"
	"strings"
	"sync"
)

// Symbol is a named range of virtual addresses.
type Symbol struct {
	Name       string
	Addr, Size uint64

	ref uint32 // the entry's ref plus 1, or 0 if the symbol is from no table
}

// Symbols finds symbols by address in one binary and its debug files.
type Symbols struct {
	binary  *File
	rename  func(string) string
	tables  []symtab
	entries []entry  // by address; aliases stay in the order of their tables
	chosen  sync.Map // the Symbol for each set of aliases looked up, by the index of the first
	sources sync.Map // the *sourceFiles of each table asked about, by its index
}

// entry places a symbol. Its name stays in the file until it is asked for.
type entry struct {
	addr uint64
	size uint32
	ref  uint32 // the table above indexBits, the index in it below
}

const (
	indexBits = 28
	// maxNested is how many symbols may lie inside another before it no
	// longer covers the gaps between them.
	maxNested = 256
)

// NewSymbols indexes the symbols of binary and of the debug files that belong
// to it, of which any may be nil. Names go through rename, if it is not nil.
func NewSymbols(rename func(string) string, binary *File, debug ...*File) *Symbols {
	if rename == nil {
		rename = keepName
	}
	s := &Symbols{binary: binary, rename: rename}
	for _, f := range debug {
		if f != nil {
			s.add(f, elf.SHT_SYMTAB)
		}
	}
	if len(s.entries) == 0 {
		s.add(binary, elf.SHT_SYMTAB)
	}
	s.add(binary, elf.SHT_DYNSYM)
	s.entries = sortEntries(s.entries)
	return s
}

func (s *Symbols) add(f *File, kind elf.SectionType) {
	section := f.elf.SectionByType(kind)
	read := func() (symtab, error) { return f.readSymtab(section) }
	if section == nil {
		if kind != elf.SHT_DYNSYM || !f.HasCode() {
			return
		}
		read = f.loaderSymtab
	}
	f.guard("symbol table", func() error {
		t, err := read()
		if err != nil {
			return err
		}
		s.entries = t.appendEntries(slices.Grow(s.entries, t.len()), uint32(len(s.tables)))
		s.tables = append(s.tables, t)
		return nil
	})
	f.release()
}

// sortEntries is a stable radix sort, several times as fast as comparing on
// tables of this size.
func sortEntries(entries []entry) []entry {
	const bits, buckets = 11, 1 << 11
	var varying uint64
	for _, e := range entries {
		varying |= e.addr ^ entries[0].addr
	}
	spare := make([]entry, len(entries))
	for shift := 0; shift < 64; shift += bits {
		if varying>>shift%buckets == 0 {
			continue
		}
		var next [buckets]uint32
		for _, e := range entries {
			next[e.addr>>shift%buckets]++
		}
		var sum uint32
		for i, n := range next {
			next[i], sum = sum, sum+n
		}
		for _, e := range entries {
			bucket := e.addr >> shift % buckets
			spare[next[bucket]] = e
			next[bucket]++
		}
		entries, spare = spare, entries
	}
	return entries
}

// Lookup returns the symbol that covers a virtual address: a PLT entry, an
// entry of a symbol table, or a function in Go's own table.
func (s *Symbols) Lookup(addr uint64) (Symbol, bool) {
	if sym, ok := s.lookupPLT(addr); ok {
		return sym, true
	}
	if sym, ok := s.lookupTables(addr); ok {
		return sym, true
	}
	if sym, ok := s.binary.goSymbol(addr); ok {
		return sym, true
	}
	return s.lookupLooseStub(addr)
}

// lookupTables prefers the nearest symbol whose size covers addr to a label inside it.
func (s *Symbols) lookupTables(addr uint64) (Symbol, bool) {
	after := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].addr > addr })
	if after == 0 {
		return Symbol{}, false
	}
	found := after - 1
	for i := found; i >= max(after-maxNested, 0); i-- {
		if e := s.entries[i]; addr-e.addr < uint64(e.size) {
			found = i
			break
		}
	}
	start := sort.Search(found, func(i int) bool { return s.entries[i].addr >= s.entries[found].addr })
	end := sort.Search(after, func(i int) bool { return s.entries[i].addr > s.entries[found].addr })
	sym := s.chooseOnce(start, end)
	if sym.Name == "" || addr-sym.Addr >= sym.Size {
		return Symbol{}, false
	}
	return sym, true
}

// chooseOnce saves demangling a name again for each address in its function.
func (s *Symbols) chooseOnce(start, end int) Symbol {
	if sym, ok := s.chosen.Load(start); ok {
		return sym.(Symbol)
	}
	sym := s.choose(start, end)
	s.chosen.Store(start, sym)
	return sym
}

// AddressOf returns the address of the symbol with this exact name, be it an
// alias that Lookup would not show. It searches every symbol.
func (s *Symbols) AddressOf(name string) (addr uint64, ok bool) {
	for i := 0; i < len(s.tables) && !ok; i++ {
		t := &s.tables[i]
		t.file.guard("symbol table", func() error {
			for j := 0; j < t.len() && !ok; j++ {
				raw := t.at(j)
				rest := t.names[min(uint64(raw.name), uint64(len(t.names))):]
				if raw.section != elf.SHN_UNDEF && len(rest) > len(name) && rest[len(name)] == 0 && string(rest[:len(name)]) == name {
					addr, ok = raw.value, true
				}
			}
			return nil
		})
	}
	return addr, ok
}

// alias is one of the symbols at an address.
type alias struct {
	name    string
	sized   bool
	binding elf.SymBind
}

// beats orders aliases as perf does. On a tie the earlier one stays.
func (a alias) beats(b alias) bool {
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	switch {
	case a.sized != b.sized:
		return a.sized
	case (a.binding == elf.STB_WEAK) != (b.binding == elf.STB_WEAK):
		return b.binding == elf.STB_WEAK
	case (a.binding == elf.STB_GLOBAL) != (b.binding == elf.STB_GLOBAL):
		return a.binding == elf.STB_GLOBAL
	case underscores(a.name) != underscores(b.name):
		return underscores(a.name) < underscores(b.name)
	}
	return len(a.name) > len(b.name)
}

// choose makes one symbol of the aliases in entries[start:end]. If none has a
// size, it reaches to the next symbol or the end of its section.
func (s *Symbols) choose(start, end int) Symbol {
	sym := Symbol{Addr: s.entries[start].addr}
	var best alias
	var reach uint64
	for i := start; i < end; i++ {
		e := s.entries[i]
		t := &s.tables[e.ref>>indexBits]
		var a alias
		if !t.file.guard("symbol table", func() error {
			raw := t.at(int(e.ref % (1 << indexBits)))
			a.name, a.binding = t.name(raw), elf.ST_BIND(raw.info)
			if t.bySegment {
				return nil
			}
			if section := t.file.elf.Sections[raw.section]; e.addr-section.Addr < section.Size {
				reach = max(reach, section.Size-(e.addr-section.Addr))
			}
			return nil
		}) || a.name == "" {
			continue
		}
		// perf stretches the last of a table's aliases before it compares sizes.
		a.sized = e.size > 0 || i+1 == end || s.entries[i+1].ref>>indexBits != e.ref>>indexBits
		a.name = s.rename(a.name)
		if best.name == "" || a.beats(best) {
			best = a
			sym.ref = e.ref + 1
		}
		sym.Size = max(sym.Size, uint64(e.size))
	}
	if sym.Size == 0 {
		sym.Size = reach
		if end < len(s.entries) {
			sym.Size = min(reach, s.entries[end].addr-sym.Addr)
		}
	}
	sym.Name = best.name
	return sym
}
