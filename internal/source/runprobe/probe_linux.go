package runprobe

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/histogram"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// namePrefix starts the name of all that this package loads, so that no probe is itself probed.
const namePrefix = "bpfprof_run"

// owned closes kernel objects, the latest first.
type owned []io.Closer

func (o *owned) close() {
	for _, object := range slices.Backward(*o) {
		object.Close()
	}
	*o = nil
}

func (o *owned) newMap(spec ebpf.MapSpec) (*ebpf.Map, error) {
	spec.Name = namePrefix
	spec.KeySize = 4
	m, err := withLockedMemory(func() (*ebpf.Map, error) { return ebpf.NewMap(&spec) })
	if err != nil {
		return nil, err
	}
	*o = append(*o, m)
	return m, nil
}

func (o *owned) newProgram(spec ebpf.ProgramSpec) (*ebpf.Program, error) {
	spec.License = "Dual MIT/GPL" // the kernel lets only GPL-compatible programs read counters
	p, err := withLockedMemory(func() (*ebpf.Program, error) { return ebpf.NewProgram(&spec) })
	if err != nil {
		return nil, err
	}
	*o = append(*o, p)
	return p, nil
}

// withLockedMemory tries again without the limit that kernels before 5.11 put on BPF objects.
func withLockedMemory[T any](create func() (T, error)) (T, error) {
	object, err := create()
	unlimited := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	if errors.Is(err, unix.EPERM) && unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unlimited) == nil {
		return create()
	}
	return object, err
}

// A meter is what the probes of several programs share. They are off until it is set.
type meter struct {
	owned
	control *ebpf.Map
	events  []*ebpf.Map
}

// newMeter takes counters that are open CPU-wide.
func newMeter(counters []*perfevent.Counter) (*meter, error) {
	m := &meter{}
	if err := m.open(counters); err != nil {
		m.close()
		return nil, fmt.Errorf("preparing the probes: %w", err)
	}
	return m, nil
}

func (m *meter) open(counters []*perfevent.Counter) (err error) {
	m.control, err = m.newMap(ebpf.MapSpec{Type: ebpf.Array, ValueSize: uint32(unsafe.Sizeof(control{})), MaxEntries: 1})
	if err != nil {
		return err
	}
	for _, counter := range counters {
		array, err := m.newMap(ebpf.MapSpec{Type: ebpf.PerfEventArray, ValueSize: 4})
		if err != nil {
			return err
		}
		for _, opening := range counter.Openings {
			if err := array.Put(uint32(opening.CPU), uint32(opening.FD)); err != nil {
				return fmt.Errorf("a BPF program cannot read %s: %w", counter.Name, err)
			}
		}
		m.events = append(m.events, array)
	}
	return nil
}

func (m *meter) set(c control) error { return m.control.Put(uint32(0), c) }

// A probe times one program, and keeps it loaded.
type probe struct {
	owned
	totals     *ebpf.Map
	entry      *ebpf.Program
	exits      [2]*ebpf.Program
	events     int
	unfinished uint64 // runs that have missed both exits
}

// attach probes the main function of a program. That covers what it calls and tail-calls.
func (m *meter) attach(target *ebpf.Program, function string) (*probe, error) {
	p := &probe{events: len(m.events)}
	if err := p.open(m, target, function); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *probe) open(m *meter, target *ebpf.Program, function string) error {
	slots, err := p.newMap(ebpf.MapSpec{Type: ebpf.PerCPUArray, ValueSize: uint32(slotsPerSet * slotSize(p.events)), MaxEntries: 1 << setBits})
	if err != nil {
		return err
	}
	p.totals, err = p.newMap(ebpf.MapSpec{Type: ebpf.PerCPUArray, ValueSize: uint32(unsafe.Sizeof(totals{})), MaxEntries: 1})
	if err != nil {
		return err
	}
	attach := func(name string, where ebpf.AttachType, code asm.Instructions) (*ebpf.Program, error) {
		program, err := p.newProgram(ebpf.ProgramSpec{
			Name: namePrefix + name, Type: ebpf.Tracing, AttachType: where, AttachTarget: target, AttachTo: function, Instructions: code,
		})
		if err != nil {
			return nil, err
		}
		attachment, err := link.AttachTracing(link.TracingOptions{Program: program})
		if err != nil {
			return nil, err
		}
		p.owned = append(p.owned, attachment)
		return program, nil
	}
	// The kernel skips a probe for a run that interrupts or preempts that very probe. A skipped
	// exit would leave a start time behind, which a later run with a skipped entry would take for
	// its own. So there are two exit probes: a run that misses one seldom misses the other.
	code := assembler{control: m.control, slots: slots, totals: p.totals, events: m.events}
	for i := range p.exits {
		p.exits[i], err = attach("_out", ebpf.AttachTraceFExit, code.exit())
		if err != nil {
			return err
		}
	}
	p.entry, err = attach("_in", ebpf.AttachTraceFEntry, code.entry())
	return err
}

// A reading is all that a probe has measured.
type reading struct {
	times   histogram.Histogram
	untimed uint64
	events  [MaxEvents]uint64
}

func (p *probe) read() (*reading, error) {
	var cpus []totals
	if err := p.totals.Lookup(uint32(0), &cpus); err != nil {
		return nil, fmt.Errorf("reading a probe: %w", err)
	}
	r := &reading{}
	var started uint64
	for i := range cpus {
		r.times.Merge(&cpus[i].Times)
		r.untimed += cpus[i].Crowded
		started += cpus[i].Started
		for event := range p.events {
			r.events[event] += cpus[i].Events[event]
		}
	}
	entry, entryErr := p.entry.Stats()
	first, firstErr := p.exits[0].Stats()
	second, secondErr := p.exits[1].Stats()
	if err := errors.Join(entryErr, firstErr, secondErr); err != nil {
		return nil, fmt.Errorf("reading a probe: %w", err)
	}
	// A run without an end is still in progress, unless both exits have been skipped.
	unended := started - min(started, r.times.Count())
	p.unfinished = max(p.unfinished, min(unended, first.RecursionMisses, second.RecursionMisses))
	r.untimed += entry.RecursionMisses + p.unfinished
	return r, nil
}

// attachTo is attach with an error that says why the program cannot be probed.
func (m *meter) attachTo(target *ebpf.Program, about *bpfprog.Program) (*probe, error) {
	switch {
	case about.BTFID == 0:
		return nil, errors.New("the kernel probes only programs that were loaded with BTF; compile with -g")
	case about.JITSize == 0:
		return nil, errors.New("the kernel probes only JIT-compiled programs; set net.core.bpf_jit_enable=1 and load it again")
	}
	p, err := m.attach(target, about.Name)
	if err != nil {
		return nil, explainRefusal(err)
	}
	return p, nil
}

func explainRefusal(err error) error {
	if refusal, ok := errors.AsType[*ebpf.VerifierError](err); ok && len(refusal.Log) > 0 {
		if strings.Contains(refusal.Log[0], "Cannot recursively attach") {
			return errors.New("the kernel probes fentry, fexit and tp_btf programs only since Linux 6.8")
		}
	}
	switch {
	case errors.Is(err, ebpf.ErrNotSupported):
		return errors.New("this kernel has no fentry probes for BPF programs")
	case errors.Is(err, unix.EBUSY):
		return errors.New("an freplace program stands in for it; measure that one")
	}
	return fmt.Errorf("the kernel refused the probes: %w", err)
}
