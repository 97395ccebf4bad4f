package elfobj

import (
	"debug/elf"
	"fmt"
	"math"
	"strings"
)

// symtab is one symbol section, read in place.
type symtab struct {
	file    *File
	records []byte
	names   []byte
	// bySegment marks a table that was found without section headers, which its symbols still refer to.
	bySegment bool
}

// rawSymbol is an entry of a symtab.
type rawSymbol struct {
	value, size uint64
	name        uint32
	section     elf.SectionIndex
	info, other uint8
}

func (f *File) readSymtab(s *elf.Section) (symtab, error) {
	if int(s.Link) >= len(f.elf.Sections) {
		return symtab{}, fmt.Errorf("section %s has no string table", s.Name)
	}
	records, err := f.contents(s)
	if err != nil {
		return symtab{}, err
	}
	names, err := f.contents(f.elf.Sections[s.Link])
	return symtab{file: f, records: records, names: names}, err
}

// HasSymtab reports whether the file has a full symbol table, not just exported symbols.
func (f *File) HasSymtab() bool { return f.elf.SectionByType(elf.SHT_SYMTAB) != nil }

func (t *symtab) recordSize() int {
	if t.file.elf.Class == elf.ELFCLASS32 {
		return elf.Sym32Size
	}
	return elf.Sym64Size
}

func (t *symtab) len() int { return len(t.records) / t.recordSize() }

func (t *symtab) at(i int) rawSymbol {
	order := t.file.elf.ByteOrder
	if t.file.elf.Class == elf.ELFCLASS32 {
		b := t.records[i*elf.Sym32Size:][:elf.Sym32Size]
		return rawSymbol{uint64(order.Uint32(b[4:])), uint64(order.Uint32(b[8:])), order.Uint32(b),
			elf.SectionIndex(order.Uint16(b[14:])), b[12], b[13]}
	}
	b := t.records[i*elf.Sym64Size:][:elf.Sym64Size]
	return rawSymbol{order.Uint64(b[8:]), order.Uint64(b[16:]), order.Uint32(b),
		elf.SectionIndex(order.Uint16(b[6:])), b[4], b[5]}
}

func (t *symtab) name(s rawSymbol) string { return cString(t.names, uint64(s.name)) }

// appendEntries adds the symbols that perf would use: functions, objects and
// visible labels in loaded sections.
func (t *symtab) appendEntries(entries []entry, table uint32) []entry {
	sections := t.file.elf.Sections
	takesLabels := make([]bool, len(sections))
	for i, s := range sections {
		takesLabels[i] = strings.Contains(s.Name, "text") || strings.Contains(s.Name, "data")
	}
	for i := range min(t.len(), 1<<indexBits) {
		s := t.at(i)
		if s.name == 0 || s.section == elf.SHN_UNDEF || s.section >= elf.SHN_LORESERVE {
			continue
		}
		if !t.bySegment && (int(s.section) >= len(sections) || sections[s.section].Flags&elf.SHF_ALLOC == 0) {
			continue
		}
		switch elf.ST_TYPE(s.info) {
		case elf.STT_FUNC, elf.STT_GNU_IFUNC:
			if t.file.elf.Machine == elf.EM_ARM {
				s.value &^= 1 // the Thumb bit
			}
		case elf.STT_OBJECT:
		case elf.STT_NOTYPE:
			visibility := elf.ST_VISIBILITY(s.other)
			if t.bySegment || !takesLabels[s.section] || visibility == elf.STV_HIDDEN || visibility == elf.STV_INTERNAL || t.isMarker(s) {
				continue
			}
		default:
			continue
		}
		entries = append(entries, entry{s.value, uint32(min(s.size, math.MaxUint32)), table<<indexBits | uint32(i)})
	}
	return entries
}

// isMarker reports whether s only marks where code or data begins, as $x and $d.1 do.
func (t *symtab) isMarker(s rawSymbol) bool {
	switch t.file.elf.Machine {
	case elf.EM_ARM, elf.EM_AARCH64, elf.EM_RISCV:
		name := t.names[min(uint64(s.name), uint64(len(t.names))):]
		return len(name) > 2 && (name[0] == '$' || name[0] == '.' && name[1] == 'L')
	}
	return false
}
