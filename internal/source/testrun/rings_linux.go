package testrun

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// A ring stands in for the reader of a ring buffer. Without one the buffer fills, and the
// program is timed on the path on which it drops its events.
type ring struct {
	size               uint64
	consumer, producer []byte // pages that each start with a position
}

func mapRing(m *ebpf.Map) (*ring, error) {
	page := os.Getpagesize()
	consumer, err := unix.Mmap(m.FD(), 0, page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	producer, err := unix.Mmap(m.FD(), int64(page), page, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(consumer))
	}
	return &ring{size: uint64(m.MaxEntries()), consumer: consumer, producer: producer}, nil
}

func (r *ring) Close() error {
	return errors.Join(unix.Munmap(r.consumer), unix.Munmap(r.producer))
}

func position(page []byte) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&page[0])) }

// drain discards what the program's ring buffers hold, and returns how full the fullest was, from 0 to 1.
func (p *Program) drain() float64 {
	if p.instance == nil {
		return 0
	}
	fullest := 0.0
	for _, r := range p.instance.rings {
		produced := position(r.producer).Load()
		consumed := position(r.consumer).Swap(produced)
		fullest = max(fullest, float64(produced-consumed)/float64(r.size))
	}
	return fullest
}
