package kernelsym

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// LiveBuildID returns the build id of the running kernel, or of one of its
// modules, and nil where there is none to read.
func LiveBuildID(module string) []byte {
	path := "/sys/kernel/notes"
	if module != "" {
		path = filepath.Join("/sys/module", filepath.Base(module), "notes/.note.gnu.build-id")
	}
	f, err := files.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	notes, _ := io.ReadAll(f) // a short read holds no id
	return elfobj.BuildIDInNotes(notes, binary.NativeEndian)
}

// IsThisMachine reports whether a recording's host name and kernel release are this machine's.
func IsThisMachine(hostname, release string) bool {
	liveName, _ := os.Hostname()
	liveRelease, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	return release != "" && release == strings.TrimSpace(string(liveRelease)) && hostname == liveName
}
