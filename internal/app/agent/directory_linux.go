package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
)

// recordingName differs from perf.data, so that the agent never removes a recording of someone else's.
const recordingName = "agent.data"

// Retention says how much of the past a directory keeps. A zero field sets no limit.
type Retention struct {
	Size int64
	Age  time.Duration
}

// String describes the limits.
func (r Retention) String() string {
	var limits []string
	if r.Age > 0 {
		limits = append(limits, ageText(r.Age))
	}
	if r.Size > 0 {
		limits = append(limits, sizeText(r.Size))
	}
	return strings.Join(limits, " or ")
}

// ageText leaves out minutes and seconds that are zero.
func ageText(age time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(age.String())
}

// sizeText uses the largest unit that divides the size.
func sizeText(size int64) string {
	units := "BKMG"
	for ; len(units) > 1 && size%1024 == 0; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%d%c", size, units[0])
}

// A directory is a flight recorder's files, those of earlier runs included.
type directory struct {
	path  string
	root  *os.Root // which no link can lead out of
	lock  *os.File
	keep  Retention
	warn  func(string)
	parts []part // oldest first
	size  int64
}

type part struct {
	name  string
	size  int64
	ended time.Time
}

func openDirectory(path string, keep Retention, warn func(string)) (*directory, error) {
	root, err := files.OpenDir(path, 0o700)
	if err != nil {
		return nil, fmt.Errorf("--dir: %w", err)
	}
	lock, err := root.Open(".")
	if err != nil {
		root.Close()
		return nil, fmt.Errorf("--dir: %w", err)
	}
	d := &directory{path: path, root: root, lock: lock, keep: keep, warn: warn}
	// A file system without locks is no reason to record nothing.
	if err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = fmt.Errorf("another agent is recording into %s", path)
	} else if err = d.adoptUnfinished(); err == nil {
		err = d.list()
	}
	if err != nil {
		d.close()
		return nil, err
	}
	d.prune(time.Now())
	return d, nil
}

func (d *directory) close() {
	d.lock.Close()
	d.root.Close()
}

// file is the recording being written. The recorder appends the time to each finished one.
func (d *directory) file() string { return filepath.Join(d.path, recordingName) }

func (d *directory) rotation() recorder.Rotation {
	r := recorder.Rotation{Enabled: true, Finished: func(path string) {
		d.add(filepath.Base(path))
		d.prune(time.Now())
	}}
	if d.keep.Size > 0 { // a long interval must not outgrow the limit on its own
		const leastPart = 16 << 20 // each starts by describing every process and program
		r.Size = max(d.keep.Size/4, leastPart)
	}
	return r
}

// adoptUnfinished keeps what an agent was writing when it or the machine died,
// which is the part that people will want most.
func (d *directory) adoptUnfinished() error {
	info, err := d.root.Lstat(recordingName)
	if err != nil || !info.Mode().IsRegular() {
		return nil // the recorder reports what is in its way
	}
	for ended := info.ModTime(); ; ended = ended.Add(10 * time.Millisecond) {
		name := fmt.Sprintf("%s.%s%02d", recordingName, ended.Format("20060102150405"), ended.Nanosecond()/1e7)
		if _, err := d.root.Lstat(name); err != nil {
			return d.root.Rename(recordingName, name)
		}
	}
}

func (d *directory) list() error {
	names, err := d.lock.Readdirnames(0)
	for _, name := range names {
		const digits = len("YYYYMMDDhhmmsscc")
		if stamp, ok := strings.CutPrefix(name, recordingName+"."); ok && len(stamp) == digits && strings.Trim(stamp, "0123456789") == "" {
			d.add(name)
		}
	}
	// Names are in local time, which goes backwards once a year.
	slices.SortFunc(d.parts, func(a, b part) int { return cmp.Or(a.ended.Compare(b.ended), cmp.Compare(a.name, b.name)) })
	return err
}

func (d *directory) add(name string) {
	if info, err := d.root.Lstat(name); err == nil && info.Mode().IsRegular() {
		d.parts = append(d.parts, part{name, info.Size(), info.ModTime()})
		d.size += info.Size()
	}
}

// prune removes the oldest parts but never the newest, and leaves room for another like it.
func (d *directory) prune(now time.Time) {
	for len(d.parts) > 1 {
		oldest, newest := d.parts[0], d.parts[len(d.parts)-1]
		tooOld := d.keep.Age > 0 && now.Sub(oldest.ended) > d.keep.Age
		if tooMuch := d.keep.Size > 0 && d.size+newest.size > d.keep.Size; !tooOld && !tooMuch {
			return
		}
		if err := d.root.Remove(oldest.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.warn(fmt.Sprintf("%v; the directory will outgrow --keep until that is mended", err))
		}
		d.parts, d.size = d.parts[1:], d.size-oldest.size
	}
}
