package perfevent

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// An Unwinder is a way to find a sample's callers.
type Unwinder uint8

// The ways to record call stacks.
const (
	NoStacks      Unwinder = iota
	FramePointers          // the kernel walks the stack
	DWARF                  // the kernel copies the top of the user stack, to be unwound later
	LBR                    // the CPU keeps the user stack in its branch records
)

// A CallGraph says how call stacks are recorded. The zero value records none.
type CallGraph struct {
	Unwinder   Unwinder
	StackSize  uint32 // bytes of user stack to copy, for DWARF
	MaxDepth   uint16 // frames, for FramePointers; 0 for the kernel's limit
	UserOnly   bool   // leave out kernel frames
	KernelOnly bool   // leave out user frames, for FramePointers
}

const (
	defaultStackSize = 8192
	maxStackSize     = 65528
)

// ParseCallGraph reads "fp[,DEPTH]", "dwarf[,SIZE]", "lbr" or "no".
func ParseCallGraph(text string) (CallGraph, error) {
	method, size, hasSize := strings.Cut(text, ",")
	n, err := strconv.ParseUint(size, 0, 16)
	switch {
	case text == "no" || text == "none":
		return CallGraph{}, nil
	case text == "lbr":
		return CallGraph{Unwinder: LBR}, nil
	case text == "dwarf":
		return CallGraph{Unwinder: DWARF, StackSize: defaultStackSize}, nil
	case method != "fp" && method != "dwarf":
		return CallGraph{}, fmt.Errorf("unknown call-graph method %q: use fp[,DEPTH], dwarf[,SIZE] or lbr", text)
	case hasSize && (err != nil || n == 0 || n > maxStackSize):
		return CallGraph{}, fmt.Errorf("the size in %q must be from 1 to %d", text, maxStackSize)
	case method == "fp":
		return CallGraph{Unwinder: FramePointers, MaxDepth: uint16(n)}, nil
	}
	return CallGraph{Unwinder: DWARF, StackSize: uint32(n+7) &^ 7}, nil
}

// branchFilters are the bits of branch_sample_type, in order.
var branchFilters = []string{
	"u", "k", "hv", "any", "any_call", "any_ret", "ind_call", "abort_tx", "in_tx", "no_tx",
	"cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv",
}

// ParseBranchFilter reads a list such as "any_call,u" as a branch_sample_type.
func ParseBranchFilter(list string) (uint64, error) {
	const levels, anyBranch = 0b111, 1 << 3
	var bits uint64
next:
	for name := range strings.SplitSeq(list, ",") {
		for bit, known := range branchFilters {
			if strings.EqualFold(name, known) {
				bits |= 1 << bit
				continue next
			}
		}
		return 0, fmt.Errorf("unknown branch filter %q (known: %s)", name, strings.Join(branchFilters, ", "))
	}
	if bits&^levels == 0 {
		bits |= anyBranch
	}
	return bits, nil
}

// clocks are the clocks that can stamp samples, by clock id.
var clocks = map[string]int32{
	"realtime": 0, "real": 0, "monotonic": 1, "mono": 1, "monotonic_raw": 4, "raw": 4, "boottime": 7, "boot": 7, "tai": 11,
}

// parseClock reads a clock's name, with or without "CLOCK_", or its id.
func parseClock(name string) (int32, error) {
	name = cmp.Or(name, "monotonic")
	for known, id := range clocks {
		if known == strings.TrimPrefix(strings.ToLower(name), "clock_") || name == strconv.Itoa(int(id)) {
			return id, nil
		}
	}
	return 0, fmt.Errorf("unknown clock %q: use monotonic, monotonic_raw, realtime, boottime or tai", name)
}

// DefaultFrequency is the samples a second when nothing else is asked for, as in perf.
const DefaultFrequency = 4000

// Settings are what all events of a recording have in common.
type Settings struct {
	Frequency, Period uint64 // at most one; with neither, each kind of event has its default
	MaxFrequency      uint64 // the kernel's limit; 0 if unknown
	StrictFrequency   bool   // a higher one is an error, and is not lowered
	CallGraph         CallGraph
	// WaitStacks, unless it is NoStacks, adds a last event that samples each context switch with such stacks.
	WaitStacks CallGraph
	Levels     Levels // the most that any event may sample; 0 for no limit
	Branches   uint64 // a branch_sample_type
	Clock      string // its name or id; monotonic if empty

	// Optional fields of a sample.
	CPU, Cgroup, Address, AlwaysPeriod, Raw, Weight bool

	NoPeriod       bool // leave that field out, which needs a fixed period
	Namespaces     bool // write a record when a thread enters namespaces
	NoInherit      bool // leave out new threads and children
	CountPerThread bool // write each thread's count when it ends
	NoBuildIDs     bool // name mapped files by inode
	Switches       bool // write a record at each context switch
}
