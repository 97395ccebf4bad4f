package bpfwatch

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The runtime keeps these two for gVisor and others: see go.dev/issue/67401.
// Between them a goroutine counts as blocked in a system call. It may not grow
// its stack, allocate or write pointers, so everything it calls is nosplit.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

// A thread is the state of one CPU's watcher.
type thread struct {
	polled   [2]unix.PollFd // the ring's event, then the stop signal
	head     *uint64
	words    []uint64 // the ring; records are aligned to words
	position uint64
	tid      int
	only     unix.CPUSet
	out      int
	request  [3]uint32 // bpf_attr for BPF_PROG_GET_FD_BY_ID
	message  Catch

	// seen has the time at which each record was found, by half of its first word's
	// index. It is nil if the records have their own sample ids.
	seen  []int64
	clock int32
	now   unix.Timespec
}

// run serves until it is told to stop. It must have a thread to itself.
func (t *thread) run(started chan<- error) {
	t.tid = unix.Gettid()
	started <- becomeUrgent()
	entersyscallblock()
	t.serve()
	exitsyscall()
}

// becomeUrgent asks for real-time priority, and failing that for the best ordinary one.
func becomeUrgent() error {
	err := unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
	if err != nil {
		const shortestSlice = 100_000 // nanoseconds; a short slice preempts sooner since Linux 6.12
		if unix.SchedSetAttr(0, &unix.SchedAttr{Nice: -20, Runtime: shortestSlice}, 0) != nil {
			_ = unix.SchedSetAttr(0, &unix.SchedAttr{Runtime: shortestSlice}, 0)
		}
	}
	return err
}

//go:nosplit
//go:norace
//go:nocheckptr
//go:noinline
func (t *thread) serve() {
	// A busy real-time task may own that CPU, so move there only when nothing waits for
	// this thread. Outside our cpuset, another CPU serves nearly as well.
	_, _, _ = syscall.RawSyscall6(unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(t.only), uintptr(unsafe.Pointer(&t.only)), 0, 0, 0)
	for {
		_, _, errno := syscall.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&t.polled)), uintptr(len(t.polled)), 0, 0, 0, 0)
		if errno == unix.EINTR {
			continue
		}
		// Anything but news from the ring would repeat, and a real-time thread must not spin.
		if errno != 0 || t.polled[1].Revents != 0 || t.polled[0].Revents != unix.POLLIN {
			return
		}
		t.scan()
	}
}

// scan reads the records that are new since the last call.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (t *thread) scan() {
	head, mask := loadHead(t.head)/8, uint64(len(t.words)-1)
	if head-t.position > mask {
		t.position = head // overwritten; the ring's owner saw those records
	}
	if t.seen != nil {
		_, _, _ = syscall.RawSyscall6(unix.SYS_CLOCK_GETTIME, uintptr(t.clock), uintptr(unsafe.Pointer(&t.now)), 0, 0, 0, 0)
	}
	for t.position < head {
		header := t.words[t.position&mask]
		size := header >> 48 / 8
		if size == 0 || size > head-t.position {
			t.position = head
			return
		}
		if t.seen != nil {
			t.seen[t.position&mask/2] = t.now.Sec*1e9 + t.now.Nsec
		}
		t.message = Catch{FD: -1, PID: -1, TID: -1}
		body := t.words[(t.position+1)&mask] // u16 type, u16 flags, u32 id
		if uint32(header) == unix.PERF_RECORD_BPF_EVENT && uint16(body) == unix.PERF_BPF_EVENT_PROG_LOAD {
			t.request[0] = uint32(body >> 32)
			fd, _, errno := syscall.RawSyscall6(unix.SYS_BPF, unix.BPF_PROG_GET_FD_BY_ID, uintptr(unsafe.Pointer(&t.request)), unsafe.Sizeof(t.request), 0, 0, 0)
			if errno == 0 {
				t.message.ID, t.message.FD = t.request[0], int32(fd)
			}
			if t.seen == nil {
				ids := t.words[(t.position+3)&mask] // after the tag: u32 pid, u32 tid
				t.message.PID = int32(ids)
				t.message.TID = int32(ids >> 32)
			}
		}
		quarter := (mask + 1) / 4
		filling := (t.position+size)/quarter != t.position/quarter
		if t.position += size; t.message.FD >= 0 || filling {
			t.send()
		}
	}
}

// send never blocks: when the pipe is full, the program is let go.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (t *thread) send() {
	_, _, errno := syscall.RawSyscall6(unix.SYS_WRITE, uintptr(t.out), uintptr(unsafe.Pointer(&t.message)), unsafe.Sizeof(t.message), 0, 0, 0)
	if errno != 0 && t.message.FD >= 0 {
		_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, uintptr(t.message.FD), 0, 0, 0, 0, 0)
	}
}
