//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// cgroupRoot returns where the hierarchy with the perf_event controller is mounted.
func cgroupRoot() (string, error) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return "", err
	}
	var root string
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line) // device, directory, type, options
		if len(fields) < 4 {
			continue
		}
		if fields[2] == "cgroup2" && root == "" || fields[2] == "cgroup" && strings.Contains(fields[3], "perf_event") {
			root = fields[1]
		}
	}
	if root == "" {
		return "", errors.New("no cgroup file system is mounted; run: sudo mount -t cgroup2 none /sys/fs/cgroup")
	}
	return root, nil
}

func openCgroup(name string) (*os.File, error) {
	root, err := cgroupRoot()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(root, strings.TrimPrefix(name, root))
	directory, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, fmt.Errorf("cgroup %s: %w", name, err)
	}
	return directory, nil
}

// appendCgroups writes the path of each cgroup that exists. Its id is its directory's inode.
func (d describer) appendCgroups(b []byte) ([]byte, error) {
	root, err := cgroupRoot()
	if err != nil {
		return nil, err
	}
	// A cgroup that goes away meanwhile needs no name.
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil && entry.IsDir() && unix.Stat(path, &stat) == nil {
			group := perffile.Cgroup{ID: stat.Ino, Path: filepath.Join("/", strings.TrimPrefix(path, root))}
			b = group.Append(b, d.event, perffile.SampleID{})
		}
		return nil
	})
	return b, err
}
