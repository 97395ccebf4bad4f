package resolve

import (
	"cmp"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Causes are those of the notes that explain frames without a name. Each may be "".
type Causes struct {
	CutStacks string
	// KernelSymbols is about all kernel code, and KernelCode about that outside the kernel and its modules.
	KernelSymbols, KernelCode string
}

// Causes returns what is known so far.
func (s *Session) Causes() Causes {
	c := Causes{CutStacks: s.cutStacksNote(), KernelSymbols: s.kernel.symbols.Unnamed(), KernelCode: s.namelessCodeNote()}
	for _, note := range s.trouble.recorder {
		if note.Topic == perffile.TopicKernelSymbols {
			c.KernelSymbols = note.Text
		}
	}
	for _, problem := range s.kernel.symbols.Problems() {
		c.KernelSymbols = cmp.Or(c.KernelSymbols, problem)
	}
	return c
}

// Or fills the causes that c lacks from others.
func (c Causes) Or(others Causes) Causes {
	return Causes{
		CutStacks:     cmp.Or(c.CutStacks, others.CutStacks),
		KernelSymbols: cmp.Or(c.KernelSymbols, others.KernelSymbols),
		KernelCode:    cmp.Or(c.KernelCode, others.KernelCode),
	}
}
