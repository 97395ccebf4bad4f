package programs

import "time"

// Round is the line that the slowdown mode prints for each pair of timings.
type Round struct {
	Hook   string `json:"hook"`
	Bare   Phase  `json:"bare"`
	Hooked Phase  `json:"hooked"`
}

// Phase is a stretch of equal batches of work.
type Phase struct {
	Start   time.Duration `json:"start"` // on the monotonic clock
	End     time.Duration `json:"end"`
	CPU     time.Duration `json:"cpu"`
	Batches int           `json:"batches"`
}

// PerBatch returns the nanoseconds of CPU time that a batch took.
func (p Phase) PerBatch() float64 { return float64(p.CPU) / float64(p.Batches) }

// Holds reports whether a time on the monotonic clock is in the phase.
func (p Phase) Holds(time uint64) bool { return uint64(p.Start) <= time && time < uint64(p.End) }
