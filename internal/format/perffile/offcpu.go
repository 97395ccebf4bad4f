package perffile

// The names of the events that tell of time off the CPU.
const (
	// OffCPUTime has a sample for each wait, whose period is its length in nanoseconds.
	// perf record --off-cpu writes it, and package resolve makes it out of OffCPUSwitches.
	OffCPUTime = "offcpu-time"
	// OffCPUSwitches has a sample where each wait begins, and a switch record where it ends.
	// A sample in user mode stands for a thread that was found waiting.
	OffCPUSwitches = "offcpu-switches"
)

// OffCPUSumsTime is the earliest of the made-up times that perf gives to the sums of
// waits, which it writes last.
const OffCPUSumsTime = 1<<64 - 1<<32

// UnpackOffCPU replaces the fields of a sample of perf's OffCPUTime by those that
// its BPF program put in the raw data, as it does since perf 6.16.
func (s *Sample) UnpackOffCPU(rec *Record) error {
	c := cursor{b: s.Raw, big: rec.big}
	s.PID = c.i32()
	s.TID = c.i32()
	s.Period = c.u64()
	s.Callchain = c.words(c.u64(), &s.callchainScratch)
	s.Cgroup = c.u64()
	s.Misc = uint16(ModeUser)
	s.IP = 0
	if len(s.Callchain) > 1 {
		s.IP = s.Callchain[1] // after ContextUser
	}
	s.Raw = nil
	return c.err()
}
