package elfobj

import (
	"debug/elf"
	"iter"
)

// reloc is a dynamic relocation.
type reloc struct {
	addr, addend uint64
	symbol       uint32
}

const withAddends = elf.SHT_RELA //nolint:misspell // ELF's name

// relocs yields the entries of a relocation section; nothing for any other.
func (f *File) relocs(s *elf.Section) iter.Seq[reloc] {
	return func(yield func(reloc) bool) {
		if s.Type != elf.SHT_REL && s.Type != withAddends || s.Flags&elf.SHF_ALLOC == 0 {
			return
		}
		word := f.wordSize()
		size := 2 * word
		if s.Type == withAddends {
			size += word
		}
		for b := f.bytesIn(s.Offset, s.FileSize); uint64(len(b)) >= size; b = b[size:] {
			r := reloc{addr: f.word(b), symbol: elf.R_SYM64(f.word(b[word:]))}
			if word == 4 {
				r.symbol = elf.R_SYM32(uint32(f.word(b[word:])))
			}
			if s.Type == withAddends {
				r.addend = f.word(b[2*word:])
			}
			if !yield(r) {
				return
			}
		}
	}
}

// loaderRelocs yields the relocations with addends that the dynamic segment
// points to, which needs no section headers.
func (f *File) loaderRelocs() iter.Seq[reloc] {
	tags := f.dynamicTags()
	return f.relocs(f.loaderTable(tags[elf.DT_RELA], tags[elf.DT_RELASZ])) //nolint:misspell // ELF's name
}
