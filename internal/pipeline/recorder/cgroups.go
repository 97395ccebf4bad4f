//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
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

// whyCgroupsAreAlike returns the cause and the cure if every sample will have the root cgroup, and otherwise "".
func whyCgroupsAreAlike() string {
	const loss = "every sample has the cgroup /: "
	root, err := cgroupRoot()
	if err != nil {
		return ""
	}
	entries, _ := os.ReadDir(root)
	i := slices.IndexFunc(entries, fs.DirEntry.IsDir)
	if i < 0 {
		if _, err := os.Stat(filepath.Join(root, "cgroup.controllers")); err == nil {
			return "" // and rightly so
		}
		return loss + "the perf_event controller is mounted by itself at " + root + ", which has no groups; boot with systemd.unified_cgroup_hierarchy=1"
	}
	child, err := openCgroup(entries[i].Name())
	if err != nil {
		return ""
	}
	defer child.Close()
	if perfevent.HasCgroupController(int(child.Fd())) {
		return ""
	}
	return loss + "the perf_event controller is off; enabling any other brings it along: echo +pids | sudo tee " + filepath.Join(root, "cgroup.subtree_control")
}
