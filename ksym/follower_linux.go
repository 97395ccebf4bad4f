package ksym

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

const (
	// retention is how long code is remembered after it has gone.
	retention = uint64(time.Minute)
	// roundsInFlight is more rounds than can lie between the kernel and the table.
	roundsInFlight = 12
)

// A Follower keeps track of the running kernel's symbols, and catches the lines
// of programs that live for less than a millisecond. It takes no samples. It
// remembers code for a minute after its unload, and is safe for concurrent use.
type Follower struct {
	recorder *recorder.Recorder

	mu        sync.Mutex
	advanced  sync.Cond
	static    staticSymbols
	generated *resolve.Tracker // nil until the stream's header has come
	forgotten uint64
	rounds    []uint64 // when the latest were read
	complete  uint64   // all that happened before this time is known
	ended     bool
	err       error
}

// Now returns the time on a Follower's clock, which is CLOCK_MONOTONIC, as is that of bpf_ktime_get_ns.
func Now() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every kernel has it
	return uint64(now.Nano())
}

// Follow starts a Follower, which also knows the programs that are loaded
// already. It needs CAP_SYS_ADMIN and CAP_SYSLOG, and a thread for each CPU.
func Follow() (*Follower, error) {
	if check := diagnose.Read(os.DirFS("/")).TryPrograms(); !check.OK() {
		return nil, errors.New(check.String())
	}
	f := &Follower{}
	f.advanced.L = &f.mu
	nothing, err := perfevent.ThisMachine().Parse("dummy")
	if err = cmp.Or(err, f.static.load()); err != nil {
		return nil, err
	}
	stream, input := io.Pipe()
	// Whatever the target, the recorder follows the code of the whole machine.
	f.recorder, err = recorder.Start(recorder.Options{
		Target: recorder.Target{TIDs: []int{os.Getpid()}}, Events: nothing,
		Sampling: perfevent.Settings{NoInherit: true, NoBuildIDs: true}, RingPages: 8, Stream: input,
	})
	if err != nil {
		return nil, err
	}
	go func() { input.CloseWithError(f.recorder.Wait()) }()
	go func() {
		err := f.read(stream)
		stream.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.ended, f.err = true, err
		f.advanced.Broadcast()
	}()
	return f, nil
}

func (f *Follower) read(stream io.Reader) error {
	reader, err := perffile.NewReader(stream)
	if err != nil {
		return err
	}
	defer reader.Close()
	tracker, err := resolve.NewTracker(reader.Header())
	if err != nil {
		return err
	}
	f.mu.Lock()
	f.generated = tracker
	f.mu.Unlock()
	sorter := perffile.NewSorter(reader)
	for rec := sorter.Next(); rec != nil; rec = sorter.Next() {
		f.mu.Lock()
		if rec.Type == perffile.RecordFinishedRound {
			f.finishRound()
		} else {
			_ = tracker.Apply(rec) // the records are the kernel's or the recorder's, and sound
		}
		f.mu.Unlock()
	}
	return reader.Err()
}

func (f *Follower) finishRound() {
	if f.rounds = append(f.rounds, Now()); len(f.rounds) > roundsInFlight {
		f.complete, f.rounds = f.rounds[0], slices.Delete(f.rounds, 0, 1)
		f.forget(f.complete - min(f.complete, retention))
	}
	f.advanced.Broadcast()
}

// forget drops what went before a time, every few seconds.
func (f *Follower) forget(before uint64) {
	if before >= f.forgotten+uint64(5*time.Second) {
		f.forgotten = before
		f.generated.Forget(before)
	}
}

// catchUp hastens the rounds until a time is known, and reports whether it is.
func (f *Follower) catchUp(time uint64) bool {
	for f.complete < time && !f.ended {
		f.recorder.Flush()
		f.advanced.Wait()
	}
	return f.complete >= time
}

// Lookup returns the function that was at an address at a time, on the clock of
// [Now], from the start of the Follower on. For a return address, pass the
// address before it.
//
// For BPF code in the last few seconds it first collects the kernel's news, which
// takes about a millisecond: give many addresses one time, or look them up later.
func (f *Follower) Lookup(addr, time uint64) (Symbol, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s, ok := f.static.lookup(addr); ok {
		return s, true
	}
	if time = min(time, Now()); !f.catchUp(time) || f.generated == nil {
		return Symbol{}, false
	}
	if l := f.generated.Location(addr, time); l != nil && l.Function != nil {
		return symbolOf(l), true
	}
	return Symbol{}, false
}

// Programs returns the BPF programs that are loaded or were lately, in order of id.
func (f *Follower) Programs() []Program {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp(Now())
	if f.generated == nil {
		return nil
	}
	var programs []Program
	for _, load := range f.generated.Loads() {
		programs = append(programs, programOf(load))
	}
	slices.SortFunc(programs, func(a, b Program) int { return cmp.Compare(a.ID, b.ID) })
	return programs
}

// Close stops following, and returns the error that did so earlier, if one did.
// Lookup still answers for the times before.
func (f *Follower) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.catchUp(Now())
	for f.recorder.Stop(); !f.ended; {
		f.advanced.Wait()
	}
	return cmp.Or(f.recorder.Wait(), f.err)
}
