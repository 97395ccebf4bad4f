package ksym_test

import (
	"fmt"
	"log"
	"time"

	"github.com/bpfprof/bpfprof/ksym"
)

// This example needs root.
func ExampleFollower() {
	follower, err := ksym.Follow()
	if err != nil {
		log.Fatal(err)
	}
	defer follower.Close()

	// A tracer would get these from its own BPF program: a frame of
	// bpf_get_stack, and bpf_ktime_get_ns.
	addr, when := uint64(0xffffffffc0001234), ksym.Now()
	time.Sleep(time.Second) // the program that was there may be gone by now

	if symbol, ok := follower.Lookup(addr, when); ok {
		fmt.Println(symbol.Function, symbol.Line.File, symbol.Line.Number)
	}
	for _, program := range follower.Programs() {
		fmt.Println(program.ID, program.Type, program.Name)
	}
}
