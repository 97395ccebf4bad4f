package elfobj

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
)

// Address returns the virtual address that the byte at a file offset is linked at.
func (f *File) Address(offset uint64) (addr uint64, ok bool) {
	for _, p := range f.elf.Progs {
		if p.Type != elf.PT_LOAD || offset-p.Off >= p.Filesz {
			continue
		}
		if !ok || p.Flags&elf.PF_X != 0 {
			addr, ok = offset-p.Off+p.Vaddr, true
		}
	}
	return addr, ok
}

// Offset returns the file offset of a virtual address.
func (f *File) Offset(addr uint64) (uint64, bool) {
	if p := f.segmentAt(addr); p != nil {
		return addr - p.Vaddr + p.Off, true
	}
	return 0, false
}

func (f *File) segmentAt(addr uint64) *elf.Prog {
	for _, p := range f.elf.Progs {
		if p.Type == elf.PT_LOAD && addr-p.Vaddr < p.Filesz {
			return p
		}
	}
	return nil
}

// HoldsCode reports whether an executable segment reaches all through a range of
// the file. The range may go on to the end of the segment's last page.
func (f *File) HoldsCode(offset, size uint64) bool {
	const smallestPage = 4096
	return slices.ContainsFunc(f.elf.Progs, func(p *elf.Prog) bool {
		end := (p.Off + p.Filesz + smallestPage - 1) &^ (smallestPage - 1)
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset >= p.Off&^(smallestPage-1) && offset < end && size <= end-offset
	})
}

// HasCode reports whether the file holds instructions, as a separate debug file does not.
func (f *File) HasCode() bool {
	for _, s := range f.elf.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && s.Type != elf.SHT_NOBITS {
			return true
		}
	}
	return len(f.elf.Sections) == 0
}

// Code returns a copy of the size bytes at a virtual address, or fewer where
// their segment ends.
func (f *File) Code(addr, size uint64) (code []byte, err error) {
	if !f.HasCode() {
		return nil, errors.New("it is a debug file, which holds no code")
	}
	if !f.guard("code", func() error {
		rest := f.bytesAt(addr)
		code = bytes.Clone(rest[:min(size, uint64(len(rest)))])
		return nil
	}) {
		return nil, f.Damage()
	}
	if len(code) == 0 && size > 0 {
		return nil, fmt.Errorf("it holds nothing at address %#x", addr)
	}
	return code, nil
}

// bytesAt returns the file's bytes from a virtual address to the end of its segment.
func (f *File) bytesAt(addr uint64) []byte {
	p := f.segmentAt(addr)
	if p == nil {
		return nil
	}
	return f.bytesIn(addr-p.Vaddr+p.Off, p.Filesz-(addr-p.Vaddr))
}

// bytesIn returns as much of a range of the file as exists.
func (f *File) bytesIn(offset, size uint64) []byte {
	if offset > uint64(len(f.data)) {
		return nil
	}
	rest := f.data[offset:]
	size = min(size, uint64(len(rest)))
	return rest[:size:size]
}
