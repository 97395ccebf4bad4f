package programs

import "time"

// Round is the line that the slowdown mode prints for each pair of timings.
type Round struct {
	Bare   Phase `json:"bare"`
	Hooked Phase `json:"hooked"`
}

// Phase is a stretch of equal batches of work.
type Phase struct {
	Start   time.Duration `json:"start"` // on the monotonic clock
	End     time.Duration `json:"end"`
	CPU     time.Duration `json:"cpu"`
	Batches int           `json:"batches"`
}
