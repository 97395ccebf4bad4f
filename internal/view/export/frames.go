package export

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// frameName returns the name of a frame's function or, without one, of its object in brackets.
func frameName(l *resolve.Location) string {
	switch name := l.Object.Name; {
	case l.Function != nil:
		return l.Function.Name
	case name != "" && name[0] == '[':
		return name
	default:
		return "[" + name + "]"
	}
}

// Category is the sort of code that viewers give a colour of its own.
type Category uint8

// The categories.
const (
	CategoryOther Category = iota // such as a guest's
	CategoryUser
	CategoryKernel
	CategoryBPF // with trampolines
)

// CategoryOf returns a location's category.
func CategoryOf(l *resolve.Location) Category {
	switch o := l.Object; {
	case o.Kind == resolve.KindBPF || o.Kind == resolve.KindTrampoline:
		return CategoryBPF
	case o.Mode == perffile.ModeKernel:
		return CategoryKernel
	case o.Mode == perffile.ModeUser:
		return CategoryUser
	}
	return CategoryOther
}
