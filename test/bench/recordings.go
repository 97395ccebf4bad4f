//go:build linux

package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

//go:embed load.c
var loadSource []byte

// With the frames in BPF and the kernel, three in ten samples then have a new stack.
const samplesPerPath = 5

// recipe says how to make a recording.
type recipe struct {
	name      string
	mode      string // of load.c
	samples   int    // 0 for -samples
	period    time.Duration
	callGraph string
	byBpfprof bool // else the oldest perf records, so that every tool can read the file
}

var (
	stacks    = recipe{name: "stacks", mode: "threads", period: 40 * time.Microsecond, callGraph: "fp"}
	processes = recipe{name: "processes", mode: "processes", period: 40 * time.Microsecond, callGraph: "fp"}
	dwarf     = recipe{name: "dwarf", mode: "threads", samples: 5000, period: time.Millisecond, callGraph: "dwarf"}
	small     = recipe{name: "small", mode: "threads", samples: 100, period: time.Millisecond, callGraph: "fp"}
	smallOwn  = recipe{name: "small-own", mode: "threads", samples: 100, period: time.Millisecond, callGraph: "fp", byBpfprof: true}
)

// ensure calls create, with a temporary path, unless the file is there from an earlier run.
func (b *bench) ensure(name string, create func(path string) error) (string, error) {
	path := b.path(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	log.Printf("making %s", path)
	defer os.Remove(path + ".part")
	if err := create(path + ".part"); err != nil {
		return "", err
	}
	return path, os.Rename(path+".part", path)
}

func (b *bench) recording(r recipe) (string, error) {
	if r.samples == 0 {
		r.samples = b.samples
	}
	return b.ensure(fmt.Sprintf("%s-%d.data", r.name, r.samples), func(path string) error {
		load, err := b.ensure("load", b.compileLoad)
		if err != nil {
			return err
		}
		spec, err := programs.Known.Spec()
		if err != nil {
			return err
		}
		loaded, err := ebpf.NewCollection(spec)
		if err != nil {
			return fmt.Errorf("load the BPF program, which takes root: %w", err)
		}
		defer loaded.Close()
		fd, err := unix.FcntlInt(uintptr(loaded.Programs["known"].FD()), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return err
		}
		program := os.NewFile(uintptr(fd), "known")
		defer program.Close()

		recorder := b.recorder
		if r.byBpfprof {
			recorder = b.self
		}
		cmd := b.command(recorder.path, "record", "-N", "-o", path, "-m", "4096", "-e", "cpu-clock",
			"-c", strconv.FormatInt(r.period.Nanoseconds(), 10), "--call-graph", r.callGraph, "--",
			load, r.mode, strconv.FormatInt(r.period.Microseconds()*int64(r.samples), 10), strconv.Itoa(r.samples/samplesPerPath))
		cmd.ExtraFiles = []*os.File{program}
		return quietly(cmd)
	})
}

// compileLoad gives each function four callees. The program has no debug information,
// which would make perf far slower: it would ask addr2line about every frame.
func (b *bench) compileLoad(path string) error {
	var declarations, definitions strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	for i := range b.functions {
		fmt.Fprintf(&declarations, "u64 fn_%d(u64, int, int);\n", i)
		// The first callee makes every function reachable.
		fmt.Fprintf(&definitions, "FUNCTION(fn_%d, fn_%d, fn_%d, fn_%d, fn_%d)\n",
			i, (i+1)%b.functions, random.IntN(b.functions), random.IntN(b.functions), random.IntN(b.functions))
	}
	return errors.Join(
		os.WriteFile(b.path("load.c"), loadSource, 0o644),
		os.WriteFile(b.path("functions.h"), []byte(declarations.String()+definitions.String()), 0o644),
		quietly(b.command("gcc", "-O1", "-fno-omit-frame-pointer", "-pthread", "-Wl,--build-id", "-o", path, "load.c")))
}
