//go:build linux

package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// followCPUs opens CPU-wide events again on CPUs that came online. What
// happened on them before that was not seen.
func (s *source) followCPUs() {
	online, err := perfevent.OnlineCPUs()
	if err != nil {
		return
	}
	generations := make(map[int]uint64, len(online))
	for _, cpu := range online {
		generations[cpu] = perfevent.CPUGeneration(cpu)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.listed || s.closed {
		return
	}
	s.drain()
	now := perfevent.Now(s.clock)
	if s.sideBand != nil {
		s.side = s.renew(s.side, generations, s.openSideRing)
	}
	if s.coverage.cpuWide {
		s.sampling = s.renew(s.sampling, generations, s.openEnabledRing)
	}
	if len(s.pending.newIDs) > 0 {
		s.pending.replugged = cmp.Or(s.pending.replugged, now)
	}
}

func (s *source) openEnabledRing(cpu int) (*ring, error) {
	r, err := s.openSamplingRing(cpu)
	if err == nil {
		err = s.watch(r)
	}
	if err == nil {
		err = r.Enable(s.isEnabled)
	}
	return r, err
}

// renew closes the rings of CPUs that have been offline, and opens those that are missing.
func (s *source) renew(rings []*ring, generations map[int]uint64, open func(cpu int) (*ring, error)) []*ring {
	covered := map[int]bool{}
	rings = slices.DeleteFunc(rings, func(r *ring) bool {
		generation, online := generations[r.Number]
		if covered[r.Number] = online && generation == r.generation; !covered[r.Number] {
			s.lostByClosed = s.addLosses(s.lostByClosed, []*ring{r})
			r.close()
		}
		return !covered[r.Number]
	})
	for cpu := range generations {
		if covered[cpu] {
			continue
		}
		r, err := open(cpu)
		if err == nil {
			rings = append(rings, r)
			s.pending.newIDs = append(s.pending.newIDs, r.Descriptors...)
			continue
		}
		// The next look tries again. A CPU that is only on its way up or down is no news.
		if r.close(); !errors.Is(err, unix.ENODEV) {
			s.notes.add(topicHotplug, fmt.Sprintf("CPU %d came online and is not recorded: %v", cpu, err))
		}
	}
	return rings
}
