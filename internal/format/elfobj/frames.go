package elfobj

import (
	"bytes"
	"debug/elf"
	"slices"
)

// Section is a copy of part of a file, and the virtual address of that part.
type Section struct {
	Addr uint64
	Data []byte
}

// EHFrame returns .eh_frame and its search table .eh_frame_hdr. Either may be empty.
func (f *File) EHFrame() (frame, header Section) {
	defer f.release()
	f.guard(".eh_frame", func() error {
		var index Section
		if i := slices.IndexFunc(f.elf.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_GNU_EH_FRAME }); i >= 0 {
			p := f.elf.Progs[i]
			index = Section{p.Vaddr, bytes.Clone(f.bytesIn(p.Off, p.Filesz))}
		}
		if s := f.section(".eh_frame"); s != nil {
			frame, header = Section{s.Addr, bytes.Clone(f.bytesIn(s.Offset, s.FileSize))}, index
			return nil
		}
		// Without section headers, the search table says where .eh_frame starts.
		const relativeInt32 = 0x1b
		if len(f.elf.Sections) == 0 && len(index.Data) >= 8 && index.Data[1] == relativeInt32 {
			addr := index.Addr + 4 + uint64(int32(f.elf.ByteOrder.Uint32(index.Data[4:])))
			frame, header = Section{addr, bytes.Clone(f.bytesAt(addr))}, index
		}
		return nil
	})
	return frame, header
}

// DebugFrame returns .debug_frame, or nil.
func (f *File) DebugFrame() (frame []byte) {
	f.guard(".debug_frame", func() error {
		data, err := f.contents(f.section(".debug_frame"))
		frame = bytes.Clone(data)
		return err
	})
	return frame
}
