package elfobj

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"io"
)

// BuildID identifies one build of an ELF file.
type BuildID []byte

const (
	recordedIDSize = 20 // perf.data cuts longer ids, and older versions pad shorter ones
	maxIDSize      = 64
	maxNotesSize   = 1 << 16
	noteBuildID    = 3
)

// String returns the id in hexadecimal.
func (id BuildID) String() string { return hex.EncodeToString(id) }

// Known reports whether there is an id. Recordings use zeros for none.
func (id BuildID) Known() bool { return len(bytes.TrimRight(id, "\x00")) > 0 }

// Matches reports whether both ids are known and name the same build, allowing
// for the cutting and padding that recordings apply.
func (id BuildID) Matches(other BuildID) bool {
	var a, b [recordedIDSize]byte
	copy(a[:], id)
	copy(b[:], other)
	return a == b && id.Known()
}

// Recorded returns the id as a recording holds it: at most 20 bytes.
func (id BuildID) Recorded() BuildID { return id[:min(len(id), recordedIDSize)] }

// ReadBuildID returns the build id of a file, or nil. Unlike a File, it leaves no
// mapping behind that would keep the file system busy.
func ReadBuildID(src io.ReaderAt) (id BuildID) {
	var err error
	defer recoverAsError(&err)
	if file, err := parseHeaders(src); err == nil {
		id = findBuildID(file)
	}
	return id
}

// IsELF reports whether a file starts as ELF files do.
func IsELF(src io.ReaderAt) bool {
	var magic [len(elf.ELFMAG)]byte
	_, err := src.ReadAt(magic[:], 0)
	return err == nil && string(magic[:]) == elf.ELFMAG
}

// findBuildID tries sections first: the segments of a separate debug file may
// point at nothing.
func findBuildID(file *elf.File) BuildID {
	for _, s := range file.Sections {
		if s.Type == elf.SHT_NOTE && s.Flags&elf.SHF_COMPRESSED == 0 {
			if id := readNotes(s, s.Size, file.ByteOrder); id != nil {
				return id
			}
		}
	}
	for _, p := range file.Progs {
		if p.Type == elf.PT_NOTE {
			if id := readNotes(p, p.Filesz, file.ByteOrder); id != nil {
				return id
			}
		}
	}
	return nil
}

func readNotes(src io.ReaderAt, size uint64, order binary.ByteOrder) BuildID {
	notes := make([]byte, min(size, maxNotesSize))
	n, _ := src.ReadAt(notes, 0)
	return BuildIDInNotes(notes[:n], order)
}

// BuildIDInNotes finds the build id in a run of ELF notes, such as
// /sys/kernel/notes. It returns nil if there is none.
func BuildIDInNotes(notes []byte, order binary.ByteOrder) BuildID {
	const header = 12
	for len(notes) >= header {
		nameSize, descSize := uint64(order.Uint32(notes)), uint64(order.Uint32(notes[4:]))
		desc := header + (nameSize+3)&^3
		if desc+descSize > uint64(len(notes)) {
			return nil
		}
		if order.Uint32(notes[8:]) == noteBuildID && string(notes[header:header+nameSize]) == "GNU\x00" &&
			descSize > 0 && descSize <= maxIDSize {
			return bytes.Clone(notes[desc : desc+descSize])
		}
		notes = notes[min(desc+(descSize+3)&^3, uint64(len(notes))):]
	}
	return nil
}

// OpenBuild returns the first of the named files that has the build id, or nil.
func OpenBuild(id BuildID, names ...string) *File {
	return OpenBuildWith(func(*File) bool { return true }, id, names...)
}

// OpenBuildWith is OpenBuild for a file that also has some part, such as DWARF.
func OpenBuildWith(hasPart func(*File) bool, id BuildID, names ...string) *File {
	if !id.Known() {
		return nil
	}
	for _, name := range names {
		if file, err := Open(name); err == nil && id.Matches(file.BuildID()) && hasPart(file) {
			return file
		}
	}
	return nil
}
