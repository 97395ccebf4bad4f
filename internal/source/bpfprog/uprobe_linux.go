package bpfprog

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/ianlancetaylor/demangle"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// probedBinary is a file that has uprobes.
type probedBinary struct {
	path    string // without symbolic links
	changed time.Time
	file    *elfobj.File
	symbols *elfobj.Symbols
	usdt    map[uint64]string // by virtual address
}

// uprobeNamer names the binaries and functions of uprobes. It keeps the files
// that it has read, by the path and process that they were asked for with.
type uprobeNamer map[probedPath]*probedBinary

type probedPath struct {
	pid  int
	path string
}

// name completes a point whose Path is as the process pid gave it to the kernel.
// A file that changed after notAfter, unless that is zero, may not be the probed one.
func (n uprobeNamer) name(point AttachPoint, pid int, notAfter time.Time) AttachPoint {
	key := probedPath{pid, point.Path}
	binary, tried := n[key]
	if !tried {
		binary, _ = readProbedBinary(key) // the probe then goes by its offset
		n[key] = binary
	}
	if binary == nil || !notAfter.IsZero() && binary.changed.After(notAfter) {
		return point
	}
	point.Path = binary.path
	offsets := point.Addrs
	if !point.Multi {
		offsets = []uint64{point.Offset}
	}
	named := point
	for i, offset := range offsets {
		target, isUSDT := binary.nameAt(offset)
		if i > 0 && target != named.Target {
			return point
		}
		named.Target = target
		if isUSDT && point.Hook == HookUprobe {
			named.Hook = HookUSDT
		}
	}
	return named
}

func (b *probedBinary) nameAt(offset uint64) (name string, isUSDT bool) {
	addr, ok := b.file.Address(offset)
	if !ok {
		return "", false
	}
	if probe := b.usdt[addr]; probe != "" {
		return probe, true
	}
	symbol, ok := b.symbols.Lookup(addr)
	if !ok {
		return "", false
	}
	name = strings.Clone(demangle.Filter(symbol.Name, demangle.NoParams))
	if addr != symbol.Addr {
		name += fmt.Sprintf("+%#x", addr-symbol.Addr)
	}
	return name, false
}

func readProbedBinary(where probedPath) (*probedBinary, error) {
	fd, err := findAsProcess(where)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	found := "/proc/self/fd/" + strconv.Itoa(fd)
	realPath, err := os.Readlink(found)
	if err != nil {
		return nil, err
	}
	var status unix.Stat_t
	if err := unix.Fstat(fd, &status); err != nil {
		return nil, err
	}
	source, err := files.Open(found)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file, err := elfobj.Map(source)
	if err != nil {
		return nil, err
	}
	return &probedBinary{
		path:    strings.TrimSuffix(realPath, " (deleted)"),
		changed: time.Unix(status.Ctim.Unix()),
		file:    file,
		symbols: elfobj.NewSymbols(nil, file, file.MiniDebugInfo()),
		usdt:    usdtProbes(file),
	}, nil
}

// findAsProcess returns an O_PATH descriptor for what a path means to a process,
// which may have another root and directory.
func findAsProcess(where probedPath) (int, error) {
	const flags = unix.O_PATH | unix.O_CLOEXEC
	process := "/proc/" + strconv.Itoa(where.pid)
	rest, isOwn := strings.CutPrefix(where.path, "/proc/self/")
	switch {
	case where.pid == 0, strings.Contains(where.path, "/fd/"): // a descriptor may have been reused
		return -1, os.ErrNotExist
	case isOwn:
		return unix.Open(path.Join(process, rest), flags, 0)
	case !path.IsAbs(where.path):
		return unix.Open(process+"/cwd/"+where.path, flags, 0)
	case strings.HasPrefix(where.path, "/proc/"):
		return unix.Open(process+"/root"+where.path, flags, 0)
	}
	root, err := unix.Open(process+"/root", flags, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(root)
	return unix.Openat2(root, where.path, &unix.OpenHow{Flags: flags, Resolve: unix.RESOLVE_IN_ROOT})
}
