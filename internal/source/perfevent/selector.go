// Package perfevent understands perf's event syntax, opens events with
// perf_event_open and reads their ring buffers.
package perfevent

import (
	"fmt"
	"strings"
)

// Levels is a set of privilege levels.
type Levels uint8

// The privilege levels at which an event can count.
const (
	User Levels = 1 << iota
	Kernel
	Hypervisor
)

// A Selector is one event as the user described it.
type Selector struct {
	Name                     string
	Type                     uint32
	Config, Config1, Config2 uint64
	BreakpointAccess         uint32
	Tracepoint               string // "system:name", for a tracepoint
	Filter                   string // a tracepoint's filter expression
	CPUs                     []int  // where its PMU exists; nil for everywhere

	Levels                               Levels // zero when the user named none
	ExcludeIdle, ExcludeHost, ExcludeVMs bool
	Precise                              uint8
	MostPrecise                          bool // use the highest precision that opens
	Pinned, Exclusive                    bool
	ReadGroup                            bool // samples carry the counts of the whole group

	// These override the recording's settings when they are not zero.
	Period, Frequency uint64
	CallGraph         string
	StackSize         uint64
	MaxStack          uint64

	corePMU string // which kind of core it counts on, on a hybrid CPU
}

// A Group is events that the kernel schedules together. The first leads.
// An event outside braces is a group of one.
type Group struct {
	Name    string
	Members []Selector
}

const (
	modifierLetters = "ukhIGHpPSDe"
	maxPrecise      = 3
)

func isModifiers(text string) bool {
	return text != "" && strings.Trim(text, modifierLetters) == ""
}

func (s *Selector) applyModifiers(letters string) error {
	for _, letter := range letters {
		switch letter {
		case 'u':
			s.Levels |= User
		case 'k':
			s.Levels |= Kernel
		case 'h':
			s.Levels |= Hypervisor
		case 'I':
			s.ExcludeIdle = true
		case 'G':
			s.ExcludeHost = !strings.Contains(letters, "H")
		case 'H':
			s.ExcludeVMs = !strings.Contains(letters, "G")
		case 'p':
			if s.Precise++; s.Precise > maxPrecise {
				return fmt.Errorf("at most %d 'p' modifiers are allowed", maxPrecise)
			}
		case 'P':
			s.MostPrecise = true
		case 'S':
			s.ReadGroup = true
		case 'D':
			s.Pinned = true
		case 'e':
			s.Exclusive = true
		default:
			return fmt.Errorf("unknown modifier %q (known: %s)", letter, modifierLetters)
		}
	}
	return nil
}

// withModifiers returns an event's name with more modifiers, placed as perf places them.
func withModifiers(name, letters string) string {
	if letters == "" {
		return name
	}
	cut := strings.LastIndexAny(name, ":/")
	if cut >= 0 && (isModifiers(name[cut+1:]) || name[cut:] == "/") {
		return name + letters
	}
	return name + ":" + letters
}
