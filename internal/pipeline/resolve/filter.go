package resolve

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Filter selects samples. An empty field selects all.
type Filter struct {
	// CPUs and Times choose the part of the recording to look at: samples
	// outside count nowhere. Those that the other fields reject count in Totals.
	CPUs  []int32
	Times []TimeRange

	PIDs, TIDs []int32
	Comms      []string
	Programs   []string // names, ids, tags or attach points of BPF programs
	Objects    []string // short or long names
	Symbols    []string // for BPF functions also without the kernel's prefix
	SymbolPart string   // text that a function's name must contain
	// AnyFrame lets Objects, Symbols and SymbolPart match anywhere in the stack, not just at the leaf.
	AnyFrame bool
	// Loading makes Programs keep the samples of loading them too, not only those of running them.
	Loading bool
}

// TimeRange is a closed interval on the recording's clock.
type TimeRange struct{ Start, End uint64 }

// Compare orders ranges by their start.
func (r TimeRange) Compare(other TimeRange) int { return cmp.Compare(r.Start, other.Start) }

type compiledFilter struct {
	Filter
	active   bool // some field other than CPUs and Times is set
	windowed bool
	symbols  map[string]bool
	// These say that some of Programs is an attach point, and some of Symbols a signature.
	byAttachPoint, bySignature bool
}

func (f Filter) compile() compiledFilter {
	c := compiledFilter{Filter: f, symbols: map[string]bool{}}
	c.windowed = len(f.CPUs)+len(f.Times) > 0
	c.active = len(f.PIDs)+len(f.TIDs)+len(f.Comms)+len(f.Programs)+len(f.Objects)+len(f.Symbols)+len(f.SymbolPart) > 0
	for _, name := range f.Symbols {
		c.symbols[name] = true
		c.bySignature = c.bySignature || strings.ContainsAny(name, "(<")
	}
	c.byAttachPoint = slices.ContainsFunc(f.Programs, isAttachPoint)
	return c
}

func admits[T comparable](list []T, value T) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

func (f *compiledFilter) inWindow(s *Sample) bool {
	return !f.windowed || admits(f.CPUs, s.CPU) && f.InTimes(s.Time)
}

// InTimes reports whether Times admits a time.
func (f *Filter) InTimes(time uint64) bool {
	return len(f.Times) == 0 || slices.ContainsFunc(f.Times, func(r TimeRange) bool { return r.Start <= time && time <= r.End })
}

// KeepsThread reports whether PIDs, TIDs and Comms admit a thread.
func (f *Filter) KeepsThread(t *Thread) bool {
	return admits(f.PIDs, t.PID) && admits(f.TIDs, t.TID) && admits(f.Comms, t.Comm)
}

func (f *compiledFilter) keeps(s *Sample) bool {
	if !f.KeepsThread(s.Thread) || len(f.Programs) > 0 && !f.keepsPayer(s) {
		return false
	}
	return !s.Leaf.Excluded || f.AnyFrame && slices.ContainsFunc(s.Stack, func(frame Frame) bool { return !frame.Excluded })
}

func (f *compiledFilter) keepsPayer(s *Sample) bool {
	l := s.Payer
	if l == nil || s.Part == PartLoad && !f.Loading {
		return false
	}
	// A program may be attached only after its first sample, so a refusal is not final.
	if !l.judged || !l.selected && f.byAttachPoint {
		l.judged = true
		l.selected = f.KeepsLoad(l)
	}
	return l.selected
}

// Narrows reports whether the filter may leave out some samples of a program that it admits, within its times.
func (f *Filter) Narrows() bool {
	return len(f.CPUs)+len(f.PIDs)+len(f.TIDs)+len(f.Comms)+len(f.Objects)+len(f.Symbols)+len(f.SymbolPart) > 0
}

// KeepsLoad reports whether Programs admits a load.
func (f *Filter) KeepsLoad(l *Load) bool {
	return len(f.Programs) == 0 || slices.ContainsFunc(f.Programs, l.Matches)
}

// Matches reports whether a user who types name means this program: by its
// name, its name cut short as bpftool shows it, its symbol, its id, its tag or an attach point.
func (l *Load) Matches(name string) bool {
	if name == "" {
		return false
	}
	if p := l.Program(); p != nil && (p.MayBeCalled(name) || isAttachPoint(name) && l.isAttachedTo(name)) {
		return true
	}
	return name == l.Name() || name == l.Tag || l.ID != 0 && name == strconv.FormatUint(uint64(l.ID), 10) ||
		len(l.Functions) > 0 && name == l.Functions[0].Name
}

func (f *compiledFilter) keepsLocation(l *Location) bool {
	if !admits(f.Objects, l.Object.Name) && !admits(f.Objects, l.Object.Path) {
		return false
	}
	if f.SymbolPart != "" && (l.Function == nil || !strings.Contains(l.Function.Name, f.SymbolPart)) {
		return false
	}
	if len(f.symbols) == 0 || f.symbols[l.Name()] {
		return true
	}
	return l.Function != nil && (f.symbols[l.Function.ShortName()] || f.bySignature && f.symbols[l.Function.Signature()])
}

// isAttachPoint goes by the slash, which no program's name has.
func isAttachPoint(name string) bool { return strings.Contains(name, "/") }

func (l *Load) isAttachedTo(point string) bool {
	return point == l.Attach() || slices.Contains(l.AttachPoints(), point)
}
