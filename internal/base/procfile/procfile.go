// Package procfile finds the files that a running process has mapped, also
// when it is in a container or they were deleted or replaced.
package procfile

import (
	"bufio"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
)

// VDSO is the name of the code that the kernel maps into every process.
const VDSO = "[vdso]"

// CutDeleted removes the mark that the kernel adds to the path of an unlinked file.
func CutDeleted(path string) (clean string, deleted bool) {
	return strings.CutSuffix(path, " (deleted)")
}

// Root returns the directory through which the process's own root is seen.
func Root(pid int) string { return fmt.Sprintf("/proc/%d/root", pid) }

// Mapped yields names that open the very file which the process has mapped as
// path, whatever has since become of that path. All but the executable's need
// CAP_SYS_ADMIN. The process id may have been reused: check what they open.
func Mapped(pid int, path string) iter.Seq[string] {
	path, _ = CutDeleted(path)
	// The kernel shows paths from the reader's root, and records them from the process's.
	same := func(shown string) bool {
		shown, _ = CutDeleted(shown)
		return strings.HasSuffix(shown, path)
	}
	return func(yield func(string) bool) {
		exe := fmt.Sprintf("/proc/%d/exe", pid)
		if target, err := os.Readlink(exe); err == nil && same(target) && !yield(exe) {
			return
		}
		for m := range mappings(strconv.Itoa(pid)) {
			if same(m.path) && !yield(fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, m.start, m.end)) {
				return
			}
		}
	}
}

type mapping struct {
	start, end uint64
	path       string
}

// mappings yields the executable mappings of a process.
func mappings(process string) iter.Seq[mapping] {
	return func(yield func(mapping) bool) {
		maps, err := os.Open("/proc/" + process + "/maps")
		if err != nil {
			return
		}
		defer maps.Close()
		for lines := bufio.NewScanner(maps); lines.Scan(); {
			fields := strings.SplitN(lines.Text(), " ", 6)
			if len(fields) < 6 || !strings.Contains(fields[1], "x") {
				continue
			}
			m := mapping{path: strings.TrimLeft(fields[5], " ")}
			if _, err := fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end); err == nil && !yield(m) {
				return
			}
		}
	}
}

// ReadVDSO returns the image of the running kernel's vDSO for 64-bit processes.
func ReadVDSO() ([]byte, error) {
	for m := range mappings("self") {
		if m.path != VDSO {
			continue
		}
		mem, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil, err
		}
		defer mem.Close()
		image := make([]byte, m.end-m.start)
		_, err = mem.ReadAt(image, int64(m.start))
		return image, err
	}
	return nil, fmt.Errorf("this process has no vDSO: %w", os.ErrNotExist)
}

// InnermostPID returns the id that a process has in its own pid namespace.
func InnermostPID(pid int) (int, bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(status), "\nNStgid:")
	line, _, _ := strings.Cut(rest, "\n")
	ids := strings.Fields(line)
	if !found || len(ids) == 0 {
		return 0, false
	}
	id, err := strconv.Atoi(ids[len(ids)-1])
	return id, err == nil
}
