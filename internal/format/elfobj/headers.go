package elfobj

import (
	"debug/elf"
	"encoding/binary"
	"io"
)

// parseHeaders reads the program and section headers. Where the section table
// is damaged or cut off it does without, as the loader does.
func parseHeaders(src io.ReaderAt) (*elf.File, error) {
	file, err := elf.NewFile(src)
	if err == nil {
		return file, nil
	}
	if file, retryErr := elf.NewFile(withoutSections{src}); retryErr == nil && len(file.Progs) > 0 {
		return file, nil
	}
	return nil, err
}

// withoutSections reads as if the ELF header named no section table.
type withoutSections struct{ io.ReaderAt }

func (w withoutSections) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.ReaderAt.ReadAt(p, offset)
	switch {
	case offset != 0 || n <= elf.EI_CLASS:
	case elf.Class(p[elf.EI_CLASS]) == elf.ELFCLASS64 && n >= binary.Size(elf.Header64{}):
		clear(p[40:48]) // e_shoff
		clear(p[60:64]) // e_shnum, e_shstrndx
	case elf.Class(p[elf.EI_CLASS]) == elf.ELFCLASS32 && n >= binary.Size(elf.Header32{}):
		clear(p[32:36])
		clear(p[48:52])
	}
	return n, err
}

func (f *File) wordSize() uint64 {
	if f.elf.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// word reads the address-sized integer at the start of b.
func (f *File) word(b []byte) uint64 {
	if f.elf.Class == elf.ELFCLASS32 {
		return uint64(f.elf.ByteOrder.Uint32(b))
	}
	return f.elf.ByteOrder.Uint64(b)
}
