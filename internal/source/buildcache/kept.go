package buildcache

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// keptDir holds the files that have no build id to be found by: perf maps,
// jitdumps and some binaries. Each recording has a directory in it.
const keptDir = ".kept"

// Kept is the directory of one recording's files without a build id, or "".
type Kept string

// Recording identifies a recording, by what all its parts say. The zero value is none.
type Recording struct {
	event uint64 // the kernel's id for its first event, which is unique until the next boot
	// The recording began between these times, in nanoseconds since 1970.
	booted, written uint64
}

// RecordingOf identifies the recording that has a header.
func RecordingOf(h *perffile.Header) Recording {
	if h.Clock == nil || len(h.Events) == 0 || len(h.Events[0].IDs) == 0 {
		return Recording{}
	}
	return Recording{event: h.Events[0].IDs[0], booted: h.Clock.WallTimeNS - h.Clock.ClockNS, written: h.Clock.WallTimeNS}
}

func (r Recording) dir() string { return strconv.FormatUint(r.event, 10) }

// Kept returns the directory of a recording, or "" if it has none.
func (d Dir) Kept(r Recording) Kept {
	if d == "" || r == (Recording{}) {
		return ""
	}
	boots := filepath.Join(string(d), keptDir, r.dir())
	entries, _ := os.ReadDir(boots)
	for _, entry := range entries {
		if began, err := strconv.ParseUint(entry.Name(), 10, 64); err == nil && r.booted <= began && began <= r.written {
			return Kept(filepath.Join(boots, entry.Name()))
		}
	}
	return ""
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
