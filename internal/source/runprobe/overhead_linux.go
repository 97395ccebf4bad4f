package runprobe

import (
	"errors"
	"fmt"
	"math"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// Overhead is what the probes cost, as measured on an empty program. Caches are warm
// there, so the probes of a program that seldom runs cost more.
type Overhead struct {
	// Added is the nanoseconds by which they slow each run.
	Added uint64
	// Floor is the part of that which lies between their two readings of the
	// clock. They take it off every time that they report.
	Floor uint64
	// Events is how much of each event they add to a run's count. That is not taken off.
	Events []float64
}

// measureOverhead needs the counters to be on.
func measureOverhead(counters []*perfevent.Counter) (*Overhead, error) {
	m, err := newMeter(counters)
	if err != nil {
		return nil, err
	}
	defer m.close()
	const name = namePrefix + "_nop"
	signature := &btf.Func{Name: name, Type: &btf.FuncProto{Return: &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}}}
	empty, err := m.newProgram(ebpf.ProgramSpec{Name: name, Type: ebpf.SocketFilter, Instructions: asm.Instructions{
		btf.WithFuncMetadata(asm.Mov.Imm(asm.R0, 0).WithSymbol(name), signature),
		asm.Return(),
	}})
	if err != nil {
		return nil, err
	}
	bare, err := timeTestRuns(empty)
	if err != nil {
		return nil, err
	}
	p, err := m.attach(empty, name)
	if err != nil {
		return nil, explainRefusal(err)
	}
	defer p.close()
	if err := m.set(control{On: 1}); err != nil {
		return nil, err
	}
	probed, err := timeTestRuns(empty)
	if err != nil {
		return nil, err
	}
	r, err := p.read()
	if err != nil {
		return nil, err
	}
	runs := r.times.Count()
	if runs == 0 {
		return nil, errors.New("the probes saw no run")
	}
	overhead := &Overhead{Added: probed - min(bare, probed), Floor: r.times.Percentile(50)}
	for _, count := range r.events[:len(counters)] {
		overhead.Events = append(overhead.Events, float64(count)/float64(runs))
	}
	return overhead, nil
}

// timeTestRuns returns the nanoseconds of a run in the least disturbed of several batches.
func timeTestRuns(program *ebpf.Program) (uint64, error) {
	const batches, runsPerBatch = 8, 250
	packet := make([]byte, 64)
	var best uint64 = math.MaxUint64
	for range batches {
		_, each, err := program.Benchmark(packet, runsPerBatch, nil)
		if err != nil {
			return 0, fmt.Errorf("test-running an empty program: %w", err)
		}
		best = min(best, uint64(each))
	}
	return best, nil
}
