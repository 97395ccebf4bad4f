package perfevent

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Poller waits for rings to fill and for the threads of events to end. It
// sleeps in Go's network poller: a blocking system call would keep the runtime's
// monitor thread awake, which costs more than an idle recording does.
type Poller struct {
	file  *os.File
	conn  syscall.RawConn
	fd    int
	ended int
	woken atomic.Bool
	ready [64]unix.EpollEvent
}

// NewPoller returns a Poller that watches nothing yet.
func NewPoller() (*Poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	p := &Poller{file: os.NewFile(uintptr(fd), "events"), fd: fd}
	p.conn, _ = p.file.SyscallConn() // fails only for a nil file
	return p, nil
}

// Add watches an event that has a ring, until it is closed.
func (p *Poller) Add(fd int) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}))
}

// Wait returns when a ring has reached its watermark, a thread has ended, Wake
// is called or the deadline has come.
func (p *Poller) Wait(deadline time.Time) {
	_ = p.file.SetReadDeadline(deadline) // an epoll descriptor is pollable
	// Polling an event clears its readiness, so being woken is all the news there is.
	waited := false
	_ = p.conn.Read(func(uintptr) bool { // the only error is the deadline
		done := p.reap() || waited || p.woken.Load()
		waited = true
		return done
	})
	p.woken.Store(false)
}

// reap stops watching events whose threads have ended, and reports whether any event was ready.
func (p *Poller) reap() (anyReady bool) {
	for {
		n := p.poll()
		for _, event := range p.ready[:n] {
			anyReady = true
			if event.Events&(unix.EPOLLHUP|unix.EPOLLERR) != 0 && unix.EpollCtl(p.fd, unix.EPOLL_CTL_DEL, int(event.Fd), nil) == nil {
				p.ended++
			}
		}
		if n < len(p.ready) {
			return anyReady
		}
	}
}

// poll fills p.ready without waiting, and returns how far. The raw call leaves the runtime's monitor asleep.
func (p *Poller) poll() int {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(p.fd), uintptr(unsafe.Pointer(&p.ready)), uintptr(len(p.ready)), 0, 0, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

// Ended returns for how many events the thread and all its offspring have ended.
func (p *Poller) Ended() int { return p.ended }

// Wake ends the current or the next Wait. Any goroutine may call it.
func (p *Poller) Wake() {
	p.woken.Store(true)
	_ = p.file.SetReadDeadline(time.Unix(1, 0)) // fails only after Close
}

// Close frees the Poller.
func (p *Poller) Close() error { return p.file.Close() }
