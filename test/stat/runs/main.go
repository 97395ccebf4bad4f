//go:build linux

// Command runs loads and test-runs BPF programs that time themselves, as ground truth
// for stat. One run in twenty does forty times the work of the others.
//
//	runs pin DIR                 pin each program in DIR, which is in a BPF file system
//	runs run PATH N THREADS      run a pinned program N times in all
//	runs load NAME N             load a program and run it N times
//
// The last two print the times that the program measured, as JSON.
package main

import (
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"
)

const (
	usualWork     = 20
	slowWork      = 40 * usualWork
	roundsPerWork = 10
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// spec returns "uneven", "no_btf" or "sleepable". The first word of a program's
// context is its amount of work, and it returns the nanoseconds that this took.
func spec(name string) *ebpf.ProgramSpec {
	s := &ebpf.ProgramSpec{Name: name, Type: ebpf.SocketFilter, License: "MIT", Instructions: asm.Instructions{
		asm.LoadMem(asm.R6, asm.R1, 0, asm.Word).WithSymbol(name),
		asm.Mul.Imm(asm.R6, roundsPerWork),
		asm.FnKtimeGetNs.Call(),
		asm.Mov.Reg(asm.R7, asm.R0),
		asm.Mov.Imm(asm.R8, 0),
		asm.FnKtimeGetNs.Call().WithSymbol("again"),
		asm.Add.Imm(asm.R8, 1),
		asm.JGE.Imm(asm.R8, slowWork*roundsPerWork, "done"),
		asm.JLT.Reg(asm.R8, asm.R6, "again"),
		asm.Sub.Reg(asm.R0, asm.R7).WithSymbol("done"),
		asm.Return(),
	}}
	if name == "sleepable" {
		s.Type = ebpf.Syscall
		s.Flags = unix.BPF_F_SLEEPABLE
	}
	if name != "no_btf" {
		context := btf.FuncParam{Name: "ctx", Type: &btf.Pointer{Target: &btf.Void{}}}
		proto := &btf.FuncProto{Return: &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}, Params: []btf.FuncParam{context}}
		s.Instructions[0] = btf.WithFuncMetadata(s.Instructions[0], &btf.Func{Name: name, Type: proto})
	}
	return s
}

func runOnce(p *ebpf.Program, work uint32) uint32 {
	if p.Type() == ebpf.Syscall {
		return must(p.Run(&ebpf.RunOptions{Context: work}))
	}
	const ethernetHeader = 14
	return must(p.Run(&ebpf.RunOptions{Data: make([]byte, ethernetHeader+work)}))
}

func run(p *ebpf.Program, runs, threads int) {
	times := make([]uint32, runs)
	var group sync.WaitGroup
	for thread := range threads {
		group.Go(func() {
			for i := thread; i < runs; i += threads {
				work := uint32(usualWork)
				if i%20 == 19 {
					work = slowWork
				}
				times[i] = runOnce(p, work)
			}
		})
	}
	group.Wait()
	slices.Sort(times)
	var sum uint64
	for _, ns := range times {
		sum += uint64(ns)
	}
	truth := map[string]uint64{"runs": uint64(runs), "run_time_ns": sum, "max_ns": uint64(times[runs-1])}
	for _, percent := range []int{50, 90, 99} {
		truth["p"+strconv.Itoa(percent)+"_ns"] = uint64(times[runs*percent/100-1])
	}
	must(os.Stdout.Write(append(must(json.Marshal(truth)), '\n')))
}

func main() {
	args := append(os.Args[1:], "", "", "", "")
	switch args[0] {
	case "pin":
		for _, name := range []string{"uneven", "no_btf", "sleepable"} {
			p, err := ebpf.NewProgram(spec(name))
			if err == nil {
				err = p.Pin(filepath.Join(args[1], name))
			}
			if err != nil {
				log.Print(err) // old kernels have no sleepable one
			}
		}
	case "run":
		run(must(ebpf.LoadPinnedProgram(args[1], nil)), must(strconv.Atoi(args[2])), must(strconv.Atoi(args[3])))
	case "load":
		run(must(ebpf.NewProgram(spec(args[1]))), must(strconv.Atoi(args[2])), 1)
		time.Sleep(time.Second) // even on a starved machine, the program must live to be found
	default:
		log.Fatal("usage: runs pin DIR | run PATH N THREADS | load NAME N")
	}
}
