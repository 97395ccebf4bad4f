package elfobj

import (
	"bytes"
	"debug/elf"
	"errors"
	"slices"
)

// A file that is not linked, such as a kernel module, counts each section's
// addresses from 0. Here its sections are placed far apart, and its DWARF is
// relocated to match.

// placed returns the address of a symbol of such a file.
func (f *File) placed(s rawSymbol) uint64 {
	const spacing = 1 << 32
	if int(s.section) < len(f.elf.Sections) && f.elf.Sections[s.section].Flags&elf.SHF_ALLOC != 0 {
		return uint64(s.section)*spacing + s.value
	}
	return s.value
}

// UnlinkedFunctions returns the functions of a file that is not linked, at the
// addresses that its LineTable knows. A name that several share has size 0.
func (f *File) UnlinkedFunctions() map[string]Symbol {
	functions := map[string]Symbol{}
	section := f.elf.SectionByType(elf.SHT_SYMTAB)
	if section == nil || f.elf.Type != elf.ET_REL {
		return nil
	}
	f.guard("symbol table", func() error {
		t, err := f.readSymtab(section)
		for i := 0; err == nil && i < t.len(); i++ {
			if s := t.at(i); elf.ST_TYPE(s.info) == elf.STT_FUNC && s.section != elf.SHN_UNDEF {
				name := t.name(s)
				if _, shared := functions[name]; shared {
					s.size = 0
				}
				functions[name] = Symbol{Name: name, Addr: f.placed(s), Size: s.size}
			}
		}
		return err
	})
	return functions
}

// relocated returns the contents of a debug section of such a file.
func (f *File) relocated(target *elf.Section) ([]byte, error) {
	data, err := f.contents(target)
	index := slices.Index(f.elf.Sections, target)
	at := slices.IndexFunc(f.elf.Sections, func(s *elf.Section) bool { return s.Type == withAddends && int(s.Info) == index })
	if err != nil || at < 0 {
		return data, err
	}
	wide, narrow, ok := f.absoluteRelocs()
	if !ok {
		return nil, errors.New("relocating it is supported only for x86-64 and arm64")
	}
	table := f.elf.Sections[at]
	relocs, err := f.contents(table)
	if err != nil {
		return nil, err
	}
	symbols, err := f.readSymtab(f.elf.Sections[table.Link])
	if err != nil {
		return nil, err
	}
	const relocSize = 24
	data = bytes.Clone(data)
	for order := f.elf.ByteOrder; len(relocs) >= relocSize; relocs = relocs[relocSize:] {
		offset, info := order.Uint64(relocs), order.Uint64(relocs[8:])
		value := f.placed(symbols.at(int(elf.R_SYM64(info)))) + order.Uint64(relocs[16:])
		switch elf.R_TYPE64(info) {
		case wide:
			order.PutUint64(data[offset:], value)
		case narrow:
			order.PutUint32(data[offset:], uint32(value))
		}
	}
	return data, nil
}

// absoluteRelocs returns the types of relocation that store 64 and 32 bits of an address.
func (f *File) absoluteRelocs() (wide, narrow uint32, ok bool) {
	switch f.elf.Machine {
	case elf.EM_X86_64:
		return uint32(elf.R_X86_64_64), uint32(elf.R_X86_64_32), f.elf.Class == elf.ELFCLASS64
	case elf.EM_AARCH64:
		return uint32(elf.R_AARCH64_ABS64), uint32(elf.R_AARCH64_ABS32), f.elf.Class == elf.ELFCLASS64
	}
	return 0, 0, false
}
