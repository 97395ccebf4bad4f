package resolve

import "github.com/bpfprof/bpfprof/internal/format/elfobj"

// UnwindNotes returns those of the notes that only stack memory can tell.
func (s *Session) UnwindNotes() []string { return s.user.stacks.notes() }

// ModuleFile returns the file of an object that is a kernel module, with DWARF if there is such a one, or nil.
func (s *Session) ModuleFile(o *Object) *elfobj.File {
	if o.Kind != KindKernel {
		return nil
	}
	return s.kernel.symbols.ModuleFile(o.BuildID)
}
