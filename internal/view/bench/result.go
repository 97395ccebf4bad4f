// Package bench measures the programs of one BPF object, or compares those of two, by test runs.
package bench

import (
	"time"

	"github.com/bpfprof/bpfprof/internal/model/noise"
)

// confidence is that of every interval. At 99%, one in 200 runs of a gate at 0 would fail an unchanged program.
const confidence = 0.999

// Result is a whole measurement.
type Result struct {
	Objects []string // the old one first
	Input   string   // what the programs ran on, in words; "" if none takes a packet
	CPU     int
	Loads   int // of each object, that were timed
	// Programs are sorted by name.
	Programs []*Program
	Notes    []string
}

// Program is the result for the programs of one name.
type Program struct {
	Name string
	Type string
	// NotRun says why there are no times.
	NotRun string
	// Sides has one entry for each object, which is nil if that lacks the program.
	Sides []*Side
	// Harness is the nanoseconds of an empty program's run, which were taken off.
	Harness float64
	// OneByOne says why each run was a system call of its own, if it was.
	OneByOne string
	// Change is in percent, and nil unless two programs were timed.
	Change   *noise.Interval
	Warnings []string
}

// Side is the result for a program of one object.
type Side struct {
	Object   string
	Name     string          // in that object
	Verifier *Verifier       // nil if it could not be loaded
	Time     *noise.Interval // in nanoseconds a run; nil if it did not run
	Returns  map[string]uint64
	// ID is that of the load that was sampled, in a recording of Samples samples of it.
	ID      uint32
	Samples uint64
	// Lines divide Time among them, heaviest first.
	Lines []Line
}

// Verifier is what it took to verify a program.
type Verifier struct {
	Instructions int
	Time         time.Duration
	Stack        int // in bytes
}

// Line is a line of source. Its File is "" for code without one.
type Line struct {
	File     string
	Number   int
	Function string // the inlined one, where that is known
	Text     string
	// Time is in nanoseconds a run. It includes Helpers, the time in the kernel code that the line called.
	Time, Helpers float64
	Callee        string // the helper with most of that time
}

// The verdicts on a pair.
const (
	slower = "slower"
	faster = "faster"
	same   = "same"
)

func (p *Program) verdict() string {
	switch {
	case p.Change == nil:
		return ""
	case p.Change.Low > 0:
		return slower
	case p.Change.High < 0:
		return faster
	}
	return same
}

func (s *Side) runs() (total uint64) {
	for _, count := range s.Returns {
		total += count
	}
	return total
}

// Warnings returns those of all programs, each with its program's name.
func (r *Result) Warnings() []string {
	var all []string
	for _, program := range r.Programs {
		for _, warning := range program.Warnings {
			all = append(all, program.Name+": "+warning)
		}
	}
	return all
}
