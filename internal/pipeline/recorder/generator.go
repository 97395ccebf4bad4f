//go:build linux

package recorder

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// maxDumps is for one process, which may have several runtimes.
const maxDumps = 4

// A generator is a process that generates code, and the files in which it names
// that code. They grow while it runs, so they are copied when it ends.
type generator struct {
	presence
	sampled bool
	dumps   map[uint64]*os.File // by inode

	// tmp is its /tmp, which is held since some runtimes write their map only as
	// they exit. It is nil if the process had ended before it was looked at.
	tmp       *os.File
	mapName   string
	contained bool // its map is not where a reader would look
	owner     int
	started   time.Time
	perfMap   *os.File // nil until it exists
}

func newGenerator(pid int32) *generator {
	g := &generator{presence: presence{pid: pid}, dumps: map[uint64]*os.File{}}
	inner, running := procfile.InnermostPID(int(pid))
	g.owner, _ = statusField(int(pid), "Uid")
	g.started = startTime(int(pid))
	tmp, err := openTmp(int(pid))
	if err != nil {
		return g
	}
	if !running || g.started.IsZero() {
		tmp.Close()
		return g
	}
	g.tmp = tmp
	g.mapName = path.Base(usym.PerfMapPath(inner))
	theirs, _ := tmp.Stat()
	ours, _ := os.Stat("/tmp")
	g.contained = inner != int(pid) || !os.SameFile(theirs, ours)
	g.holdPerfMap()
	return g
}

// openTmp follows a link only within the process's root.
func openTmp(pid int) (*os.File, error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	root, err := unix.Open(procfile.Root(pid), flags, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(root)
	fd, err := unix.Openat2(root, "tmp", &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "/tmp"), nil
}

// startTime returns the zero time for a process that has gone.
func startTime(pid int) time.Time {
	const fieldAfterName, tick = 19, 10 * time.Millisecond
	stat := readText(procPath(pid, "stat"))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= fieldAfterName {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(fields[fieldAfterName], 10, 64)
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // every kernel has it
	age := time.Duration(uptime.Nano()) - time.Duration(ticks)*tick
	return time.Now().Add(-age)
}

// holdDump does nothing if g is nil, or m is no jitdump.
func (g *generator) holdDump(m *perffile.Mmap) {
	if g == nil || !m.IsJITDump() || g.dumps[m.Inode] != nil || len(g.dumps) == maxDumps {
		return
	}
	if file := openMapped(m); file != nil {
		g.dumps[m.Inode] = file
	}
}

// holdPerfMap keeps the map within reach, should someone delete it.
func (g *generator) holdPerfMap() {
	if g.perfMap == nil {
		g.perfMap = g.openPerfMap()
	}
}

func (g *generator) openPerfMap() *os.File {
	if g.tmp == nil {
		return nil
	}
	file, _ := files.OpenIn("/proc/self/fd/"+strconv.Itoa(int(g.tmp.Fd())), g.mapName)
	return file
}

// wrote reports whether a file can be the process's map. One that the process
// could not read itself must not reach a bundle through us.
func (g *generator) wrote(info fs.FileInfo) bool {
	const readableByAll = 0o004
	mayRead := files.Owner(info) == g.owner || g.owner == 0 || info.Mode()&readableByAll != 0
	return mayRead && info.ModTime().After(g.started.Add(-usym.ClockSlack))
}

// keep copies the files. ended is a time on the recording's clock by which the
// process was gone, or buildcache.StillRunning.
func (g *generator) keep(keeper *buildcache.Keeper, ended uint64) (err error) {
	for inode, dump := range g.dumps {
		if info, statErr := dump.Stat(); statErr == nil {
			err = cmp.Or(err, keeper.Add(buildcache.KeptJITDump(int(g.pid), inode), dump, info.Size()))
		}
	}
	return cmp.Or(err, g.keepPerfMap(keeper, buildcache.KeptPerfMap(int(g.pid), ended)))
}

func (g *generator) keepPerfMap(keeper *buildcache.Keeper, name string) error {
	file := g.perfMap
	if newest := g.openPerfMap(); newest != nil {
		defer newest.Close()
		file = newest
	}
	if file == nil && !g.contained {
		return nil
	}
	if info, err := file.Stat(); err == nil && g.wrote(info) {
		return keeper.Add(name, file, info.Size())
	}
	// An empty copy keeps readers from the map of another process.
	return keeper.Add(name, strings.NewReader(""), 0)
}

func (g *generator) close() {
	g.tmp.Close()
	g.perfMap.Close()
	for _, dump := range g.dumps {
		dump.Close()
	}
}
