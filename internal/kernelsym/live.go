package kernelsym

import (
	"encoding/binary"
	"io"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/regfile"
)

// LiveBuildID returns the build id of the running kernel, or of one of its
// modules, and nil where there is none to read.
func LiveBuildID(module string) []byte {
	path := "/sys/kernel/notes"
	if module != "" {
		path = filepath.Join("/sys/module", filepath.Base(module), "notes/.note.gnu.build-id")
	}
	f, err := regfile.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	notes, _ := io.ReadAll(f) // a short read holds no id
	const headerSize, buildIDType = 12, 3
	align := func(n uint64) uint64 { return (n + 3) &^ 3 }
	for len(notes) >= headerSize {
		word := func(i int) uint64 { return uint64(binary.NativeEndian.Uint32(notes[4*i:])) }
		name, size := notes[headerSize:], word(1)
		start := headerSize + align(word(0))
		if start+align(size) > uint64(len(notes)) {
			break
		}
		if word(2) == buildIDType && string(name[:word(0)]) == "GNU\x00" {
			return notes[start : start+size]
		}
		notes = notes[start+align(size):]
	}
	return nil
}
