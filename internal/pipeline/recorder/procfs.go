//go:build linux

package recorder

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A process can end at any moment, so nothing here is an error: what cannot be read is absent.

func procPath(pid int, rest string) string { return "/proc/" + strconv.Itoa(pid) + "/" + rest }

func allProcesses() []int { return numberedEntries("/proc") }

func threadsOf(pid int) []int { return numberedEntries(procPath(pid, "task")) }

func numberedEntries(path string) []int {
	directory, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer directory.Close()
	names, _ := directory.Readdirnames(-1)
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// statusField returns the first number in a line of a task's status file.
func statusField(pid int, name string) (int, bool) {
	n, err := strconv.Atoi(firstWord(labelled(readText(procPath(pid, "status")), name)))
	return n, err == nil
}

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(bytes.TrimSuffix(text, []byte("\n")))
}

// labelled returns the value in the first line of the form "label : value".
func labelled(text, label string) string {
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, ":"); ok && strings.TrimSpace(key) == label {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func firstWord(text string) string {
	for word := range strings.FieldsSeq(text) {
		return word
	}
	return ""
}

// A describer writes the records that the kernel would have written, had the
// recording begun before the processes did.
type describer struct {
	event          *perffile.Event
	buildIDs       *buildIDFinder
	withData       bool // also mappings that hold no code
	withNamespaces bool
	// refused is told of each process whose mappings this user may not see.
	refused func(pid int)
}

func (d describer) appendProcesses(b []byte, pids []int, time uint64) []byte {
	for _, pid := range pids {
		id := perffile.SampleID{Time: time}
		tids := threadsOf(pid)
		for _, tid := range tids {
			if name, err := os.ReadFile(procPath(pid, "task/"+strconv.Itoa(tid)+"/comm")); err == nil {
				comm := perffile.Comm{PID: int32(pid), TID: int32(tid), Name: strings.TrimSuffix(string(name), "\n")}
				b = comm.Append(b, d.event, id)
			}
			if d.withNamespaces {
				b = namespacesOf(pid, tid).Append(b, d.event, id)
			}
		}
		maps, err := os.ReadFile(procPath(pid, "maps"))
		if len(maps) == 0 && len(tids) > 1 { // the main thread has ended
			maps, err = os.ReadFile(procPath(tids[len(tids)-1], "maps"))
		}
		if errors.Is(err, fs.ErrPermission) && d.refused != nil {
			d.refused(pid)
		}
		for line := range strings.Lines(string(maps)) {
			if m, ok := parseMapsLine(line); ok && (d.withData || m.Prot&perffile.ProtExec != 0) {
				m.PID, m.TID = int32(pid), int32(pid)
				d.buildIDs.complete(&m)
				b = m.Append(b, d.event, id)
			}
		}
	}
	return b
}

func namespacesOf(pid, tid int) perffile.Namespaces {
	n := perffile.Namespaces{PID: int32(pid), TID: int32(tid)}
	for i, kind := range perffile.NamespaceKinds {
		var stat syscall.Stat_t
		if syscall.Stat(procPath(pid, "task/"+strconv.Itoa(tid)+"/ns/"+kind), &stat) == nil {
			n.Links[i] = perffile.NamespaceLink{Device: stat.Dev, Inode: stat.Ino}
		}
	}
	return n
}

// maxPath keeps a mapping's record within the size that perf expects.
const maxPath = 4095

// parseMapsLine reads "start-end perms offset major:minor inode path".
func parseMapsLine(line string) (m perffile.Mmap, ok bool) {
	ok = true
	number := func(separator string, base int) uint64 {
		var text string
		text, line, _ = strings.Cut(line, separator)
		n, err := strconv.ParseUint(text, base, 64)
		ok = ok && err == nil
		return n
	}
	line = strings.TrimSuffix(line, "\n")
	m = perffile.Mmap{Mode: perffile.ModeUser, Addr: number("-", 16), Flags: perffile.MapPrivate}
	end := number(" ", 16)
	permissions, line, _ := strings.Cut(line, " ")
	m.Len, m.Offset = end-m.Addr, number(" ", 16)
	m.Major, m.Minor, m.Inode = uint32(number(":", 16)), uint32(number(" ", 16)), number(" ", 10)
	for i, letter := range "rwx" {
		if strings.ContainsRune(permissions, letter) {
			m.Prot |= 1 << i
		}
	}
	if strings.HasSuffix(permissions, "s") {
		m.Flags = perffile.MapShared
	}
	switch m.Path = strings.ReplaceAll(strings.TrimLeft(line, " "), `\012`, "\n"); {
	case m.Path == "" || strings.HasPrefix(m.Path, "[anon:"):
		m.Path = "//anon"
	case len(m.Path) > maxPath:
		m.Path = "//toolong"
	}
	return m, ok && end > m.Addr
}
