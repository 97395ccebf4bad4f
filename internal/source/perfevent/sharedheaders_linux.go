package perfevent

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// SharesHeaders reports whether the listeners of a side-band event share one record
// header, as they do before Linux 6.1.193, 6.12.113 and 7.3. Each then inherits what
// the earlier ones did to it: the size of their sample ids in records about BPF code,
// and the build-id flag in those about mappings. Either can make perf crash or write
// a file that it cannot read. When in doubt the answer is true, which harms nobody.
var SharesHeaders = sync.OnceValue(func() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The newer of two listeners is served first.
	plain, asking := NewCPU(-1, 1), NewCPU(-1, 1)
	defer plain.Close()
	defer asking.Close()
	const mappings = perffile.FlagMmap2 | perffile.FlagMmapData
	model := &Event{Attr: perffile.Attr{ClockID: unix.CLOCK_MONOTONIC}}
	if plain.Open([]*Event{newDummy(model, "a trial", mappings)}, Thread(0)) != nil ||
		asking.Open([]*Event{newDummy(model, "a trial", mappings|perffile.FlagBuildID)}, Thread(0)) != nil ||
		mapFileWithBuildID() != nil {
		return true
	}
	return plain.sawBuildID() || !asking.sawBuildID()
})

// sawBuildID reports whether a record in the ring claims to hold a build id.
func (c *CPU) sawBuildID() bool {
	for rest := c.Ring.Take(nil, c.Ring.Unread()); len(rest) > 0; {
		rec, after, _ := perffile.SplitRecord(rest)
		if rec.Type == perffile.RecordMmap2 && rec.Misc&unix.PERF_RECORD_MISC_MMAP_BUILD_ID != 0 {
			return true
		}
		rest = after
	}
	return false
}

// mapFileWithBuildID maps a file for a moment. It is data on a device of major
// number 0, so the leak cannot harm a profiler that is watching this process.
func mapFileWithBuildID() error {
	fd, err := unix.MemfdCreate("bpfprof-trial", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, smallestELF()); err != nil {
		return err
	}
	memory, err := unix.Mmap(fd, 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	return unix.Munmap(memory)
}

// smallestELF returns a file with nothing but a build id.
func smallestELF() []byte {
	const headerSize, segmentSize, noteSize, buildIDNote = 64, 56, 36, 3
	type note struct {
		nameSize, idSize, kind uint32
		name                   [4]byte
		id                     [20]byte
	}
	header := elf.Header64{Type: uint16(elf.ET_DYN), Phoff: headerSize, Phentsize: segmentSize, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	var file bytes.Buffer
	_ = binary.Write(&file, binary.NativeEndian, struct { // it has a fixed size, and a Buffer takes it
		elf.Header64
		elf.Prog64
		note
	}{
		header,
		elf.Prog64{Type: uint32(elf.PT_NOTE), Off: headerSize + segmentSize, Filesz: noteSize, Align: 4},
		note{nameSize: 4, idSize: 20, kind: buildIDNote, name: [4]byte{'G', 'N', 'U'}, id: [20]byte{1}},
	})
	file.Write(make([]byte, 4096)) // the kernel reads a little past a note
	return file.Bytes()
}
