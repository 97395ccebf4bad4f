package perffile

import "github.com/bpfprof/bpfprof/internal/format/payload"

// CPUTime is the kernel's own account of one span of a recording, which does not
// depend on every sample having been taken. Times are in nanoseconds.
type CPUTime struct {
	From, To uint64 // on the clock of the samples
	Event    uint32 // the index of the event that it is about
	// Running is for how long the event was counting, summed over CPUs. That is the
	// target's CPU time, and for a CPU-wide event also Idle.
	Running, Idle uint64
	// User is a command's time in user code since the recording began. Only the last span may have it.
	User uint64
	// CPUs is their number if the samples cover every task on all of them, and otherwise 0.
	CPUs uint32
	// Stopped says that sampling paused or ended at To.
	Stopped bool
}

// Encode returns the payload of a PrivateCPUTime.
func (t CPUTime) Encode() []byte {
	e := payload.New()
	for _, v := range []uint64{t.From, t.To - t.From, uint64(t.Event), t.Running, t.Idle, t.User, uint64(t.CPUs), uint64(bitIf(t.Stopped, 1))} {
		e.Uint(v)
	}
	return e
}

// DecodeCPUTime decodes the payload of a PrivateCPUTime.
func DecodeCPUTime(encoded []byte) (CPUTime, error) {
	d := payload.Open(encoded)
	t := CPUTime{
		From: d.Uint(), To: d.Uint(), Event: d.Uint32(), Running: d.Uint(), Idle: d.Uint(),
		User: d.Uint(), CPUs: d.Uint32(), Stopped: d.Uint()&1 != 0,
	}
	t.To += t.From
	return t, d.Err
}
