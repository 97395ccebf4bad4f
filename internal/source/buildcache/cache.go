// Package buildcache keeps copies of binaries by build id, in the layout of
// perf's ~/.debug, so that either tool finds what the other saved:
//
//	DIR/usr/bin/sleep/0123abcd/elf
//	DIR/.build-id/01/23abcd -> ../../usr/bin/sleep/0123abcd
package buildcache

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Dir is the root of a cache.
type Dir string

// DefaultDir returns $PERF_BUILDID_DIR or ~/.debug; "" if there is none.
func DefaultDir() Dir { return ChooseDir("") }

// ChooseDir is DefaultDir with a configured directory in place of ~/.debug. As in perf, /dev/null means none.
func ChooseDir(configured Dir) Dir {
	switch dir := cmp.Or(Dir(os.Getenv("PERF_BUILDID_DIR")), configured); dir {
	case os.DevNull:
		return ""
	case "":
	default:
		return dir
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return Dir(filepath.Join(home, ".debug"))
}

// The files of an entry.
const (
	BinaryName   = "elf"
	VDSOName     = "vdso"
	DebugName    = "debug"
	KallsymsName = "kallsyms"
)

// Link returns the name under which d has, or would have, the entry for id.
// The id must be known.
func (d Dir) Link(id elfobj.BuildID) string {
	name := id.String()
	return filepath.Join(string(d), ".build-id", name[:2], name[2:])
}

// Binaries returns the names under which d may hold the binary with this id.
// Check the build id of what they open: perf's entries are hard links, which
// change when the original is overwritten.
func (d Dir) Binaries(id elfobj.BuildID) []string {
	entry, ok := d.entry(id)
	if !ok {
		return nil
	}
	// Before perf 4.8 the entry was the file itself.
	return []string{filepath.Join(entry, BinaryName), filepath.Join(entry, VDSOName), entry}
}

// DebugFiles is Binaries for the separate debug file.
func (d Dir) DebugFiles(id elfobj.BuildID) []string {
	if !id.Known() || d == "" {
		return nil
	}
	names := []string{d.Link(id) + ".debug"}
	if entry, ok := d.entry(id); ok {
		names = append(names, filepath.Join(entry, DebugName))
	}
	return names
}

// entry allows for the zeros that older recordings pad a short id with.
func (d Dir) entry(id elfobj.BuildID) (string, bool) {
	if !id.Known() || d == "" {
		return "", false
	}
	var padded [20]byte
	copy(padded[:], id)
	for _, spelling := range []elfobj.BuildID{id, padded[:], padded[:16], padded[:8]} {
		if spelling.Matches(id) {
			if files.Exists(d.Link(spelling)) {
				return d.Link(spelling), true
			}
		}
	}
	return "", false
}
