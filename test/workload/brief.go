//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

// briefLoader loads copies of one program, each with a name, a tag and BTF of its own.
type briefLoader struct {
	spec       *ebpf.ProgramSpec
	multiplier *int64
	loads      int
}

func newBriefLoader() (*briefLoader, error) {
	object, err := programs.Brief.Spec()
	if err != nil {
		return nil, err
	}
	spec := object.Programs["brief"]
	for i := range spec.Instructions {
		if spec.Instructions[i].Constant == 0x5eed0001 {
			return &briefLoader{spec: spec, multiplier: &spec.Instructions[i].Constant}, nil
		}
	}
	return nil, errors.New("brief has no multiplier to patch")
}

func (l *briefLoader) next() (*ebpf.Program, error) {
	l.spec.Name = fmt.Sprintf("brief_%d", l.loads)
	btf.FuncMetadata(&l.spec.Instructions[0]).Name = l.spec.Name
	*l.multiplier += 2
	l.loads++
	return ebpf.NewProgram(l.spec)
}

// live loads the next program, keeps it busy for o.life of CPU time and unloads it.
func (l *briefLoader) live(o options) error {
	p, err := l.next()
	if err != nil {
		return err
	}
	if l.loads == 1 {
		fmt.Println(programs.Ready)
	}
	// A longer life has more runs in each system call, whose own cost, above all in an
	// emulator, would otherwise leave the program hardly a sample.
	runs := min(max(int(o.life/(2*time.Microsecond)), 100), 20_000)
	info, err := describe(l.spec.Name, p)
	if err == nil {
		err = useCPU(max(o.life, time.Nanosecond), func() error { return testRun(p, runs) })
	}
	if err := errors.Join(err, p.Close()); err != nil {
		return err
	}
	time.Sleep(o.pause)
	return json.NewEncoder(os.Stdout).Encode(info)
}

func runBrief(o options) error {
	l, err := newBriefLoader()
	if err != nil {
		return err
	}
	for range o.count {
		if err := l.live(o); err != nil {
			return err
		}
	}
	return nil
}

func runHold(o options) error {
	l, err := newBriefLoader()
	if err != nil {
		return err
	}
	held := make([]*ebpf.Program, o.count)
	for i := range held {
		if held[i], err = l.next(); err != nil {
			return err
		}
		if err := announce(l.spec.Name, held[i]); err != nil {
			return err
		}
	}
	fmt.Println(programs.Ready)
	time.Sleep(orForever(o.duration))
	runtime.KeepAlive(held)
	return nil
}

// runChurn starts a short process after every few programs.
func runChurn(o options) error {
	const programsPerProcess = 4
	l, err := newBriefLoader()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < orForever(o.duration); {
		for range programsPerProcess {
			if err := l.live(o); err != nil {
				return err
			}
		}
		if err := exec.Command(self, "spin", "-for", "2ms").Run(); err != nil {
			return err
		}
	}
	return nil
}
