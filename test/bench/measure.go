//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A slow command is timed in the run that saves its output. For the others, writing that
// would be much of their cost, so they run again into /dev/null.
const slowCommand = 20 * time.Second

type cost struct {
	Wall, CPU time.Duration
	PeakBytes int64
}

type result struct {
	cost
	Answer answer
}

// A child's peak memory starts from its parent's, so commands are started by a small,
// fresh copy of this program.
const launcherMode = "launch"

// launch runs a command and writes its cost to descriptor 3.
func launch(args []string) {
	syscall.CloseOnExec(3)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
	state := cmd.ProcessState
	spent := cost{time.Since(start), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss << 10}
	if err := json.NewEncoder(os.NewFile(3, "cost")).Encode(spent); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) runOnce(t tool, args []string, output string) (spent cost, err error) {
	self, err := os.Executable()
	if err != nil {
		return spent, err
	}
	out, err := os.Create(output)
	if err != nil {
		return spent, err
	}
	defer out.Close()
	costs, costsIn, err := os.Pipe()
	if err != nil {
		return spent, err
	}
	defer costs.Close()
	defer costsIn.Close()
	var stderr bytes.Buffer
	cmd := b.command(self, append([]string{launcherMode, t.path}, args...)...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = out, &stderr, []*os.File{costsIn}
	if err := cmd.Run(); err != nil {
		return spent, fmt.Errorf("%s: %w\n%s", t.name, err, &stderr)
	}
	err = json.NewDecoder(costs).Decode(&spent)
	return spent, err
}

func (b *bench) measure(t tool, args []string, read answerReader) (r result, err error) {
	output := b.path(fmt.Sprintf("output-%d.txt", os.Getpid()))
	defer os.Remove(output)
	if r.cost, err = b.runOnce(t, args, output); err != nil {
		return r, err
	}
	if r.Answer, err = readAnswer(output, read); err != nil {
		return r, fmt.Errorf("%s: %w", t.name, err)
	}
	if err := os.Remove(output); err != nil { // before the kernel spends time writing it back
		return r, err
	}
	for i := 0; i < b.runs && r.Wall < slowCommand; i++ {
		again, err := b.runOnce(t, args, os.DevNull)
		if err != nil {
			return r, err
		}
		if again.Wall < r.Wall {
			r.cost = again
		}
	}
	return r, nil
}

// measurePeer also saves the result under a name, for -reuse.
func (b *bench) measurePeer(t tool, name string, args []string, read answerReader) (r result, err error) {
	path := b.path(name + "." + t.name + ".json")
	if saved, err := os.ReadFile(path); err == nil && b.reuse {
		err = json.Unmarshal(saved, &r)
		return r, err
	}
	if r, err = b.measure(t, args, read); err != nil {
		return r, err
	}
	saved, err := json.Marshal(r)
	if err != nil {
		return r, err
	}
	return r, os.WriteFile(path, saved, 0o644)
}
