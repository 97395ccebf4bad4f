//go:build linux

// Loader loads BPF objects, prints each program's name and id, and test-runs
// the programs in turn. With -hold it then waits for the end of its input.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// cpuTime, unlike wall time, yields as many samples on a busy machine as on an idle one.
func cpuTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

func main() {
	each := flag.Duration("each", 100*time.Millisecond, "CPU time for each program")
	hold := flag.Bool("hold", false, "keep the programs loaded until the input ends")
	flag.Parse()
	var programs []*ebpf.Program
	for _, path := range flag.Args() {
		loaded, err := ebpf.LoadCollection(path)
		if err != nil {
			log.Fatalf("%+v", err)
		}
		defer loaded.Close()
		for name, program := range loaded.Programs {
			info, err := program.Info()
			if err != nil {
				log.Fatal(err)
			}
			id, _ := info.ID()
			fmt.Println(name, id)
			programs = append(programs, program)
		}
	}
	for _, program := range programs {
		for start := cpuTime(); cpuTime()-start < *each; {
			if _, _, err := program.Benchmark(make([]byte, 64), 200, nil); err != nil {
				log.Fatal(err)
			}
		}
	}
	if fmt.Println("done"); *hold {
		if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
			log.Fatal(err)
		}
	}
}
