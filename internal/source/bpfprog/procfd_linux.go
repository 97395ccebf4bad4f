package bpfprog

import (
	"bytes"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxOwners bounds the owners of a program, which every child of a server may inherit.
const maxOwners = 64

// findHolders reads every other process's descriptors. It returns the processes
// that hold each program, by program id: those that keep it attached, then the
// others, each by rising pid. It passes on the attach points of perf events.
func findHolders(found func(foundPoint)) map[uint32][]Owner {
	attaching := map[uint32][]Owner{}
	holding := map[uint32][]Owner{}
	self, _ := processOwner(os.Getpid())
	var process Owner
	for d := range anonymousDescriptors() {
		var id uint32
		switch d.kind {
		case "bpf-prog", "bpf_link", "bpf-link":
			id = d.progID()
		case "[perf_event]":
			attachment := d.perfAttachment()
			found(attachment)
			id = attachment.progID
		}
		if id == 0 {
			continue
		}
		if process.PID != d.pid {
			process, _ = processOwner(d.pid)
		}
		switch {
		case process.PID == 0:
		case d.kind != "bpf-prog":
			attaching[id] = withOwner(attaching[id], process)
		case process.Comm != self.Comm: // another recorder holds programs only to read them
			holding[id] = withOwner(holding[id], process)
		}
	}
	for id, holders := range holding {
		for _, holder := range holders {
			attaching[id] = withOwner(attaching[id], holder)
		}
	}
	return attaching
}

func withOwner(owners []Owner, owner Owner) []Owner {
	if len(owners) >= maxOwners || slices.Contains(owners, owner) {
		return owners
	}
	return append(owners, owner)
}

func processOwner(pid int) (Owner, bool) {
	comm, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
	if err != nil {
		return Owner{}, false
	}
	return Owner{PID: pid, Comm: strings.TrimSuffix(string(comm), "\n")}, true
}

// procField returns the number in a line "name: number" of a file, or 0.
func procField(file, name string) uint32 {
	text, _ := os.ReadFile(file)
	_, value, _ := strings.Cut(string(text), "\n"+name+":")
	value, _, _ = strings.Cut(value, "\n")
	number, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
	return uint32(number)
}

// descriptor is another process's descriptor for something that is not a file.
type descriptor struct {
	pid, fd int
	kind    string
}

func anonymousDescriptors() iter.Seq[descriptor] {
	return func(yield func(descriptor) bool) {
		var buf [32]byte
		for _, pid := range numberedEntries("/proc") {
			if pid == os.Getpid() {
				continue
			}
			dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
			for _, fd := range numberedEntries(dir) {
				n, err := unix.Readlink(dir+strconv.Itoa(fd), buf[:])
				if err != nil {
					continue
				}
				kind, ok := bytes.CutPrefix(buf[:n], []byte("anon_inode:"))
				if ok && !yield(descriptor{pid, fd, string(kind)}) {
					return
				}
			}
		}
	}
}

// numberedEntries lists a directory of /proc in order. One that has gone or is
// not ours to read is empty.
func numberedEntries(dir string) []int {
	entries, _ := os.ReadDir(dir)
	numbers := make([]int, 0, len(entries))
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (d descriptor) progID() uint32 {
	return procField("/proc/"+strconv.Itoa(d.pid)+"/fdinfo/"+strconv.Itoa(d.fd), "prog_id")
}

// perfAttachment returns the program on a perf event, if any, and its attach point.
func (d descriptor) perfAttachment() foundPoint {
	var pins pinned
	defer pins.Unpin()
	buf := make([]byte, unix.PathMax)
	query := struct {
		pid, fd, flags, bufLen uint32
		buf                    uint64
		progID, kind           uint32
		offset, addr           uint64
	}{pid: uint32(d.pid), fd: uint32(d.fd), bufLen: uint32(len(buf)), buf: pins.addr(buf)}
	// By enum bpf_task_fd_type.
	hooks := [...]Hook{HookRawTracepoint, HookTracepoint, HookKprobe, HookKretprobe, HookUprobe, HookUretprobe}
	if _, err := bpf(unix.BPF_TASK_FD_QUERY, &query); err != nil || int(query.kind) >= len(hooks) {
		return foundPoint{}
	}
	return foundPoint{progID: query.progID, pid: d.pid, point: probePoint(hooks[query.kind], cString(buf), query.offset)}
}
