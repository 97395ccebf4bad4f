package buildcache

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
)

// keptDir holds the files that have no build id to be found by: perf maps,
// jitdumps and some binaries. Each recording has a directory in it.
const keptDir = ".kept"

// Kept is the directory of one recording's files without a build id, or "".
type Kept string

// Kept returns the directory of the recording that began at a time, in nanoseconds since 1970.
func (d Dir) Kept(recording uint64) Kept {
	if d == "" || recording == 0 {
		return ""
	}
	return Kept(filepath.Join(string(d), keptDir, strconv.FormatUint(recording, 10)))
}

// KeptBinary returns the name in a Kept of a binary, from what the record of its mapping says.
func KeptBinary(major, minor uint32, inode, generation uint64) string {
	return fmt.Sprintf("elf-%d-%d-%d-%d", major, minor, inode, generation)
}

// KeptJITDump returns the name in a Kept of a dump that a process mapped.
func KeptJITDump(pid int, inode uint64) string { return fmt.Sprintf("jit-%d-%d.dump", pid, inode) }

// StillRunning is the end of a process that outlived the recording.
const StillRunning = math.MaxUint64

// KeptPerfMap returns the name in a Kept of a process's perf map. ended is a time on the
// recording's clock by which the process was gone, since its id may be used again.
func KeptPerfMap(pid int, ended uint64) string {
	return filepath.Join(perfMapsOf(pid), strconv.FormatUint(ended, 10))
}

func perfMapsOf(pid int) string { return fmt.Sprintf("perf-%d", pid) }

// Find returns the path of a file, or "" if it was not kept.
func (k Kept) Find(name string) string {
	if k == "" {
		return ""
	}
	path := filepath.Join(string(k), name)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// PerfMap returns the path of the map of the process that had an id at a time,
// or "". final says that the process had ended when its map was kept.
func (k Kept) PerfMap(pid int, at uint64) (path string, final bool) {
	if k == "" {
		return "", false
	}
	entries, _ := os.ReadDir(filepath.Join(string(k), perfMapsOf(pid)))
	var earliest uint64 = StillRunning
	for _, entry := range entries {
		if ended, err := strconv.ParseUint(entry.Name(), 10, 64); err == nil && ended >= at {
			earliest = min(earliest, ended)
		}
	}
	path = k.Find(KeptPerfMap(pid, earliest))
	return path, path != "" && earliest != StillRunning
}
