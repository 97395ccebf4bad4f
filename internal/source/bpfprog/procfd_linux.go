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

// Owners returns the other processes that hold each program, by program id,
// lowest pid first. It reads every process's descriptors, so call it when new
// programs appear rather than for every screen.
func Owners() map[uint32][]Owner {
	owners := map[uint32][]Owner{}
	for d := range anonymousDescriptors() {
		var id uint32
		switch d.kind {
		case "bpf-prog", "bpf_link", "bpf-link":
			id = d.progID()
		case "[perf_event]":
			id, _ = d.perfAttachment()
		}
		if id == 0 || slices.ContainsFunc(owners[id], func(o Owner) bool { return o.PID == d.pid }) {
			continue
		}
		if comm, err := os.ReadFile("/proc/" + strconv.Itoa(d.pid) + "/comm"); err == nil {
			owners[id] = append(owners[id], Owner{PID: d.pid, Comm: strings.TrimSuffix(string(comm), "\n")})
		}
	}
	return owners
}

// searchPerfEvents finds the programs that are attached to other processes' perf events.
func searchPerfEvents(found func(progID uint32, point string)) {
	for d := range anonymousDescriptors() {
		if d.kind == "[perf_event]" {
			found(d.perfAttachment())
		}
	}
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
	info, _ := os.ReadFile("/proc/" + strconv.Itoa(d.pid) + "/fdinfo/" + strconv.Itoa(d.fd))
	_, value, _ := strings.Cut(string(info), "\nprog_id:")
	value, _, _ = strings.Cut(value, "\n")
	id, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
	return uint32(id)
}

// perfAttachment returns the program on a perf event, if any, and its attach point.
func (d descriptor) perfAttachment() (progID uint32, point string) {
	// enum bpf_task_fd_type
	const tracepoint, kprobe, kretprobe, uprobe, uretprobe = 1, 2, 3, 4, 5
	var pins pinned
	defer pins.Unpin()
	buf := make([]byte, unix.PathMax)
	query := struct {
		pid, fd, flags, bufLen uint32
		buf                    uint64
		progID, kind           uint32
		offset, addr           uint64
	}{pid: uint32(d.pid), fd: uint32(d.fd), bufLen: uint32(len(buf)), buf: pins.addr(buf)}
	if _, err := bpf(unix.BPF_TASK_FD_QUERY, &query); err != nil {
		return 0, ""
	}
	switch query.kind {
	case tracepoint:
		point = "tracepoint/" + cString(buf)
	case kprobe, kretprobe:
		point = kprobePoint(query.kind == kretprobe, cString(buf), query.offset)
	case uprobe, uretprobe:
		point = uprobePoint(query.kind == uretprobe, cString(buf), query.offset)
	}
	return query.progID, point
}
