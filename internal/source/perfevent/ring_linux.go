package perfevent

import (
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Ring is the buffer into which the kernel writes the records of events.
type Ring struct {
	memory  []byte
	control *unix.PerfEventMmapPage
	data    []byte
}

// MapRing gives an event a ring of so many pages, which must be a power of two.
// EPERM means that the user may not lock that much memory.
func MapRing(fd, pages int) (*Ring, error) {
	page := os.Getpagesize()
	var memory []byte
	var err error
	sparingLoaders(func() {
		memory, err = unix.Mmap(fd, 0, (1+pages)*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	})
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	control := (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0]))
	return &Ring{memory: memory, control: control, data: memory[page:]}, nil
}

// Size returns the ring's capacity in bytes.
func (r *Ring) Size() int { return len(r.data) }

// Unread returns how many bytes wait in the ring. They are whole records.
func (r *Ring) Unread() int {
	return int(atomic.LoadUint64(&r.control.Data_head) - r.control.Data_tail)
}

// Position returns how many bytes have been taken.
func (r *Ring) Position() uint64 { return r.control.Data_tail }

// Take appends n bytes, a number that Unread returned, to buffer and gives their room back to the kernel.
func (r *Ring) Take(buffer []byte, n int) []byte {
	tail := r.control.Data_tail
	start := int(tail) & (len(r.data) - 1)
	untilWrap := min(n, len(r.data)-start)
	buffer = append(buffer, r.data[start:start+untilWrap]...)
	buffer = append(buffer, r.data[:n-untilWrap]...)
	atomic.StoreUint64(&r.control.Data_tail, tail+uint64(n))
	return buffer
}

// Peek exposes the ring to a second reader that keeps its own position. That
// reader holds nothing back: what Take has passed may be overwritten.
func (r *Ring) Peek() (head *uint64, data []byte) { return &r.control.Data_head, r.data }

// Close unmaps the ring.
func (r *Ring) Close() error { return unix.Munmap(r.memory) }
