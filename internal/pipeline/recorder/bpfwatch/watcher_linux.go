package bpfwatch

import (
	"errors"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/osthread"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A Catch is a new program and a descriptor for it, which the receiver must
// close. One with an FD below zero only says that a ring is filling up.
type Catch struct {
	ID       uint32
	FD       int32
	PID, TID int32 // of the thread that loaded it; -1 if unknown
}

// A Watcher gathers the catches of all CPUs.
type Watcher struct {
	catches *os.File
	out     int
	receive func(Catch)
	done    chan struct{}
}

// New returns a Watcher that passes catches to receive, one at a time.
func New(receive func(Catch)) (*Watcher, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	w := &Watcher{catches: os.NewFile(uintptr(pipe[0]), "catches"), out: pipe[1], receive: receive, done: make(chan struct{})}
	conn, _ := w.catches.SyscallConn() // fails only for a nil file
	go func() {
		defer close(w.done)
		_ = conn.Read(w.drain) // ends when Close closes the other end
	}()
	return w, nil
}

// drain delivers what is in the pipe, and reports whether the pipe has ended.
func (w *Watcher) drain(fd uintptr) (ended bool) {
	for {
		n, err := w.deliver(fd)
		if n <= 0 && !errors.Is(err, unix.EINTR) {
			return !errors.Is(err, unix.EAGAIN)
		}
	}
}

func (w *Watcher) deliver(fd uintptr) (int, error) {
	const size = int(unsafe.Sizeof(Catch{}))
	var catches [64]Catch
	n, err := unix.Read(int(fd), unsafe.Slice((*byte)(unsafe.Pointer(&catches)), len(catches)*size))
	for _, catch := range catches[:max(n, 0)/size] {
		w.receive(catch)
	}
	return n, err
}

// A Watch is the thread of one CPU.
type Watch struct {
	Urgent bool // it was given real-time priority

	thread thread
	signal int
	done   chan struct{}
}

// Watch starts a thread for a CPU's side-band event, which must wake its reader
// for every record. Stop it before closing the event, its ring or the Watcher.
func (w *Watcher) Watch(cpu *perfevent.CPU) (*Watch, error) {
	signal, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	event := cpu.Descriptors[0]
	head, data := cpu.Ring.Peek()
	watch := &Watch{signal: signal, done: make(chan struct{}), thread: thread{
		polled: [2]unix.PollFd{{Fd: int32(event.FD), Events: unix.POLLIN}, {Fd: int32(signal), Events: unix.POLLIN}},
		head:   head,
		words:  unsafe.Slice((*uint64)(unsafe.Pointer(&data[0])), len(data)/8),
		out:    w.out,
		clock:  event.Event.Attr.ClockID,
	}}
	t := &watch.thread
	t.only.Set(cpu.Number)
	if event.Event.Attr.Flags&perffile.FlagSampleIDAll == 0 {
		t.seen = make([]int64, len(t.words)/2)
	}
	started := make(chan error)
	osthread.Go(func() {
		defer close(watch.done)
		t.run(started)
	})
	watch.Urgent = <-started == nil
	return watch, nil
}

// SeenAt returns when the thread found the record at a position in a ring whose records
// have no time. If it has not come to that one yet, the time is of an earlier lap, or 0.
func (w *Watch) SeenAt(position uint64) uint64 {
	t := &w.thread
	seen := atomic.LoadInt64(&t.seen[position/16%uint64(len(t.seen))])
	if seen == 0 {
		return 0
	}
	return uint64(seen - perfevent.ClockOffset(t.clock))
}

// Stop ends the thread.
func (w *Watch) Stop() {
	_, _ = unix.Write(w.signal, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // an eventfd takes this without fail
	w.thread.await(w.done)
	unix.Close(w.signal)
}

// await waits for the thread to end. If it does not get its own CPU, it may use ours.
func (t *thread) await(done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case <-time.After(5 * time.Millisecond):
			var ours unix.CPUSet
			if unix.SchedGetaffinity(0, &ours) == nil && unix.Tgkill(unix.Getpid(), t.tid, 0) == nil {
				_ = unix.SchedSetaffinity(t.tid, &ours) // it may just have ended
			}
		}
	}
}

// Close delivers the last catches and frees the Watcher.
func (w *Watcher) Close() {
	unix.Close(w.out)
	<-w.done
	w.catches.Close()
}
