//go:build linux

// Command workload keeps BPF programs of a known shape busy, for tests and benchmarks.
// It prints a line of JSON for each program that it loads (see package programs), and
// "ready" when the work starts. The modes that touch a kernel hook run only in a guest; most
// others use test runs of tc programs.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
)

const usage = `usage: workload MODE [FLAG]... [HOOK]...

  known     a hot line, a subprogram, an inlined function, a helper and a tail call
  rebuilt   the same after an edit: lines moved, one loop doubled
  split     two lines, a subprogram and a helper in known proportions
  big       a program whose code and BTF each exceed 64 KB
  brief     -n distinct programs, one after the other, each loaded for -life
  hold      -n distinct programs, loaded and idle
  churn     programs that live for -life, and short processes, coming and going
  spin      user code only, in main.spin; needs no privilege
  verify    loads whose loops of -n turns keep the verifier busy; one is rejected
  seccomp   system calls through a long seccomp filter
  classic   datagrams through a long classic socket filter

In guests only:
  attach    attach a busy program to each HOOK (kprobe, fentry, tracepoint, tc, xdp) and trigger it
  empty     the same with empty programs, and more hooks; without a HOOK it lists them
  trigger   do what triggers each HOOK of empty, and attach nothing
  slowdown  time that for each HOOK, without and with its program, -rounds times

`

type options struct {
	duration time.Duration
	life     time.Duration
	pause    time.Duration
	count    int
	runs     int
	rounds   int
	wait     bool
	linger   bool
	try      bool
	hooks    []string
}

var modes = map[string]func(options) error{
	"known":    func(o options) error { return runSteady(programs.Known, "known", o) },
	"rebuilt":  func(o options) error { return runSteady(programs.Rebuilt, "known", o) },
	"big":      func(o options) error { return runSteady(programs.Big, "big", o) },
	"split":    runSplit,
	"brief":    runBrief,
	"hold":     runHold,
	"churn":    runChurn,
	"spin":     runSpin,
	"verify":   runVerify,
	"seccomp":  runSeccomp,
	"classic":  runSocketFilter,
	"attach":   runAttached,
	"empty":    runEmpty,
	"trigger":  runTriggers,
	"slowdown": runSlowdown,
}

// The work stays on the main thread, whose id is the process's and whose CPU clock it reads.
func init() { runtime.LockOSThread() }

func main() {
	log.SetFlags(0)
	log.SetPrefix("workload: ")
	var o options
	flag.DurationVar(&o.duration, "for", time.Second, "CPU time to use (hold, churn: wall time); 0 runs until killed")
	flag.DurationVar(&o.life, "life", 200*time.Microsecond, "brief, churn: CPU time from a program's load to its close")
	flag.DurationVar(&o.pause, "pause", 0, "brief, churn: time to sleep between programs")
	flag.IntVar(&o.count, "n", 1000, "brief, hold: number of programs; verify: turns")
	flag.IntVar(&o.rounds, "rounds", 3, "slowdown: number of pairs of timings, each of which takes -for")
	flag.IntVar(&o.runs, "runs", 0, "known, rebuilt, big: run exactly this often, whatever -for says")
	flag.BoolVar(&o.wait, "wait", false, `print "waiting", and load nothing until SIGUSR1`)
	flag.BoolVar(&o.linger, "linger", false, `known, rebuilt, big: print "done" after the work, and stay loaded until killed`)
	flag.BoolVar(&o.try, "try", false, "empty, slowdown: go on without the hooks that this kernel lacks")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	if len(os.Args) < 2 || modes[os.Args[1]] == nil {
		flag.Usage()
		os.Exit(2)
	}
	_ = flag.CommandLine.Parse(os.Args[2:]) // exits on an error
	o.hooks = flag.Args()
	if o.wait {
		start := make(chan os.Signal, 1)
		signal.Notify(start, syscall.SIGUSR1)
		fmt.Println(programs.Waiting)
		<-start
	}
	if err := modes[os.Args[1]](o); err != nil {
		log.Fatal(err)
	}
}
