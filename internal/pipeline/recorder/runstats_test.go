//go:build linux

package recorder

import (
	"io"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestRunningProgramsLeaveDescriptorsFree(t *testing.T) {
	testenv.NeedBPF(t)
	gains := map[uint32]bpfprog.RunStats{}
	var newest ebpf.ProgramID
	for range maxHeldRead + 10 {
		program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
			Type: ebpf.SocketFilter, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { program.Close() })
		info, err := program.Info()
		if err != nil {
			t.Fatal(err)
		}
		newest, _ = info.ID()
		gains[uint32(newest)] = bpfprog.RunStats{Runs: 1}
	}
	counter := runCounter{enabled: io.NopCloser(nil), held: map[uint32]*heldProgram{}}
	defer counter.close()
	counter.holdRunning(gains)
	if len(counter.held) != maxHeldRead || counter.held[uint32(newest)] == nil {
		t.Errorf("%d of %d programs are held, or not the newest", len(counter.held), len(gains))
	}
}
