//go:build linux

package recorder

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// CountOptions say what to count, and for whom.
type CountOptions struct {
	// Target is as for a recording, except that each group names its own cgroup, and that threads count on every CPU.
	Target Target
	Groups []CountedGroup
	// Settings gives the privilege levels, and whether new threads and children count.
	Settings perfevent.Settings
	// Delayed says that Switch will be called only after Start.
	Delayed bool
}

// A CountedGroup is events that count together.
type CountedGroup struct {
	perfevent.Group
	Cgroup string // "" for the whole target
}

// A Counting is a set of open counters, and the command that they wait for.
type Counting struct {
	// Groups follow the order of the options.
	Groups []perfevent.CounterGroup

	options  CountOptions
	coverage coverage
	launcher *launcher // nil without a command
	done     chan struct{}
	closed   chan struct{}
	started  bool
}

// OpenCounters opens the counters, switched off, and holds the command back until Start.
func OpenCounters(options CountOptions) (*Counting, error) {
	c := &Counting{options: options, done: make(chan struct{}), closed: make(chan struct{})}
	if err := c.open(); err != nil {
		c.Close()
		return nil, explainOpening(err, diagnose.Read(os.DirFS("/")), c.coverage.cpuWide || c.hasShared(), c.descriptorsNeeded())
	}
	return c, nil
}

func (c *Counting) open() (err error) {
	target := &c.options.Target
	if err := c.coverage.resolve(target); err != nil {
		return err
	}
	settings := c.options.Settings
	settings.NoInherit = settings.NoInherit || c.coverage.cpuWide
	machine := perfevent.ThisMachine()
	for _, group := range c.options.Groups {
		counters, err := machine.NewCounters(group.Group, settings)
		if err != nil {
			return err
		}
		c.Groups = append(c.Groups, counters)
	}
	if target.Command != nil {
		// Package os tries out pidfds with a fork of its own, once. That must not pass for the command's time.
		if self, err := os.FindProcess(os.Getpid()); err == nil {
			_ = self.Release()
		}
		c.launcher, err = newLauncher(target.Command, target.isCommand() && settings.NoInherit)
		if err != nil {
			return err
		}
	}
	if target.isCommand() {
		c.coverage.setThreads(c.launcher.tid)
	}
	return c.openUntilSettled()
}

// openUntilSettled starts over if the target starts a thread meanwhile, which may or may not have inherited the counters.
func (c *Counting) openUntilSettled() error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		err := c.openGroups()
		again := errors.Is(err, unix.EMFILE) && allowDescriptors(c.descriptorsNeeded())
		if err == nil && c.options.Target.hasThreads() && attempt < attempts {
			again, _ = c.coverage.findThreads(&c.options.Target) // a target that has ended has no new threads
		}
		if !again {
			return err
		}
		c.closeGroups()
	}
}

func (c *Counting) openGroups() error {
	for i, group := range c.Groups {
		cpus, err := c.cpusOf(group)
		if err != nil {
			return err
		}
		scopes, err := c.scopesOf(group, c.options.Groups[i].Cgroup)
		if err != nil {
			return err
		}
		for _, scope := range scopes {
			for _, cpu := range cpus {
				if err := group.Open(scope, cpu, c.startsAtExec(group)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *Counting) cpusOf(group perfevent.CounterGroup) ([]int, error) {
	if !c.coverage.cpuWide && !isShared(group) {
		return []int{perfevent.AnyCPU}, nil
	}
	online, err := perfevent.OnlineCPUs()
	return slices.DeleteFunc(online, func(cpu int) bool {
		return c.coverage.cpus != nil && !slices.Contains(c.coverage.cpus, cpu)
	}), err
}

func (c *Counting) scopesOf(group perfevent.CounterGroup, cgroup string) ([]perfevent.Scope, error) {
	if isShared(group) {
		return []perfevent.Scope{perfevent.Everyone}, nil
	}
	if cgroup == "" {
		return c.coverage.sampled, nil
	}
	directory, err := openCgroup(cgroup)
	if err != nil {
		return nil, err
	}
	c.coverage.cgroups = append(c.coverage.cgroups, directory)
	return []perfevent.Scope{perfevent.Cgroup(int(directory.Fd()))}, nil
}

func isShared(group perfevent.CounterGroup) bool {
	return slices.ContainsFunc(group, func(c *perfevent.Counter) bool { return c.Shared })
}

func (c *Counting) hasShared() bool { return slices.ContainsFunc(c.Groups, isShared) }

func (c *Counting) startsAtExec(group perfevent.CounterGroup) bool {
	return c.options.Target.isCommand() && !c.launcher.traced && !c.options.Delayed && !isShared(group)
}

func (c *Counting) descriptorsNeeded() uint64 {
	const others = 1024
	needed := others
	for _, group := range c.Groups {
		cpus, _ := c.cpusOf(group) // opening reports the error
		needed += 1 + len(group)*len(cpus)*max(1, len(c.coverage.sampled))
	}
	return uint64(needed)
}

// Start lets the command run, and begins to wait for the target's end.
func (c *Counting) Start() error {
	if c.launcher != nil {
		if err := c.launcher.release(); err != nil {
			return err
		}
	}
	c.started = true
	go c.awaitTarget()
	return nil
}

// Switch starts or stops the counters. Those of a command start by themselves when it execs, unless they are delayed.
func (c *Counting) Switch(on bool) error {
	for _, group := range c.Groups {
		if on && c.startsAtExec(group) {
			continue
		}
		if err := group.Switch(on); err != nil {
			return err
		}
	}
	return nil
}

// Done is closed when the command has ended and its ProcessState is set or, without
// a command, when all target processes and threads have ended.
func (c *Counting) Done() <-chan struct{} { return c.done }

func (c *Counting) awaitTarget() {
	if c.launcher != nil {
		c.launcher.wait()
		close(c.done)
		return
	}
	if c.coverage.cpuWide {
		return
	}
	// A counter has no ring, and without one poll tells nothing of its thread.
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	target := &c.options.Target
	for slices.ContainsFunc(target.PIDs, processLives) || slices.ContainsFunc(target.TIDs, threadLives) {
		select {
		case <-ticker.C:
		case <-c.closed:
			return
		}
	}
	close(c.done)
}

func threadLives(tid int) bool {
	state := firstWord(labelled(readText(procPath(tid, "status")), "State"))
	return state != "" && state != "Z" && state != "X"
}

// processLives allows for a main thread that has ended before the others.
func processLives(pid int) bool {
	return threadLives(pid) || slices.ContainsFunc(threadsOf(pid), threadLives)
}

// Close closes the counters. A command that was started keeps running.
func (c *Counting) Close() {
	if c.launcher != nil && !c.started {
		c.launcher.abandon()
	}
	close(c.closed)
	c.closeGroups()
	c.coverage.close()
}

func (c *Counting) closeGroups() {
	for _, group := range c.Groups {
		group.Close()
	}
}
