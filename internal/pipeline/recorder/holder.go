//go:build linux

package recorder

import (
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

const (
	maxHeldBinaries   = 128
	maxHeldGenerators = 64
)

// A holder keeps files open from when a process maps them until its last samples
// have been seen, so that they can be copied although they or their container are gone.
// An open file keeps its file system mounted, so it lets go soon after the process ends.
type holder struct {
	room int // for descriptors of each kind

	mu         sync.Mutex
	binaries   []*heldBinary // the longest unused first
	generators map[int32]*generator
}

type heldBinary struct {
	object object
	file   *os.File
	stamp  fileStamp // when it was opened
	user   presence  // the last process to map it
}

// A presence tells whether samples of a process can still come.
type presence struct {
	pid  int32
	gone time.Time // when it was first found to have ended
}

// isOver reports whether the process had ended when a batch was begun.
func (p *presence) isOver(batch time.Time) bool {
	if p.gone.IsZero() && !isRunning(p.pid) {
		p.gone = time.Now()
	}
	return !p.gone.IsZero() && p.gone.Before(batch)
}

// isRunning counts a zombie as ended, unless only the main thread is one.
func isRunning(pid int32) bool {
	_, err := os.Readlink(procfile.Root(int(pid)))
	return !os.IsNotExist(err) || len(threadsOf(int(pid))) > 1
}

func newHolder() *holder {
	h := &holder{room: maxHeldBinaries, generators: map[int32]*generator{}}
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil {
		h.room = int(min(limit.Cur/16, maxHeldBinaries))
	}
	return h
}

// holdMapped takes hold of what names the code of a new mapping.
func (h *holder) holdMapped(m *perffile.Mmap) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if m.IsAnonymous() || m.IsJITDump() {
		h.holdGenerator(m.PID).holdDump(m)
	} else if strings.HasPrefix(m.Path, "/") {
		h.holdBinary(m)
	}
}

func (h *holder) holdBinary(m *perffile.Mmap) {
	mapped := objectOf(m)
	held := h.removeBinary(func(b *heldBinary) bool { return b.object == mapped })
	if held == nil {
		held = openBinary(m)
	}
	if held == nil {
		return
	}
	held.user = presence{pid: m.PID}
	h.binaries = append(h.binaries, held)
	// The process of the oldest has lived long, and most likely can still be asked for it.
	if len(h.binaries) > h.room {
		h.binaries[0].file.Close()
		h.binaries = slices.Delete(h.binaries, 0, 1)
	}
}

// openBinary returns nil if the file cannot be opened.
func openBinary(m *perffile.Mmap) *heldBinary {
	file := openMapped(m)
	if file == nil {
		return nil
	}
	return &heldBinary{object: objectOf(m), file: file, stamp: stampOf(file)}
}

func (h *holder) removeBinary(matches func(*heldBinary) bool) *heldBinary {
	i := slices.IndexFunc(h.binaries, matches)
	if i < 0 {
		return nil
	}
	held := h.binaries[i]
	h.binaries = slices.Delete(h.binaries, i, i+1)
	return held
}

// take hands over the open file of an object, or nil.
func (h *holder) take(o object) *heldBinary {
	h.mu.Lock()
	defer h.mu.Unlock()
	wanted := o.Value()
	return h.removeBinary(func(b *heldBinary) bool {
		if wanted.buildID == "" {
			return b.object == o
		}
		// The record of the held file may have had an inode in place of the id.
		return b.object.Value().path == wanted.path && b.buildID().Matches(elfobj.BuildID(wanted.buildID))
	})
}

// close does nothing for nil.
func (b *heldBinary) close() {
	if b != nil {
		b.file.Close()
	}
}

// buildIDOf returns the build id of a mapping's file, if that is held. h may be nil.
func (h *holder) buildIDOf(m *perffile.Mmap) elfobj.BuildID {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	mapped := objectOf(m)
	for _, held := range h.binaries {
		if held.object == mapped && held.stamp == stampOf(held.file) {
			return held.buildID()
		}
	}
	return nil
}

func (b *heldBinary) buildID() elfobj.BuildID { return elfobj.ReadBuildID(b.file) }

// openMapped opens the file of a mapping, or returns nil. It checks the inode,
// if the record has one in place of a build id.
func openMapped(m *perffile.Mmap) *os.File {
	path, _ := procfile.CutDeleted(m.Path)
	check := func(file *os.File, err error) *os.File {
		if err != nil {
			return nil
		}
		var stat syscall.Stat_t
		// overlayfs may put a layer's number in the upper bits.
		if m.Inode == 0 || syscall.Fstat(int(file.Fd()), &stat) == nil && uint32(stat.Ino) == uint32(m.Inode) {
			return file
		}
		file.Close()
		return nil
	}
	if file := check(files.OpenIn(procfile.Root(int(m.PID)), path)); file != nil {
		return file
	}
	for name := range procfile.Mapped(int(m.PID), path) {
		if file := check(files.Open(name)); file != nil {
			return file
		}
	}
	return check(files.Open(path))
}

// sweep lets go of the binaries of processes that had ended when a batch was
// begun, and hands over the generators among those processes. With last, it does so for all.
func (h *holder) sweep(batch time.Time, last bool) (ended []*generator) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.binaries = slices.DeleteFunc(h.binaries, func(b *heldBinary) bool {
		over := last || b.user.isOver(batch)
		if over {
			b.file.Close()
		}
		return over
	})
	for pid, g := range h.generators {
		if g.isOver(batch) || last {
			ended = append(ended, g)
			delete(h.generators, pid)
		} else if g.sampled {
			g.holdPerfMap()
		}
	}
	return ended
}

// holdGenerator returns nil if there is no room for another.
func (h *holder) holdGenerator(pid int32) *generator {
	g := h.generators[pid]
	if g == nil && len(h.generators) < min(h.room/2, maxHeldGenerators) {
		g = newGenerator(pid)
		h.generators[pid] = g
	}
	return g
}

// holdForked follows a generator's child, which inherits its memory without mapping any.
func (h *holder) holdForked(parent, child int32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.generators[parent] != nil {
		h.holdGenerator(child)
	}
}

// noteGenerated says that a process was sampled in generated code. m is that code or a jitdump.
// It reports false if there is no room to follow the process.
func (h *holder) noteGenerated(m *perffile.Mmap) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.holdGenerator(m.PID) == nil {
		h.dropUnsampledGenerator()
	}
	g := h.holdGenerator(m.PID)
	if g == nil {
		return false
	}
	g.sampled = true
	g.holdDump(m)
	return true
}

func (h *holder) dropUnsampledGenerator() {
	for pid, g := range h.generators {
		if !g.sampled {
			g.close()
			delete(h.generators, pid)
			return
		}
	}
}
