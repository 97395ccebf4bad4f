//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/osthread"
)

// A launcher holds a command back until its events are open. Go cannot pause a
// child between fork and exec, so the events are opened, disabled, on a spare
// thread of ours. The command is forked from that thread, inherits them, and
// enables its copies when it execs. Events that are not inherited need the child
// itself, which is then held at its first instruction by ptrace.
type launcher struct {
	command *exec.Cmd
	tid     int  // the thread on which to open events
	traced  bool // tid is the command, already past its exec

	work chan func() // run on the spare thread
}

func newLauncher(command *exec.Cmd, traced bool) (*launcher, error) {
	if command.Err != nil {
		return nil, commandError(command, command.Err)
	}
	// Go tries the kernel's process descriptors once, with a fork. This keeps that out of the samples.
	if self, err := os.FindProcess(os.Getpid()); err == nil {
		_ = self.Release() // it never fails
	}
	l := &launcher{command: command, traced: traced, work: make(chan func())}
	osthread.Go(func() {
		for job := range l.work {
			job()
		}
	})
	if err := l.do(l.prepare); err != nil {
		l.abandon()
		return nil, err
	}
	return l, nil
}

func (l *launcher) do(job func() error) error {
	result := make(chan error)
	l.work <- func() { result <- job() }
	return <-result
}

func (l *launcher) prepare() error {
	if l.tid = unix.Gettid(); !l.traced {
		return nil
	}
	var attr syscall.SysProcAttr
	if l.command.SysProcAttr != nil {
		attr = *l.command.SysProcAttr
	}
	attr.Ptrace = true
	l.command.SysProcAttr = &attr
	if err := l.command.Start(); err != nil {
		return commandError(l.command, err)
	}
	l.tid = l.command.Process.Pid
	for {
		if _, err := unix.Wait4(l.tid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// release lets the command run.
func (l *launcher) release() error {
	err := l.do(func() error {
		if l.traced {
			return unix.PtraceDetach(l.tid)
		}
		return l.command.Start()
	})
	if err != nil {
		return commandError(l.command, err)
	}
	return nil
}

// wait waits for the command, and only then ends the thread that forked it: the
// command may have asked for a signal at the death of that parent.
func (l *launcher) wait() {
	if l.command.Process != nil {
		_ = l.command.Wait() // the caller reads the outcome from ProcessState
	}
	close(l.work)
}

// abandon ends the command, released or not, of a recording that failed to start.
func (l *launcher) abandon() {
	if process := l.command.Process; process != nil {
		_ = process.Kill() // it may have ended
	}
	l.wait()
}

func commandError(command *exec.Cmd, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	} else if execErr, ok := errors.AsType[*exec.Error](err); ok {
		err = execErr.Err
	}
	return fmt.Errorf("cannot run %s: %w", command.Args[0], err)
}

// EndCommand terminates a command that has outlived its recording, as perf does,
// and returns its status as a shell would. Another signal kills it.
func EndCommand(command *exec.Cmd, done <-chan struct{}, signals <-chan os.Signal, interrupted bool) int {
	if command == nil {
		return 0
	}
	for next := syscall.SIGTERM; ; next = syscall.SIGKILL {
		outlived := command.Process.Signal(next) == nil
		select {
		case <-signals:
			interrupted = true
		case <-done:
			status, _ := command.ProcessState.Sys().(syscall.WaitStatus)
			switch {
			case !status.Signaled():
				return status.ExitStatus()
			case outlived && !interrupted:
				return 0 // the recording was complete, and had no more use for it
			}
			return 128 + int(status.Signal())
		}
	}
}
