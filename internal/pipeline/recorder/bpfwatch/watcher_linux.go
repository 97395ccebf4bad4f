package bpfwatch

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/osthread"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A Catch is a new program and a descriptor for it, which the receiver must
// close. One with an FD below zero only says that a ring is filling up.
type Catch struct {
	ID  uint32
	FD  int32
	TID int32 // of the thread that loaded it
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

// Watch starts a thread for a CPU's side-band event, which must wake its reader
// for every record. Call stop before closing the event, its ring or the Watcher.
// urgent says whether the thread was given real-time priority.
func (w *Watcher) Watch(cpu, eventFD int, ring *perfevent.Ring) (stop func(), urgent bool, err error) {
	signal, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, false, os.NewSyscallError("eventfd", err)
	}
	head, data := ring.Peek()
	t := &thread{
		polled: [2]unix.PollFd{{Fd: int32(eventFD), Events: unix.POLLIN}, {Fd: int32(signal), Events: unix.POLLIN}},
		head:   head,
		words:  unsafe.Slice((*uint64)(unsafe.Pointer(&data[0])), len(data)/8),
		out:    w.out,
	}
	t.only.Set(cpu)
	started, done := make(chan error), make(chan struct{})
	osthread.Go(func() { defer close(done); t.run(started) })
	stop = func() {
		_, _ = unix.Write(signal, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // an eventfd takes this without fail
		t.await(done)
		unix.Close(signal)
	}
	return stop, <-started == nil, nil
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
