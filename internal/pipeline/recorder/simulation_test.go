//go:build linux

package recorder

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/osthread"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// SimulatedFrequency is the samples a second of each simulated CPU.
const SimulatedFrequency = 4000

// A Simulation plays the kernel of a large machine to a recorder of this process. Its rings
// are ordinary memory. Its samples have 20 frames, in this binary and the running kernel.
type Simulation struct {
	recorder *Recorder
	rings    []simulatedRing
	samples  [][]byte

	Written, Lost uint64
	CPUTime       time.Duration // that the simulation itself took
}

type simulatedRing struct {
	control *unix.PerfEventMmapPage
	data    []byte
	woken   uint64 // the head at the last wakeup
}

// Simulate adds rings to a recording that has begun.
func Simulate(b *testing.B, r *Recorder, cpus int) *Simulation {
	s := &Simulation{recorder: r, samples: makeSamples(r)}
	r.source.mu.Lock()
	defer r.source.mu.Unlock()
	for cpu := range cpus {
		page, pages := os.Getpagesize(), r.source.pages
		fd, err := unix.MemfdCreate("ring", unix.MFD_CLOEXEC)
		if err == nil {
			err = unix.Ftruncate(fd, int64((1+pages)*page))
		}
		if err != nil {
			b.Fatal(err)
		}
		read, readErr := perfevent.MapRing(fd, pages)
		memory, err := unix.Mmap(fd, 0, (1+pages)*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
		unix.Close(fd)
		if readErr != nil || err != nil {
			b.Fatal(readErr, err)
		}
		b.Cleanup(func() { _ = unix.Munmap(memory) })
		s.rings = append(s.rings, simulatedRing{control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0])), data: memory[page:]})
		r.source.sampling = append(r.source.sampling, &ring{CPU: &perfevent.CPU{Number: cpu, Ring: read}})
	}
	return s
}

func makeSamples(r *Recorder) [][]byte {
	const stacks, addresses, kernelFrames, userFrames = 20_000, 4000, 8, 12
	r.writing.Lock()
	defer r.writing.Unlock()
	random := rand.New(rand.NewPCG(1, 2))
	image := r.editor.kernel.load()
	here, _, _, _ := runtime.Caller(0)
	text := mappingAt(r.editor.state.processes.mappingsAt(int32(os.Getpid()), 0), uint64(here))
	within := func(start, end uint64) uint64 { return start + (end-start)/addresses*random.Uint64N(addresses) }
	var samples [][]byte
	for range stacks {
		chain := []uint64{perffile.ContextKernel}
		for range kernelFrames {
			chain = append(chain, within(image.start, image.end))
		}
		chain = append(chain, perffile.ContextUser)
		for range userFrames {
			chain = append(chain, within(text.start, text.end))
		}
		sample := perffile.Sample{
			Event: r.editor.first, Misc: uint16(perffile.ModeKernel), IP: chain[1], Callchain: chain, Period: 1e9 / SimulatedFrequency,
			SampleID: perffile.SampleID{PID: int32(os.Getpid()), TID: int32(os.Getpid())},
		}
		samples = append(samples, sample.Append(nil))
	}
	return samples
}

// Run fills the rings at their pace.
func (s *Simulation) Run(length time.Duration) (err error) {
	// The kernel waits for no goroutine, and for no other thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1))
	done := make(chan struct{})
	osthread.Go(func() {
		defer close(done)
		err = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_FIFO, Priority: 1, Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
		if err == nil {
			s.fill(length)
		}
	})
	<-done
	return err
}

func (s *Simulation) fill(length time.Duration) {
	pause := unix.NsecToTimespec(int64(time.Millisecond))
	const timeOffset, period = 24, uint64(time.Second / SimulatedFrequency)
	cpuBefore := perfevent.Now(unix.CLOCK_THREAD_CPUTIME_ID)
	tick := perfevent.Now(unix.CLOCK_MONOTONIC)
	for end := tick + uint64(length); tick < end; {
		_ = unix.Nanosleep(&pause, nil) // a shorter one does no harm
		// The kernel never falls behind, so a pause of this thread must not end in a burst.
		now := perfevent.Now(unix.CLOCK_MONOTONIC)
		tick = max(tick, now-uint64(20*time.Millisecond))
		ticks := (now - tick) / period
		for i := range s.rings {
			for n := range ticks {
				sample := s.samples[(s.Written+s.Lost)%uint64(len(s.samples))]
				binary.NativeEndian.PutUint64(sample[timeOffset:], tick+n*period+uint64(i))
				s.write(&s.rings[i], sample)
			}
		}
		tick += ticks * period
	}
	s.CPUTime = time.Duration(perfevent.Now(unix.CLOCK_THREAD_CPUTIME_ID) - cpuBefore)
}

func (s *Simulation) write(r *simulatedRing, sample []byte) {
	size, head := uint64(len(r.data)), r.control.Data_head
	if head+uint64(len(sample))-atomic.LoadUint64(&r.control.Data_tail) > size {
		s.Lost++
		return
	}
	copied := copy(r.data[head%size:], sample)
	copy(r.data, sample[copied:])
	atomic.StoreUint64(&r.control.Data_head, head+uint64(len(sample)))
	s.Written++
	if head-r.woken >= size/2 {
		r.woken = head
		s.recorder.source.poller.Wake()
	}
}
