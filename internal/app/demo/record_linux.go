package demo

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

//go:embed flows.bpf.o
var object []byte

const (
	runTime   = time.Second
	frequency = 1999
	// Each test run repeats this often: enough to drown its own set-up, and few
	// enough to stop on time under emulation.
	runsPerCall = 20000
)

// Record loads the example program, runs it on a made-up packet without
// attaching it to anything, and records this thread's time in the kernel to
// path. The program is unloaded when it returns.
func Record(path string) error {
	programs, err := load()
	if err != nil {
		return err
	}
	defer programs.Close()
	program := programs.Programs[ProgramName]
	if err := checkVisible(program); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	rec, err := recorder.Start(recorder.Options{
		Target: recorder.Target{TIDs: []int{unix.Gettid()}},
		Sampling: perfevent.Settings{
			Frequency: frequency, CallGraph: perfevent.CallGraph{Unwinder: perfevent.FramePointers},
			Levels: perfevent.Kernel, NoInherit: true,
		},
		File: path, Compression: 9, Cmdline: []string{"bpfprof", "demo"},
	})
	if err != nil {
		return err
	}
	err = run(program)
	programs.Close()
	rec.Stop()
	if err = errors.Join(err, rec.Wait()); err == nil && rec.Stats().Samples == 0 {
		return errors.New("the kernel delivered no samples")
	}
	return err
}

func load() (*ebpf.Collection, error) {
	spec, err := ebpf.LoadCollectionSpecFromReader(bytes.NewReader(object))
	if err != nil {
		return nil, err
	}
	// Only kernels before 5.11 need this, and there loading fails with the reason. Importing
	// cilium's package rlimit would create a BPF map at the start of every command.
	_ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY})
	programs, err := ebpf.NewCollection(spec)
	if errors.Is(err, fs.ErrPermission) {
		return nil, ErrNoPrivilege
	} else if err != nil {
		return nil, fmt.Errorf("load the example program: %w", err)
	}
	return programs, nil
}

// checkVisible fails if a recording would lack the program's code.
func checkVisible(program *ebpf.Program) error {
	p, _, err := new(bpfprog.Fetcher).Fetch(program.FD())
	switch {
	case err != nil:
		return err
	case p.BTF() == nil:
		return ErrNoPrivilege
	case p.Hidden:
		return errors.New("the kernel hides BPF code; 'sysctl kernel.kptr_restrict=1' shows it to root")
	case p.JITSize == 0:
		return errors.New("the kernel interprets BPF code; 'sysctl net.core.bpf_jit_enable=1' compiles it")
	}
	return nil
}

func run(program *ebpf.Program) error {
	const ethernetHeader = 14
	packet := make([]byte, 512)
	for i := ethernetHeader; i < len(packet); i++ {
		packet[i] = byte(i)
	}
	for start := time.Now(); time.Since(start) < runTime; {
		// Unlike Run, Benchmark lets signals cut a call short.
		if _, _, err := program.Benchmark(packet, runsPerCall, nil); err != nil {
			return fmt.Errorf("run the example program: %w", err)
		}
	}
	return nil
}
