package programs

import (
	"encoding/json"
	"strings"
)

// The lines with which the workload reports its progress.
const (
	Waiting = "waiting" // it will load its programs on SIGUSR1
	Ready   = "ready"   // they are loaded and attached, and the work starts
	Done    = "done"    // the work is over, and they stay loaded
)

// Loaded is what the kernel said of one load of a program. The workload prints each
// as a line of JSON.
type Loaded struct {
	Program string   `json:"program"` // the main function's full name
	ID      uint32   `json:"id"`
	Tag     string   `json:"tag"`
	Addrs   []uint64 `json:"addrs"` // of each function, main first; empty if the kernel hides them
	Sizes   []uint32 `json:"sizes"`
}

// Symbol returns the kernel's name for the main function.
func (l Loaded) Symbol() string {
	return "bpf_prog_" + l.Tag + "_" + l.Program
}

// ParseLoaded returns the loads that output lists, and ignores its other lines.
func ParseLoaded(output string) []Loaded {
	var loads []Loaded
	for line := range strings.Lines(output) {
		var l Loaded
		if strings.HasPrefix(line, `{"program":`) && json.Unmarshal([]byte(line), &l) == nil {
			loads = append(loads, l)
		}
	}
	return loads
}
