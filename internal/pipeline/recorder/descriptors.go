//go:build linux

package recorder

import (
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// descriptorsNeeded returns a limit on open files that is enough for the recording.
func (s *source) descriptorsNeeded() uint64 {
	const others = 1024 // files, and programs that wait to be read
	cpus, _ := perfevent.PresentCPUs()
	const sideBand = 2
	perCPU := sideBand + max(1, len(s.coverage.tracked)) + max(1, len(s.coverage.sampled))*len(s.events)
	return uint64(others + len(cpus)*perCPU)
}

// allowDescriptors raises the limit on open files to n, and reports whether that
// changed it. Go has already raised it as far as needs no privilege.
func allowDescriptors(n uint64) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < n &&
		unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: n, Max: max(n, limit.Max)}) == nil
}
