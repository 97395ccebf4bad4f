package usym

import (
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// debuginfodCache is a directory in the layout of elfutils: BUILDID/debuginfo and
// BUILDID/executable, where an empty file says that no server had it.
type debuginfodCache string

// sharedDebuginfodCache returns the cache of elfutils, which gdb uses, or "".
func sharedDebuginfodCache() debuginfodCache {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return debuginfodCache(dir)
	}
	if home, err := os.UserHomeDir(); err == nil && files.Exists(filepath.Join(home, ".debuginfod_client_cache")) {
		return debuginfodCache(filepath.Join(home, ".debuginfod_client_cache"))
	}
	return inUserCache("debuginfod_client")
}

// ownDebuginfodCache returns the place for files whose signature other clients would take as checked, or "".
func ownDebuginfodCache() debuginfodCache { return inUserCache("bpfprof/debuginfod") }

func inUserCache(name string) debuginfodCache {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return debuginfodCache(filepath.Join(dir, name))
}

func (c debuginfodCache) path(name string) string { return filepath.Join(string(c), name) }

func (c debuginfodCache) open() (*os.Root, error) { return files.OpenDir(string(c), 0o700) }

func (c debuginfodCache) find(id elfobj.BuildID, name string) *elfobj.File {
	if c == "" {
		return nil
	}
	return elfobj.OpenBuild(id, c.path(name))
}

// setting reads a control file.
func (c debuginfodCache) setting(name string, unset time.Duration) time.Duration {
	file, err := files.Open(c.path(name))
	if err != nil {
		return unset
	}
	defer file.Close()
	text := make([]byte, 32)
	n, _ := file.Read(text) // what cannot be read does not parse
	seconds, err := strconv.ParseUint(strings.TrimSpace(string(text[:n])), 10, 32)
	if err != nil {
		return unset
	}
	return time.Duration(seconds) * time.Second
}

func (c debuginfodCache) missedLately(name string) bool {
	info, err := os.Stat(c.path(name))
	return err == nil && info.Size() == 0 && time.Since(info.ModTime()) < c.setting("cache_miss_s", 10*time.Minute)
}

// write stores a short text. Failing to costs only another request or another cleaning.
func (c debuginfodCache) write(name, text string) {
	root, err := c.open()
	if err != nil {
		return
	}
	defer root.Close()
	file, err := files.CreateIn(root, name)
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.WriteString(text); err == nil {
		_ = file.Commit()
	}
}

// cleanIfDue removes the files that nobody has read for long. As in elfutils,
// the time of the last cleaning is that of the file which holds the interval.
func (c debuginfodCache) cleanIfDue() {
	const intervalFile, day = "cache_clean_interval_s", 24 * time.Hour
	interval := c.setting(intervalFile, day)
	last, err := os.Stat(c.path(intervalFile))
	if err == nil && time.Since(last.ModTime()) < interval {
		return
	}
	c.write(intervalFile, strconv.Itoa(int(interval.Seconds())))
	if err != nil {
		return
	}
	root, err := c.open()
	if err != nil {
		return
	}
	defer root.Close()
	maxAge := c.setting("max_unused_age_s", 7*day)
	names, _ := fs.Glob(root.FS(), "*/*")
	for _, name := range names {
		dir, kind, _ := strings.Cut(name, "/")
		if _, err := hex.DecodeString(dir); err != nil || kind != "debuginfo" && kind != "executable" {
			continue
		}
		var stat unix.Stat_t
		if unix.Lstat(c.path(name), &stat) == nil && time.Since(time.Unix(stat.Atim.Unix())) >= maxAge && root.Remove(name) == nil {
			_ = root.Remove(dir) // unless it has more
		}
	}
}
