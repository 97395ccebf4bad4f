package elfobj

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
)

// stub is an entry of a procedure linkage table.
type stub struct {
	addr, size uint64
	direct     uint64 // the size of the part before lazy binding, which pushes
	slot       uint64 // the GOT entry that it jumps through
	name       string // of the function that the slot is bound to,
	resolver   uint64 // or the address of the ifunc that picks one
}

func isPLT(s *elf.Section) bool {
	return (s.Name == ".plt" || s.Name == ".plt.sec" || s.Name == ".plt.got" || s.Name == ".iplt") &&
		s.Type == elf.SHT_PROGBITS
}

// InPLTEntry reports whether a virtual address lies in a PLT entry, up to its
// jump: the stack and the link register are then as the caller left them.
func (f *File) InPLTEntry(addr uint64) bool {
	if !slices.ContainsFunc(f.elf.Sections, func(s *elf.Section) bool { return addr-s.Addr < s.Size && isPLT(s) }) {
		return false
	}
	return slices.ContainsFunc(f.plt(), func(s stub) bool { return addr-s.addr < s.direct })
}

// lookupPLT names an entry "puts@plt", and the code around the entries ".plt".
func (s *Symbols) lookupPLT(addr uint64) (Symbol, bool) {
	f := s.binary
	at := slices.IndexFunc(f.elf.Sections, func(s *elf.Section) bool { return addr-s.Addr < s.Size && isPLT(s) })
	if at < 0 {
		return Symbol{}, false
	}
	section, stubs := f.elf.Sections[at], f.plt()
	start, end := section.Addr, section.Addr+section.Size
	next := sort.Search(len(stubs), func(i int) bool { return stubs[i].addr > addr })
	if next < len(stubs) {
		end = min(end, stubs[next].addr)
	}
	if next > 0 {
		before := stubs[next-1]
		if addr-before.addr < before.size {
			return Symbol{Name: s.stubName(before) + "@plt", Addr: before.addr, Size: before.size}, true
		}
		start = max(start, before.addr+before.size)
	}
	return Symbol{Name: ".plt", Addr: start, Size: end - start}, true
}

func (s *Symbols) stubName(entry stub) string {
	if entry.name != "" {
		return s.rename(entry.name)
	}
	if sym, ok := s.lookupTables(entry.resolver); ok && sym.Addr == entry.resolver && sym.Addr != 0 {
		return sym.Name
	}
	offset, _ := s.binary.Offset(entry.addr)
	return fmt.Sprintf("offset_%#x", offset)
}

// readPLT follows each entry's jump to its relocation. Linkers differ in the
// order and size of entries, so counting them would give wrong names.
func (f *File) readPLT() (stubs []stub) {
	f.guard("PLT", func() error {
		var found []stub
		for _, s := range f.elf.Sections {
			if !isPLT(s) {
				continue
			}
			code := f.bytesIn(s.Offset, s.FileSize)
			switch f.elf.Machine {
			case elf.EM_X86_64:
				found = appendX86Stubs(found, s, code)
			case elf.EM_AARCH64:
				found = appendARM64Stubs(found, s.Addr, code)
			default:
				found = f.appendCountedStubs(found, s)
			}
		}
		if err := f.bindStubs(found); err != nil {
			return err
		}
		slices.SortFunc(found, func(a, b stub) int { return cmp.Compare(a.addr, b.addr) })
		stubs = found
		return nil
	})
	return stubs
}

func appendX86Stubs(stubs []stub, s *elf.Section, code []byte) []stub {
	size := 16
	if s.Entsize == 8 || s.Entsize != 16 && s.Addralign == 8 {
		size = 8
	}
	for at := 0; at+size <= len(code); at += size {
		rest := code[at : at+size]
		rest = bytes.TrimPrefix(rest, []byte{0xf3, 0x0f, 0x1e, 0xfa}) // endbr64
		if len(rest) > 6 && rest[0] == 0x41 && rest[1] == 0xbb {      // mov $index,%r11d
			rest = rest[6:]
		}
		rest = bytes.TrimPrefix(rest, []byte{0xf2})               // bnd
		if len(rest) >= 6 && rest[0] == 0xff && rest[1] == 0x25 { // jmp *slot(%rip)
			next := s.Addr + uint64(at+size-len(rest)+6)
			slot := next + uint64(int32(binary.LittleEndian.Uint32(rest[2:])))
			stubs = append(stubs, stub{addr: s.Addr + uint64(at), size: uint64(size), direct: next - s.Addr - uint64(at), slot: slot})
		}
	}
	return stubs
}

func appendARM64Stubs(stubs []stub, base uint64, code []byte) []stub {
	const btiC, brX17, nop, pushX16X30 = 0xd503245f, 0xd61f0220, 0xd503201f, 0xa9bf7bf0
	insn := func(at int) uint32 {
		if at < 0 || at+4 > len(code) {
			return 0
		}
		return binary.LittleEndian.Uint32(code[at:])
	}
	for at := 0; at < len(code); at += 4 {
		adrp, ldr := insn(at), insn(at+4) // adrp x16, page; ldr x17, [x16, #offset]
		if adrp&0x9f00001f != 0x90000010 || ldr&0xffc003ff != 0xf9400211 || insn(at-4) == pushX16X30 {
			continue
		}
		pages := int64(adrp>>5&0x7ffff<<2|adrp>>29&3) << 43 >> 43
		slot := (base+uint64(at))&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8
		start, end := at, at+16
		if insn(at-4) == btiC {
			start -= 4
		}
		for insn(end) == brX17 || insn(end) == nop {
			end += 4
		}
		stubs = append(stubs, stub{addr: base + uint64(start), size: uint64(end - start), direct: uint64(end - start), slot: slot})
	}
	return stubs
}

// appendCountedStubs serves machines whose code is not decoded here, provided
// that the table has the size which the usual layout gives.
func (f *File) appendCountedStubs(stubs []stub, plt *elf.Section) []stub {
	var header, size uint64
	switch f.elf.Machine {
	case elf.EM_386:
		header, size = 16, 16
	case elf.EM_ARM:
		header, size = 20, 12
	case elf.EM_RISCV, elf.EM_LOONGARCH:
		header, size = 32, 16
	}
	table := cmp.Or(f.section(".rela.plt"), f.section(".rel.plt"))
	if table == nil || size == 0 || plt.Name != ".plt" {
		return stubs
	}
	relocs := slices.SortedFunc(f.relocs(table), func(a, b reloc) int { return cmp.Compare(a.addr, b.addr) })
	if plt.Size != header+size*uint64(len(relocs)) {
		return stubs
	}
	for i, r := range relocs {
		stubs = append(stubs, stub{addr: plt.Addr + header + size*uint64(i), size: size, slot: r.addr})
	}
	return stubs
}

// bindStubs fills in what each stub's slot is relocated to.
func (f *File) bindStubs(stubs []stub) error {
	bySlot := make(map[uint64]*stub, len(stubs))
	for i := range stubs {
		bySlot[stubs[i].slot] = &stubs[i]
	}
	for _, s := range f.elf.Sections {
		var symbols symtab
		for r := range f.relocs(s) {
			entry := bySlot[r.addr]
			if entry == nil {
				continue
			}
			if r.symbol == 0 {
				entry.resolver = r.addend
				continue
			}
			if symbols.file == nil {
				var err error
				if symbols, err = f.readSymtab(f.elf.Sections[s.Link]); err != nil {
					return err
				}
			}
			entry.name = symbols.name(symbols.at(int(r.symbol)))
		}
	}
	return nil
}
