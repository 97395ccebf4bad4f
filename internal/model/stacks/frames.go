package stacks

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Detail says when two frames are the same.
type Detail uint8

// The levels of detail.
const (
	// ByAddress keeps every location of a session apart.
	ByAddress Detail = iota
	// ByInstruction merges the same instruction across loads, boots and recordings.
	ByInstruction
	// ByLoadedFunction merges the addresses of a function, but not its loads.
	ByLoadedFunction
	// ByFunction also merges across loads and recordings, and makes one frame of an object's unnamed code.
	ByFunction
)

func (d Detail) tellsAddresses() bool { return d == ByAddress || d == ByInstruction }

// frameKey has as much as a Detail tells apart.
type frameKey struct {
	ident.Function
	category ident.Category
	version  string // of the code: a build id, a path or a program's tag
	place    uint64
	line     int
	isReturn bool
}

type frameNumbers struct {
	byLocation intmap.Dense[int32] // number + 1
	byFunction map[*resolve.Function]int32
	byKey      map[frameKey]int32
}

// forgetSession drops what is known by a session's own numbers and pointers.
func (n *frameNumbers) forgetSession() {
	n.byLocation = intmap.Dense[int32]{}
	n.byFunction = nil
}

func (s *Store) frameOf(l *resolve.Location) int32 {
	if known := s.frames.byLocation.Get(l.ID); known != 0 {
		return known - 1
	}
	number := int32(len(s.Frames))
	switch {
	case s.Detail == ByAddress, s.Detail == ByLoadedFunction && l.Function == nil:
	case s.Detail == ByLoadedFunction:
		number = numberIn(&s.frames.byFunction, l.Function, number)
	default:
		number = numberIn(&s.frames.byKey, s.Detail.keyOf(l), number)
	}
	if int(number) == len(s.Frames) {
		s.Frames = append(s.Frames, l)
	}
	*s.frames.byLocation.At(l.ID) = number + 1
	return number
}

// numberIn returns the number of a key, which is next if the key is new.
func numberIn[K comparable](numbers *map[K]int32, key K, next int32) int32 {
	if number, known := (*numbers)[key]; known {
		return number
	}
	if *numbers == nil {
		*numbers = map[K]int32{}
	}
	(*numbers)[key] = next
	return next
}

func (d Detail) keyOf(l *resolve.Location) frameKey {
	key := frameKey{Function: ident.FunctionOf(l), category: ident.CategoryOf(l)}
	if load := l.Object.Load; load != nil {
		key.version = load.Tag
	}
	if d == ByFunction {
		return key
	}
	key.place = l.Offset()
	key.isReturn = l.Return
	switch {
	case l.Object.Load != nil: // an edit that only moves lines leaves the tag as it was
		line, _ := l.Line()
		key.line = line.Number
	case l.Object.BuildID.Known():
		key.version = string(l.Object.BuildID)
	default:
		key.version = l.Object.Path
	}
	return key
}
