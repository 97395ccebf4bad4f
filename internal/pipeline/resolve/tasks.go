package resolve

import (
	"maps"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// tasks tracks threads and their processes.
type tasks struct {
	threads   map[int32]*Thread
	processes map[int32]*process
	recent    [64]*Thread // a cache in front of threads, by the low bits of the tid
	serial    uint32
}

// process is an address space.
type process struct {
	pid      int32
	mappings addressSpace
	// beforeExec holds the mappings that exec replaced, until the new program
	// runs: up to then, user frames are those of the call to exec.
	beforeExec addressSpace
	generated  *Object // code that no file backs
	program    *Object // the executable, which stays mapped for life
	dumps      []*followedDump
	started    uint64 // a time soon after it began, or 0 if it ran before the recording
	execed     bool
}

func (t *tasks) init() {
	t.threads, t.processes = map[int32]*Thread{}, map[int32]*process{}
}

// Thread returns the thread with these ids under its current name.
func (s *Session) Thread(pid, tid int32) *Thread { return s.tasks.thread(pid, tid) }

func (t *tasks) recentSlot(tid int32) **Thread { return &t.recent[uint32(tid)%uint32(len(t.recent))] }

func (t *tasks) thread(pid, tid int32) *Thread {
	slot := t.recentSlot(tid)
	if th := *slot; th != nil && th.TID == tid && th.PID == pid {
		return th
	}
	th := t.threads[tid]
	switch {
	case th != nil && (th.PID == pid || pid == -1):
	case th != nil && (th.PID == -1 || tid == -1):
		th = t.put(Thread{PID: pid, TID: tid, Comm: th.Comm, named: th.named, process: t.process(pid)})
	case tid == 0:
		th = t.put(Thread{PID: pid, Comm: "swapper", named: true, process: t.process(pid)})
	default:
		th = t.put(unnamed(pid, tid, t.process(pid)))
	}
	*slot = th
	return th
}

func unnamed(pid, tid int32, p *process) Thread {
	return Thread{PID: pid, TID: tid, Comm: ":" + strconv.Itoa(int(tid)), process: p}
}

func (t *tasks) put(th Thread) *Thread {
	t.serial++
	if th.Serial = t.serial; th.latest == nil {
		th.latest = new(string)
	}
	*th.latest = th.Comm
	t.threads[th.TID] = &th
	*t.recentSlot(th.TID) = &th
	return &th
}

func (t *tasks) process(pid int32) *process {
	p := t.processes[pid]
	if p == nil {
		p = &process{pid: pid}
		t.processes[pid] = p
	}
	return p
}

func (t *tasks) rename(c perffile.Comm) {
	th := *t.thread(c.PID, c.TID)
	if p := th.process; c.Exec {
		*p = process{pid: p.pid, beforeExec: p.mappings, started: p.started, execed: true}
		th.exited = 0 // a thread that runs exec takes over the id of the leader, which exits
	}
	th.Comm, th.named = c.Name, true
	t.put(th)
}

func (s *Session) fork(f perffile.Task) {
	t := &s.tasks
	parent := t.thread(f.ParentPID, f.ParentTID)
	// The fork of a task that was already running says nothing of its memory.
	if f.PID == f.TID && f.PID != f.ParentPID && !f.Synthesized {
		s.forkProcess(f.PID, parent.process)
	}
	th := unnamed(f.PID, f.TID, t.process(f.PID))
	if parent.named {
		th.Comm, th.named = parent.Comm, true
	}
	t.put(th)
}

func (s *Session) forkProcess(pid int32, parent *process) {
	_ = s.placeDumpedCode(parent, s.now) // it fails only in delivering samples, and none waits
	child := &process{pid: pid, mappings: parent.mappings.share(), program: parent.program, started: s.now}
	s.tasks.processes[pid] = child
	s.inheritGenerated(child, parent)
}

func (t *tasks) exit(e perffile.Task, now uint64) {
	if th := t.threads[e.TID]; th != nil {
		th.exited = now
	}
}

// forget drops the threads that exited before a time, and processes left with none.
func (t *tasks) forget(before uint64) {
	inUse := make(map[*process]bool, len(t.processes))
	maps.DeleteFunc(t.threads, func(_ int32, th *Thread) bool {
		if th.exited != 0 && th.exited < before {
			return true
		}
		inUse[th.process] = true
		return false
	})
	maps.DeleteFunc(t.processes, func(_ int32, p *process) bool { return !inUse[p] })
	clear(t.recent[:])
}

// inExec reports whether the process has called exec, and its new program has not run yet.
func (p *process) inExec() bool { return !p.beforeExec.isEmpty() }

// mayLag reports whether catchUp can have work. It is small enough to be inlined.
func (p *process) mayLag() bool { return p.inExec() || len(p.dumps) > 0 }

// systemCalls are the prefixes of the kernel's entries to its system calls.
var systemCalls = []string{"__x64_sys_", "__arm64_sys_", "__ia32_sys_", "__se_sys_", "__do_sys_"}

// showsNewProgram reports whether a sample proves that exec is over. It is in user code, in a
// trap out of that, such as the page faults that a program starts with, or in another system call.
func (s *Session) showsNewProgram(sample *Sample) bool {
	if mode := sample.Mode(); mode != perffile.ModeKernel {
		return mode == perffile.ModeUser
	}
	chain := kernelPart(sample.Callchain)
	for i := len(chain) - 1; i > 0 && chain[i] < perffile.ContextMin; i-- {
		l := s.kernelLocation(chain[i], sample.Time, returnAddress)
		if l.trap {
			return i == len(chain)-1
		}
		if l.Function != nil && hasAnyPrefix(l.Function.Name, systemCalls) {
			return !strings.Contains(l.Function.Name, "_sys_execve")
		}
	}
	return false
}

// catchUp brings the process of a sample to the sample's time, before its addresses are resolved.
func (s *Session) catchUp(sample *Sample) error {
	p := sample.Thread.process
	if p.inExec() && s.showsNewProgram(sample) {
		if err := s.flushUnwinds(); err != nil {
			return err
		}
		p.beforeExec = addressSpace{}
	}
	return s.placeDumpedCode(p, sample.Time)
}
