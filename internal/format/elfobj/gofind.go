package elfobj

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"
)

// Words of runtime.moduledata, which starts with the address of pclntab.
const (
	moduleNames       = 1
	moduleMinPC       = 20
	moduleText        = 22
	moduleFuncData118 = 38
	moduleFuncData120 = 40
	moduleWords       = 41
)

func isGoSection(s *elf.Section) bool {
	return strings.HasSuffix(s.Name, ".gopclntab") || s.Name == ".go.buildinfo" || s.Name == ".note.go.buildid" ||
		s.Name == ".noptrdata"
}

// findGoTable returns nil for a file without Go code.
func (f *File) findGoTable() (found *goTable) {
	if len(f.elf.Sections) > 0 && !slices.ContainsFunc(f.elf.Sections, isGoSection) {
		return nil
	}
	defer f.release()
	f.guard("Go function table", func() error {
		for _, s := range f.elf.Sections {
			if strings.HasSuffix(s.Name, ".gopclntab") && s.Type != elf.SHT_NOBITS {
				found = f.goTableAt(s.Addr)
				return nil
			}
		}
		found = f.scanForGoTable()
		return nil
	})
	return found
}

// scanForGoTable serves binaries where an external linker merged the table into
// another section, and those with no section headers.
func (f *File) scanForGoTable() *goTable {
	const maxCandidates = 16
	// The header's last magic bytes and its padding, on either byte order.
	pattern, at := []byte{0xff, 0xff, 0xff, 0, 0}, 1
	if f.elf.Data == elf.ELFDATA2MSB {
		pattern, at = pattern[:3], 0
	}
	candidates := 0
	for _, p := range f.elf.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		data := f.bytesIn(p.Off, p.Filesz)
		for from := at; from < len(data) && candidates < maxCandidates; from++ {
			i := bytes.Index(data[from:], pattern)
			if i < 0 {
				break
			}
			from += i
			addr := p.Vaddr + uint64(from-at)
			if addr%4 != 0 || f.parseGoTable(data[from-at:]) == nil {
				continue
			}
			candidates++
			// Go programs often embed other Go programs: only the real table has a module.
			if t := f.goTableAt(addr); t != nil && (t.version == go12 || f.goModule(addr, t) != nil) {
				return t
			}
		}
	}
	return nil
}

// goTableAt reads the table at a virtual address. Its header cannot be relied
// on for the start of Go code: linkers leave that to a relocation, and Go 1.26
// dropped it.
func (f *File) goTableAt(addr uint64) *goTable {
	t := f.parseGoTable(f.bytesAt(addr))
	if t == nil {
		return nil
	}
	if t.hasOffsets() {
		if module := f.goModule(addr, t); module != nil && module[moduleMinPC] == module[moduleText]+t.indexField(0) {
			t.text = module[moduleText]
			t.funcData = f.bytesAt(module[moduleFuncData120])
			if t.version == go118 {
				t.funcData = f.bytesAt(module[moduleFuncData118])
			}
		}
	}
	if p := f.segmentAt(t.entry(0)); p == nil || p.Flags&elf.PF_X == 0 || t.entry(0) == 0 {
		return nil
	}
	return t
}

// goModule returns the words of the runtime.moduledata that points at the table t, at addr.
func (f *File) goModule(addr uint64, t *goTable) []uint64 {
	names := addr + uint64(len(f.bytesAt(addr))-len(t.names))
	if at, ok := f.findWords(addr, names); ok {
		if words := f.relocatedWords(at, moduleWords); words != nil {
			return words
		}
	}
	// lld writes pointers only into the relocations.
	const maxCandidates = 4
	candidates := 0
	for r := range f.loaderRelocs() {
		if r.addend != addr || r.symbol != 0 {
			continue
		}
		if words := f.relocatedWords(r.addr, moduleWords); words != nil && words[moduleNames] == names {
			return words
		}
		if candidates++; candidates == maxCandidates {
			break
		}
	}
	return nil
}

// findWords returns the address in writable data where first is followed by second.
func (f *File) findWords(first, second uint64) (uint64, bool) {
	word := f.wordSize()
	pattern := make([]byte, 2*word)
	for i, value := range []uint64{first, second} {
		if word == 4 {
			f.elf.ByteOrder.PutUint32(pattern[4*i:], uint32(value))
		} else {
			f.elf.ByteOrder.PutUint64(pattern[8*i:], value)
		}
	}
	for _, p := range slices.Backward(f.elf.Progs) {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_W != 0 {
			if i := bytes.Index(f.bytesIn(p.Off, p.Filesz), pattern); i >= 0 {
				return p.Vaddr + uint64(i), true
			}
		}
	}
	return 0, false
}

// relocatedWords reads n words as the loader would leave them at base address 0.
func (f *File) relocatedWords(addr, n uint64) []uint64 {
	word, data := f.wordSize(), f.bytesAt(addr)
	if uint64(len(data)) < n*word {
		return nil
	}
	words := make([]uint64, n)
	for i := range n {
		words[i] = f.word(data[i*word:])
	}
	if words[0] != 0 {
		return words
	}
	for r := range f.loaderRelocs() {
		if r.addr-addr < n*word && r.symbol == 0 {
			words[(r.addr-addr)/word] = r.addend
		}
	}
	return words
}
