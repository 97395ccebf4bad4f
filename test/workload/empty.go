//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// noticeTime lets a recorder find a new attach point before the work starts.
const noticeTime = 300 * time.Millisecond

// chosenHooks returns the hooks that the command line names.
func chosenHooks(o options) ([]emptyHook, error) {
	if err := needGuest(); err != nil {
		return nil, err
	}
	// The collector cannot walk a stack in which a uretprobe has replaced a return address.
	debug.SetGCPercent(-1)
	var chosen []emptyHook
	for _, name := range o.hooks {
		if h, known := emptyHooks[name]; known {
			chosen = append(chosen, h)
		}
	}
	if len(chosen) == 0 || len(chosen) < len(o.hooks) {
		return nil, fmt.Errorf("name one or more of %v", slices.Sorted(maps.Keys(emptyHooks)))
	}
	return chosen, nil
}

// loadEmpty loads a program that only returns, named after its hook.
func loadEmpty(name string, h emptyHook) (*ebpf.Program, error) {
	spec := h.spec
	spec.Name = programName(name)
	spec.License = "GPL"
	spec.Instructions = asm.Instructions{asm.Mov.Imm(asm.R0, h.verdict), asm.Return()}
	program, err := ebpf.NewProgram(&spec)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", name, err)
	}
	return program, nil
}

// attachEmpty loads and attaches an empty program, and prints it. Only the attachment keeps it loaded.
func attachEmpty(name string, h emptyHook) (io.Closer, error) {
	program, err := loadEmpty(name, h)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	attachment, err := h.attach(program)
	if err != nil {
		return nil, fmt.Errorf("attach %s: %w", name, err)
	}
	return attachment, announce(programName(name), program)
}

func programName(hook string) string { return strings.ReplaceAll(hook, "-", "_") }

// runEmpty attaches an empty program to each hook, and triggers them in turn.
func runEmpty(o options) error {
	chosen, err := chosenHooks(o)
	if err != nil {
		return err
	}
	for i, h := range chosen {
		switch attachment, err := attachEmpty(o.hooks[i], h); {
		case err == nil:
			defer attachment.Close()
		case o.try:
			log.Print(err)
		default:
			return err
		}
	}
	time.Sleep(noticeTime)
	return runTriggers(o)
}

// runTriggers does what would trigger each hook, and attaches nothing.
func runTriggers(o options) error {
	chosen, err := chosenHooks(o)
	if err != nil {
		return err
	}
	fmt.Println(programs.Ready)
	return useCPU(o.duration, func() error {
		var err error
		for _, h := range chosen {
			err = errors.Join(err, h.trigger())
		}
		return err
	})
}

// runSlowdown times each hook's trigger without and with an empty program, in turns.
func runSlowdown(o options) error {
	chosen, err := chosenHooks(o)
	if err != nil {
		return err
	}
	for i, h := range chosen {
		if err := timeHook(o.hooks[i], h, o); err != nil && o.try {
			log.Print(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func timeHook(name string, h emptyHook, o options) error {
	program, err := loadEmpty(name, h)
	if err != nil {
		return err
	}
	defer program.Close()
	for range o.rounds {
		round := programs.Round{Hook: name}
		if round.Bare, err = timeTrigger(h, o.duration); err != nil {
			return err
		}
		attachment, err := h.attach(program)
		if err != nil {
			return fmt.Errorf("attach %s: %w", name, err)
		}
		time.Sleep(noticeTime)
		round.Hooked, err = timeTrigger(h, o.duration)
		if err = errors.Join(err, attachment.Close(), json.NewEncoder(os.Stdout).Encode(round)); err != nil {
			return err
		}
	}
	return nil
}

func timeTrigger(h emptyHook, duration time.Duration) (programs.Phase, error) {
	phase := programs.Phase{Start: monotonic()}
	before := threadCPU()
	err := useCPU(duration, func() error {
		phase.Batches++
		breakStep()
		return h.trigger()
	})
	phase.CPU = threadCPU() - before
	phase.End = monotonic()
	return phase, err
}

// breakStep spends a random moment. On a clock that counts instructions, a loop
// would otherwise fall into step with the sampling and show only some of its code.
func breakStep() {
	for range rand.N(1024) {
		spinResult++
	}
}

func monotonic() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // cannot fail for this clock
	return time.Duration(ts.Nano())
}
