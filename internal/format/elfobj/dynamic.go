package elfobj

import (
	"debug/elf"
	"errors"
	"slices"
	"sort"
)

// This file reads what the dynamic linker reads, which needs no section headers.

// dynamicTags returns the entries of the dynamic segment.
func (f *File) dynamicTags() map[elf.DynTag]uint64 {
	tags := map[elf.DynTag]uint64{}
	word := f.wordSize()
	for _, p := range f.elf.Progs {
		if p.Type != elf.PT_DYNAMIC {
			continue
		}
		for b := f.bytesIn(p.Off, p.Filesz); uint64(len(b)) >= 2*word; b = b[2*word:] {
			tag := elf.DynTag(f.word(b))
			if tag == elf.DT_NULL {
				break
			}
			tags[tag] = f.word(b[word:])
		}
	}
	return tags
}

// loaderSymtab returns the symbols that the file exports and imports. A static binary has none.
func (f *File) loaderSymtab() (symtab, error) {
	tags := f.dynamicTags()
	t := symtab{file: f, bySegment: true}
	if tags[elf.DT_SYMTAB] == 0 {
		return t, nil
	}
	t.records = f.bytesAt(tags[elf.DT_SYMTAB])
	t.names = f.bytesAt(tags[elf.DT_STRTAB])
	count := f.countLoaderSymbols(tags)
	if count > uint64(t.len()) {
		return symtab{}, errors.New("the hash table counts more symbols than the file holds")
	}
	t.records = t.records[:count*uint64(t.recordSize())]
	return t, nil
}

// countLoaderSymbols asks a hash table, since nothing else states the number.
func (f *File) countLoaderSymbols(tags map[elf.DynTag]uint64) uint64 {
	order := f.elf.ByteOrder
	if addr := tags[elf.DT_HASH]; addr != 0 {
		return uint64(order.Uint32(f.bytesAt(addr)[4:]))
	}
	if tags[elf.DT_GNU_HASH] == 0 {
		return 0
	}
	table := f.bytesAt(tags[elf.DT_GNU_HASH])
	bucketCount := uint64(order.Uint32(table))
	firstHashed := uint64(order.Uint32(table[4:]))
	filterWords := uint64(order.Uint32(table[8:]))
	buckets := table[16+filterWords*f.wordSize():]
	chains := buckets[4*bucketCount:]
	var last uint64
	for i := range bucketCount {
		last = max(last, uint64(order.Uint32(buckets[4*i:])))
	}
	if last < firstHashed {
		return firstHashed
	}
	// The last chain ends at the last symbol, and an odd value ends a chain.
	for order.Uint32(chains[4*(last-firstHashed):])&1 == 0 {
		last++
	}
	return last + 1
}

// loaderTable returns a section header for the relocations that two dynamic tags place.
func (f *File) loaderTable(addr, size uint64) *elf.Section {
	header := elf.SectionHeader{Type: withAddends, Flags: elf.SHF_ALLOC, FileSize: size}
	header.Offset, _ = f.Offset(addr)
	return &elf.Section{SectionHeader: header}
}

// findLooseStubs finds the PLT entries of a file that does not say where its PLT
// is: they are the jumps through slots that only a PLT uses.
func (f *File) findLooseStubs() (stubs []stub) {
	if slices.ContainsFunc(f.elf.Sections, isPLT) {
		return nil
	}
	defer f.release()
	f.guard("PLT", func() error {
		tags := f.dynamicTags()
		if tags[elf.DT_JMPREL] == 0 {
			return nil
		}
		symbols, err := f.loaderSymtab()
		if err != nil {
			return err
		}
		names := map[uint64]string{}
		for r := range f.relocs(f.loaderTable(tags[elf.DT_JMPREL], tags[elf.DT_PLTRELSZ])) {
			if r.symbol != 0 && int(r.symbol) < symbols.len() {
				names[r.addr] = symbols.name(symbols.at(int(r.symbol)))
			}
		}
		for _, jump := range f.jumpsThroughSlots() {
			jump.name = names[jump.slot]
			if jump.name != "" {
				stubs = append(stubs, jump)
			}
		}
		return nil
	})
	return stubs
}

// jumpsThroughSlots returns all code that looks like a PLT entry, by address.
func (f *File) jumpsThroughSlots() (jumps []stub) {
	const alignment = 16
	for _, p := range f.elf.Progs {
		if p.Type != elf.PT_LOAD || p.Flags&elf.PF_X == 0 {
			continue
		}
		start := (p.Vaddr + alignment - 1) &^ (alignment - 1)
		switch f.elf.Machine {
		case elf.EM_X86_64:
			jumps = appendX86Stubs(jumps, &elf.Section{SectionHeader: elf.SectionHeader{Addr: start}}, f.bytesAt(start))
		case elf.EM_AARCH64:
			jumps = appendARM64Stubs(jumps, start, f.bytesAt(start))
		}
	}
	return jumps
}

func (s *Symbols) lookupLooseStub(addr uint64) (Symbol, bool) {
	stubs := s.binary.looseStubs()
	i := sort.Search(len(stubs), func(i int) bool { return stubs[i].addr+stubs[i].size > addr })
	if i == len(stubs) || addr < stubs[i].addr {
		return Symbol{}, false
	}
	return Symbol{Name: s.rename(stubs[i].name) + "@plt", Addr: stubs[i].addr, Size: stubs[i].size}, true
}
