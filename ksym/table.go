package ksym

import (
	"sync"

	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

// Options configure a [Table]. A recording by bpfprof needs none for BPF code,
// nor for the functions that its samples touch.
type Options struct {
	Kallsyms string // a copy of the recorded machine's /proc/kallsyms
}

// A Table is the kernel's symbols all through one recording. It needs no
// closing, and is safe for concurrent use.
type Table struct {
	mu      sync.Mutex
	session *resolve.Session
}

// Open reads the whole of a recording or a bundle.
func Open(path string, opts Options) (*Table, error) {
	in, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	noSamples := resolve.Filter{Times: []resolve.TimeRange{{Start: 1, End: 0}}}
	session, err := in.LibrarySession(resolve.Options{Kernel: kernelsym.Options{Kallsyms: opts.Kallsyms}, Filter: noSamples})
	if err == nil {
		err = session.Run(resolve.Handler{})
	}
	if err != nil {
		return nil, err
	}
	if in.IsBundle() { // its kallsyms would be read only when an address needs it, and goes at Close
		session.KernelLocation(0, 0)
	}
	return &Table{session: session}, nil
}

// Lookup returns the function that was at an address at a time, in nanoseconds
// on the recording's clock. For a return address, pass the address before it.
func (t *Table) Lookup(addr, time uint64) (Symbol, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.session.KernelLocation(addr, time); l.Function != nil {
		return symbolOf(l), true
	}
	return Symbol{}, false
}

// Programs returns the recording's BPF programs, in the order of their loads.
func (t *Table) Programs() []Program {
	t.mu.Lock()
	defer t.mu.Unlock()
	var programs []Program
	for _, load := range t.session.Loads() {
		programs = append(programs, programOf(load))
	}
	return programs
}
