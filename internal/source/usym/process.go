package usym

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// Process is what a recording knows of a process that generated code.
type Process struct {
	PID       int
	Local     bool // see Ref
	Recording buildcache.Recording
	At        uint64 // a time at which it ran, on the recording's clock
	// Started is when it began, if that is known.
	Started time.Time
	// EndedBefore, if set, reports whether the recording shows that it was gone at a time.
	EndedBefore func(time.Time) bool
}

// ClockSlack allows for the coarse times of files, and for a wall clock that drifts.
const ClockSlack = time.Second

// kept returns the files that were kept for a recording.
func (f *Finder) kept(recording buildcache.Recording) buildcache.Kept {
	return f.caches[len(f.caches)-1].Kept(recording)
}

// PerfMap reads the perf map of a process. The error is a *MissingError.
func (f *Finder) PerfMap(p Process) (*PerfMap, error) {
	var names []string
	for _, dir := range f.opts.BuildIDDirs {
		names = append(names, filepath.Join(dir, BundledPerfMap(p.PID)))
	}
	if f.opts.Symfs != "" {
		names = append(names, filepath.Join(f.opts.Symfs, PerfMapPath(p.PID)))
	}
	missing := &MissingError{Path: PerfMapPath(p.PID), Cause: NoPerfMap}
	for _, name := range names {
		if m := f.tryPerfMap(name, missing); m != nil {
			return m, nil
		}
	}
	name, err := f.ownPerfMap(p)
	if err != nil {
		return nil, &MissingError{Path: missing.Path, Cause: OtherProcess, Err: err}
	}
	if m := f.tryPerfMap(name, missing); m != nil {
		return m, nil
	}
	return nil, missing
}

// tryPerfMap returns nil if there is no such map, and notes in missing if it cannot be read.
func (f *Finder) tryPerfMap(name string, missing *MissingError) *PerfMap {
	m := &PerfMap{path: name, warn: f.opts.Warn}
	_, err := m.read()
	if err == nil {
		return m
	}
	if !errors.Is(err, fs.ErrNotExist) {
		missing.Cause = Unreadable
		missing.Err = withoutPath(err)
	}
	return nil
}

// ownPerfMap returns where this machine has the map that the process itself
// wrote. Process ids come round again, and nobody cleans up the maps.
func (f *Finder) ownPerfMap(p Process) (string, error) {
	kept, final := f.kept(p.Recording).PerfMap(p.PID, p.At)
	if final {
		return kept, nil
	}
	name := PerfMapPath(p.PID)
	if p.Local {
		if contained, ok := containedPerfMap(p.PID); ok {
			name = contained
		}
	}
	if kept != "" && !continues(name, kept) {
		return kept, nil
	}
	if info, err := os.Stat(name); err == nil {
		return name, p.checkWroteAt(info.ModTime())
	}
	return name, nil
}

func (p Process) checkWroteAt(written time.Time) error {
	if early := p.Started.Sub(written); !p.Started.IsZero() && early > ClockSlack {
		return fmt.Errorf("last written %v before the process began", early.Round(time.Second))
	}
	// On another machine the file is a copy, with the time of copying.
	if p.Local && p.EndedBefore != nil && p.EndedBefore(written.Add(-ClockSlack)) {
		return errors.New("written after the process ended")
	}
	return nil
}

// continues reports whether the file at name is the kept one, with more written to it since.
func continues(name, kept string) bool {
	current, err := files.Open(name)
	if err != nil {
		return false
	}
	defer current.Close()
	copied, err := files.Open(kept)
	if err != nil {
		return true
	}
	defer copied.Close()
	now, nowErr := current.Stat()
	then, thenErr := copied.Stat()
	if nowErr != nil || thenErr != nil || now.Size() <= then.Size() || now.ModTime().Before(then.ModTime().Add(-ClockSlack)) {
		return false
	}
	return files.SameStart(current, copied, then.Size())
}

// containedPerfMap returns the map of a running process that has its own /tmp or pids.
// It follows no link, which would be resolved outside the container.
func containedPerfMap(pid int) (string, bool) {
	inner, ok := procfile.InnermostPID(pid)
	if !ok {
		return "", false
	}
	name := procfile.Root(pid) + PerfMapPath(inner)
	dir, dirErr := os.Lstat(filepath.Dir(name))
	info, err := os.Lstat(name)
	if dirErr != nil || err != nil || !dir.IsDir() || !info.Mode().IsRegular() {
		return "", false
	}
	// Prefer the name that outlives the process.
	if outside, err := os.Stat(PerfMapPath(inner)); err == nil && os.SameFile(info, outside) {
		return PerfMapPath(inner), true
	}
	return name, true
}
