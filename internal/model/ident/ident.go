// Package ident says what is the same code, within a recording and between
// recordings, and what to show where different code has one name.
package ident

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Program is what the identical copies of a program on one attach point share.
type Program struct{ Name, Type, Tag, Attach string }

// ProgramOf returns the identity of a load.
func ProgramOf(l *resolve.Load) Program {
	return Program{Name: l.Name(), Type: l.Type(), Tag: l.Tag, Attach: l.Attach()}
}

// Compare orders programs by name.
func (p Program) Compare(q Program) int {
	return cmp.Or(cmp.Compare(p.Name, q.Name), cmp.Compare(p.Attach, q.Attach), cmp.Compare(p.Tag, q.Tag), cmp.Compare(p.Type, q.Type))
}

// Function is the identity of a function. It holds no address that changes with
// a process, a load or a boot, so the copies of a program share their functions.
type Function struct {
	Object  string
	Name    string // "" for all of an object's unnamed code
	Program string // the name of the BPF program that has it
	// Start tells namesakes apart: it is the offset in a binary or in the kernel,
	// and in a BPF program the number of namesakes that come before.
	Start   uint64
	Inlined bool
}

// FunctionOf returns the identity of the function that holds a location.
func FunctionOf(l *resolve.Location) Function {
	id := Function{Object: l.Object.Name}
	f := l.Function
	if f == nil {
		return id
	}
	id.Name = f.Name
	id.Inlined = f.Inlined
	switch load := l.Object.Load; {
	case load != nil:
		id.Program = load.Name()
		id.Start = namesakesBefore(f, load)
	case l.Object.Kind == resolve.KindUser && l.Object.Binary() == nil:
		// A JIT compiles a function again, or moves it, and it is still that function.
	default:
		at := resolve.Location{Object: l.Object, Function: f, Addr: f.Start}
		id.Start = at.Offset()
	}
	return id
}

// namesakesBefore counts the earlier functions of a name, which linking objects leaves in a program.
func namesakesBefore(f *resolve.Function, load *resolve.Load) (count uint64) {
	for _, earlier := range load.Functions[:max(0, slices.Index(load.Functions, f))] {
		if earlier.Name == f.Name {
			count++
		}
	}
	return count
}

// Compare orders functions by name.
func (f Function) Compare(g Function) int {
	return cmp.Or(cmp.Compare(f.Name, g.Name), cmp.Compare(f.Object, g.Object), cmp.Compare(f.Program, g.Program), cmp.Compare(f.Start, g.Start))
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
