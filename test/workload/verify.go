//go:build linux

package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// runVerify loads three programs whose loops the verifier walks turn by turn.
// It rejects the first at the very end; "slow" takes three times as long as "quick".
func runVerify(o options) error {
	fmt.Println(programs.Ready)
	turns := int32(o.count)
	if _, err := loadLoop("rejected", turns, asm.Mov.Reg(asm.R0, asm.R9)); err == nil {
		return errors.New("the verifier accepted a read of a register that was never set")
	}
	for _, accepted := range []struct {
		name  string
		turns int32
	}{{"quick", turns}, {"slow", 3 * turns}} {
		program, err := loadLoop(accepted.name, accepted.turns, asm.Mov.Imm(asm.R0, 0))
		if err != nil {
			return err
		}
		defer program.Close()
		if err := announce(accepted.name, program); err != nil {
			return err
		}
	}
	time.Sleep(noticeTime)
	return nil
}

func loadLoop(name string, turns int32, last asm.Instruction) (*ebpf.Program, error) {
	spec := &ebpf.ProgramSpec{Name: name, Type: ebpf.SchedCLS, License: "GPL", Instructions: asm.Instructions{
		asm.Mov.Imm(asm.R1, 0),
		asm.Add.Imm(asm.R1, 1).WithSymbol("loop"),
		asm.JLT.Imm(asm.R1, turns, "loop"),
		last,
		asm.Return(),
	}}
	return ebpf.NewProgramWithOptions(spec, ebpf.ProgramOptions{LogDisabled: true})
}
