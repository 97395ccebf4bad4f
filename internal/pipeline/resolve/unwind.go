package resolve

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/unwind"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

const (
	// unwindBatch samples are held, with up to 64 KB of stack each.
	unwindBatch = 256
	// unwindsPerCore is the least work that pays for waking another core.
	unwindsPerCore = 16
	// maxUnwoundFrames is what the largest copy of a stack can hold.
	maxUnwoundFrames = 1 << 13
	registers64Bit   = 2 // a value of UserRegsABI
)

// unwinder holds the samples whose user stacks are still to be unwound. They
// are unwound on all cores while the Session waits, so its tables stand still.
type unwinder struct {
	jobs    []unwindJob // those past len keep their memory
	workers []*unwindWorker
	notify  func(sample *Sample, frames []uint64) // or nil
}

// OnUnwound has f called for each sample that has a copy of its stack, with the
// user frames that it ends up with, before any filter.
func (s *Session) OnUnwound(f func(sample *Sample, frames []uint64)) { s.unwinder.notify = f }

type unwindJob struct {
	sample Sample
	frames []uint64
	end    unwind.End
	unseen []fileAddress // the frames that have no Location yet
}

type fileAddress struct {
	file   *usym.Object
	offset uint64
}

// unwindWorker is one core's unwinder, and the unwind.Space of the process at hand.
type unwindWorker struct {
	*unwind.Unwinder
	arch    *unwind.Arch
	process *process
}

// Locate implements unwind.Space.
func (w *unwindWorker) Locate(addr uint64) (table *unwind.Table, offset uint64, mapped bool) {
	m := w.process.find(addr)
	if m == nil {
		return nil, 0, false
	}
	file, isFile := m.object.source.(*fileSource)
	if !isFile || !file.isCode {
		return nil, 0, !isFile && m.object.Kind == KindUser
	}
	return file.frameTable(), addr - m.bias, true
}

// InPythonTrampoline implements unwind.Space.
func (w *unwindWorker) InPythonTrampoline(addr uint64) bool {
	m := w.process.find(addr)
	if m == nil {
		return false
	}
	const prefix = "py::"
	switch source := m.object.source.(type) {
	case *perfMapSource:
		return strings.HasPrefix(source.nameForUnwinding(addr), prefix)
	case *dumpSource:
		return strings.HasPrefix(source.piece.Name, prefix)
	}
	return false
}

// unwindWorkers returns n workers, or none for a machine whose stacks cannot be unwound.
func (s *Session) unwindWorkers(n int) []*unwindWorker {
	u, arch := &s.unwinder, unwind.ArchNamed(s.header.Arch)
	if arch == nil {
		return nil
	}
	for len(u.workers) < n {
		u.workers = append(u.workers, &unwindWorker{Unwinder: unwind.New(arch), arch: arch})
	}
	return u.workers[:n]
}

// queueUnwind takes a sample that has a copy of its user stack, with the
// frames of its call chain already in Stack.
func (s *Session) queueUnwind(sample *Sample) error {
	u := &s.unwinder
	u.jobs = slices.Grow(u.jobs, 1)[:len(u.jobs)+1]
	u.jobs[len(u.jobs)-1].sample.copyFrom(sample)
	s.sorter.Pin()
	if len(u.jobs) < unwindBatch {
		return nil
	}
	return s.flushUnwinds()
}

// copyFrom is clone into memory that is used again, except that UserStack stays in its record.
func (sample *Sample) copyFrom(from *Sample) {
	old := *sample
	*sample = *from
	sample.Stack = append(slices.Grow(old.Stack[:0], 1), from.Stack...)
	sample.Callchain = append(old.Callchain[:0], from.Callchain...)
	sample.Counters = append(old.Counters[:0], from.Counters...)
	sample.Raw = append(old.Raw[:0], from.Raw...)
	sample.Branches = append(old.Branches[:0], from.Branches...)
	sample.UserRegs = append(old.UserRegs[:0], from.UserRegs...)
	sample.FrameChain = append(old.FrameChain[:0], from.FrameChain...)
}

// flushUnwinds delivers the queued samples. It is called before any table changes.
func (s *Session) flushUnwinds() error {
	if len(s.unwinder.jobs) == 0 {
		return nil
	}
	jobs := s.unwinder.jobs
	s.unwinder.jobs = jobs[:0]
	defer s.sorter.Unpin()
	s.unwindAll(jobs)
	s.loadTables(jobs)
	for i := range jobs {
		job, sample := &jobs[i], &jobs[i].sample
		if s.unwinder.notify != nil {
			s.unwinder.notify(sample, job.frames)
		}
		for _, ip := range job.frames {
			sample.Stack = append(sample.Stack, Frame{IP: ip, Location: s.locate(sample, perffile.ModeUser, ip, exact)})
		}
		if s.user.stacks.add(job, len(s.unwinder.workers) > 0); len(sample.Stack) == 0 {
			sample.Stack = sample.Frames()
		}
		if err := s.deliver(sample); err != nil {
			return err
		}
		sample.UserStack = nil // it would keep a buffer of the reader alive
	}
	return nil
}

func (s *Session) unwindAll(jobs []unwindJob) {
	limit := cmp.Or(s.opts.MaxStack, maxUnwoundFrames)
	var taken atomic.Int64
	work := func(w *unwindWorker) {
		for i := taken.Add(1); i <= int64(len(jobs)); i = taken.Add(1) {
			w.run(&jobs[i-1], limit)
		}
	}
	var wg sync.WaitGroup
	for i, w := range slices.Backward(s.unwindWorkers(min(runtime.GOMAXPROCS(0), 1+len(jobs)/unwindsPerCore))) {
		if i > 0 {
			wg.Go(func() { work(w) })
		} else {
			work(w)
		}
	}
	wg.Wait()
}

func (w *unwindWorker) run(job *unwindJob, limit int) {
	sample := &job.sample
	job.frames, job.end = job.frames[:0], unwind.Complete
	if sample.UserRegsABI != registers64Bit || sample.hasUserFrames() {
		return
	}
	w.process = sample.Thread.process
	regs := w.arch.Registers(sample.Event.Attr.UserRegs, sample.UserRegs)
	job.frames, job.end = w.Unwind(job.frames, w, &regs, unwind.Stack{Copy: sample.UserStack, Chain: sample.FrameChain}, limit)
	for _, ip := range job.frames {
		if m := w.process.find(ip); m != nil && m.object.locations[exact].get(ip-m.bias) == nil && m.object.Binary() != nil {
			job.unseen = append(job.unseen, fileAddress{m.object.Binary(), ip - m.bias})
		}
	}
	w.process = nil
}

// loadTables looks up the new frames ahead of naming them, each file on a core
// of its own: reading symbols and DWARF takes far longer than unwinding.
func (s *Session) loadTables(jobs []unwindJob) {
	byFile := map[*usym.Object][]uint64{}
	for i := range jobs {
		for _, at := range jobs[i].unseen {
			byFile[at.file] = append(byFile[at.file], at.offset)
		}
		clear(jobs[i].unseen)
		jobs[i].unseen = jobs[i].unseen[:0]
	}
	if len(byFile) < 2 {
		return
	}
	var wg sync.WaitGroup
	for file, offsets := range byFile {
		wg.Go(func() {
			slices.Sort(offsets)
			for _, offset := range slices.Compact(offsets) {
				if file.Symbol(offset); s.opts.Inline != InlineNever {
					file.Lines(offset)
				}
			}
		})
	}
	wg.Wait()
}

func (sample *Sample) hasUserFrames() bool {
	return len(sample.Stack) > 0 && sample.Stack[len(sample.Stack)-1].Object.Mode == perffile.ModeUser
}

// addLeafCaller mends an arm64 stack that was walked by frame pointers, with
// the link register that was recorded for this purpose. A function that has no
// frame of its own hides its caller from the walk.
func (s *Session) addLeafCaller(sample *Sample) {
	leaf := slices.IndexFunc(sample.Stack, func(f Frame) bool { return f.Object.Mode == perffile.ModeUser })
	workers := s.unwindWorkers(1)
	if leaf < 0 || workers == nil || sample.UserRegsABI != registers64Bit {
		return
	}
	w := workers[0]
	w.process = sample.Thread.process
	regs := w.arch.Registers(sample.Event.Attr.UserRegs, sample.UserRegs)
	caller, ok := w.LeafCaller(w, sample.Stack[leaf].IP, &regs)
	w.process = nil
	if ok && (leaf+1 == len(sample.Stack) || sample.Stack[leaf+1].IP != caller) {
		sample.Stack = slices.Insert(sample.Stack, leaf+1, Frame{IP: caller, Location: s.locate(sample, perffile.ModeUser, caller, returnAddress)})
	}
}

// stackTally counts how the unwinding of user stacks went.
type stackTally struct {
	all, truncated, unsupported uint64
	copySize                    uint32 // of the truncated ones
}

func (t *stackTally) add(job *unwindJob, knownMachine bool) {
	sample := &job.sample
	if sample.Mode() == perffile.ModeUser && IsWaits(sample.Event) {
		return // it was made from /proc, which shows no stack
	}
	t.all++
	switch size := sample.Event.Attr.UserStackSize; {
	case sample.hasUserFrames() && len(job.frames) == 0:
	case !knownMachine || sample.UserRegsABI != registers64Bit:
		t.unsupported++
	case job.lacksOnlyStartUp():
	// A copy that is much shorter than was asked for ends where the stack does.
	case job.end == unwind.Truncated && len(sample.UserStack) > int(size)*3/4:
		t.truncated, t.copySize = t.truncated+1, size
	}
}

// lacksOnlyStartUp reports whether the stack is whole up to libc's code that starts a program or a thread.
func (job *unwindJob) lacksOnlyStartUp() bool {
	stack := job.sample.Stack
	if len(stack) == 0 || slices.Contains(job.frames, unwind.Gap) {
		return false
	}
	root := stack[len(stack)-1].Function
	return root != nil && (strings.HasPrefix(root.Name, "__libc_start_") || root.Name == "start_thread")
}

func (t *stackTally) notes() (notes []string) {
	const largestCopy = 65528
	if t.truncated > t.all/20 {
		cure := "build with frame pointers and record with -g"
		if t.copySize < largestCopy {
			cure = fmt.Sprintf("record with --call-graph dwarf,%d", min(4*t.copySize, largestCopy))
		}
		notes = append(notes, fmt.Sprintf("%d of %d user stacks lack their outer frames, which lie beyond the %d bytes that were copied; %s",
			t.truncated, t.all, t.copySize, cure))
	}
	if t.unsupported > 0 {
		notes = append(notes, fmt.Sprintf("%s not unwound: only 64-bit processes on x86-64 and arm64 can be; record with --call-graph fp",
			counted(t.unsupported, "user stack was", "user stacks were")))
	}
	return notes
}
