//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A coverage is a Target in the kernel's terms.
type coverage struct {
	sampled     []perfevent.Scope
	tracked     []perfevent.Scope // whose mappings are followed
	cpus        []int             // on which samples are taken; nil for all
	cpuWide     bool
	lenient     bool  // threads that may not be sampled are passed over
	someThreads bool  // the target names single threads
	threads     []int // in order; nil when cpuWide
	processes   []int // that run already; when cpuWide, all do
	cgroups     []*os.File
}

func (c *coverage) setThreads(tids ...int) {
	c.threads, c.sampled = tids, nil
	for _, tid := range tids {
		c.sampled = append(c.sampled, perfevent.Thread(tid))
	}
	c.tracked = c.sampled
}

func (c *coverage) close() {
	for _, directory := range c.cgroups {
		directory.Close()
	}
}

// resolve fills c, except for a command that is yet to start.
func (c *coverage) resolve(t *Target) error {
	c.cpus, c.cpuWide, c.lenient = t.CPUs, t.isCPUWide(), t.User != ""
	c.someThreads = len(t.TIDs) > 0
	if err := checkCPUs(t.CPUs); err != nil {
		return err
	}
	if !c.cpuWide {
		_, err := c.findThreads(t)
		return err
	}
	// A process can map its code on another CPU, or before it joins a cgroup.
	c.tracked = []perfevent.Scope{perfevent.Everyone}
	for _, name := range t.Cgroups {
		directory, err := openCgroup(name)
		if err != nil {
			return err
		}
		c.cgroups = append(c.cgroups, directory)
		c.sampled = append(c.sampled, perfevent.Cgroup(int(directory.Fd())))
	}
	if c.sampled == nil {
		c.sampled = c.tracked
	}
	return nil
}

func checkCPUs(wanted []int) error {
	if len(wanted) == 0 {
		return nil
	}
	present, presentErr := perfevent.PresentCPUs()
	online, onlineErr := perfevent.OnlineCPUs()
	if err := errors.Join(presentErr, onlineErr); err != nil {
		return err
	}
	for _, cpu := range wanted {
		if !slices.Contains(present, cpu) {
			return fmt.Errorf("there is no CPU %d: this machine has %d", cpu, len(present))
		}
	}
	if !slices.ContainsFunc(wanted, func(cpu int) bool { return slices.Contains(online, cpu) }) {
		return fmt.Errorf("CPU %d is offline", wanted[0])
	}
	return nil
}

// findThreads lists the target's threads afresh, and reports whether any is new to c.
func (c *coverage) findThreads(t *Target) (grown bool, err error) {
	var tids, processes []int
	for i, id := range slices.Concat(t.PIDs, t.TIDs) {
		pid, ok := statusField(id, "Tgid")
		switch {
		case !ok:
			return false, fmt.Errorf("there is no process or thread %d", id)
		case i < len(t.PIDs):
			tids = append(tids, threadsOf(pid)...)
		default:
			tids = append(tids, id)
		}
		processes = append(processes, pid)
	}
	if t.User != "" {
		pids, err := processesOfUser(t.User)
		if err != nil {
			return false, err
		}
		for _, pid := range pids {
			tids = append(tids, threadsOf(pid)...)
		}
		processes = append(processes, pids...)
	}
	slices.Sort(tids)
	slices.Sort(processes)
	grown = slices.ContainsFunc(tids, func(tid int) bool {
		_, known := slices.BinarySearch(c.threads, tid)
		return !known
	})
	c.setThreads(slices.Compact(tids)...)
	c.processes = slices.Compact(processes)
	return grown, nil
}

func processesOfUser(name string) ([]int, error) {
	uid, err := strconv.Atoi(name)
	if err != nil {
		account, err := user.Lookup(name)
		if err != nil {
			return nil, fmt.Errorf("there is no user %q in /etc/passwd; give the numeric id", name)
		}
		uid, _ = strconv.Atoi(account.Uid) // always a number on Linux
	}
	pids := slices.DeleteFunc(allProcesses(), func(pid int) bool {
		owner, ok := statusField(pid, "Uid")
		return !ok || owner != uid || pid == os.Getpid()
	})
	if len(pids) == 0 {
		return nil, fmt.Errorf("the user %s has no processes", name)
	}
	return pids, nil
}
