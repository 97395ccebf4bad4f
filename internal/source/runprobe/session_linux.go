package runprobe

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// maxTargets bounds the kernel memory that probes take, and that unloaded programs keep.
const maxTargets = 1024

// Options say which programs to measure.
type Options struct {
	// Programs are names, ids, tags, attach points or All.
	Programs []string
	// Counters are open CPU-wide, and on.
	Counters []*perfevent.Counter
	// Await says that programs which are not loaded yet are expected, and no error.
	Await  bool
	Notify func(text string)
}

// A Session measures the selected programs, those that are loaded later included. It
// turns on run statistics, which slow every program of the machine, only if it needs them.
type Session struct {
	// Overhead is nil if no probe can be attached.
	Overhead *Overhead

	options   Options
	finder    finder
	meter     *meter
	targets   []*target
	isTarget  map[uint32]bool
	unmatched []string
	awaits    bool
	full      bool

	runStats io.Closer                   // nil while they are off
	baseline map[uint32]bpfprog.RunStats // at Start; nil before
}

// Open attaches the probes. They measure nothing until Start.
func Open(options Options) (*Session, error) {
	if len(options.Counters) > MaxEvents {
		return nil, fmt.Errorf("at most %d events can be counted inside a program, not %d", MaxEvents, len(options.Counters))
	}
	s := &Session{options: options, isTarget: map[uint32]bool{}, unmatched: slices.Clone(options.Programs)}
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) open() (err error) {
	if _, err := s.finder.findNew(); err != nil {
		return err
	}
	if err := s.finder.findAttachPoints(); err != nil {
		return err
	}
	selected := s.selected()
	if err := s.checkUnmatched(); err != nil {
		return err
	}
	s.meter, err = newMeter(s.options.Counters)
	if err != nil {
		return err
	}
	s.awaits = len(s.unmatched) > 0 || slices.Contains(s.options.Programs, All)
	if s.awaits {
		if err := s.enableRunStats(); err != nil {
			return err
		}
	}
	if err := s.adopt(selected); err != nil {
		return err
	}
	// This comes last, since run statistics make the probes dearer.
	s.Overhead, err = measureOverhead(s.options.Counters)
	if err != nil && slices.ContainsFunc(s.targets, func(t *target) bool { return t.probe != nil }) {
		s.options.Notify(fmt.Sprintf("the times include the probes' own cost, which could not be measured: %v", err))
	}
	return nil
}

// selected returns the programs that are to be targets, and are not yet.
func (s *Session) selected() (programs []*bpfprog.Program) {
	for _, p := range s.finder.catalog.All() {
		selectsIt := func(word string) bool { return selects(word, p) }
		s.unmatched = slices.DeleteFunc(s.unmatched, selectsIt)
		if !s.isTarget[p.ID] && slices.ContainsFunc(s.options.Programs, selectsIt) {
			programs = append(programs, p)
		}
	}
	return programs
}

func (s *Session) checkUnmatched() error {
	s.unmatched = slices.DeleteFunc(s.unmatched, func(word string) bool { return word == All })
	for _, word := range s.unmatched {
		_, notAnID := strconv.ParseUint(word, 10, 32)
		if !s.options.Await || notAnID == nil {
			return noSuchProgram(word)
		}
	}
	for _, word := range s.unmatched {
		s.options.Notify(fmt.Sprintf("no loaded BPF program matches %q yet; waiting for one", word))
	}
	return nil
}

func noSuchProgram(word string) error {
	return fmt.Errorf("no BPF program has the name, id, tag or attach point %q; 'bpfprof prog' lists those that are loaded", word)
}

// Unmatched returns an error if some word has selected no program so far.
func (s *Session) Unmatched() error {
	if len(s.unmatched) > 0 {
		return noSuchProgram(s.unmatched[0])
	}
	return nil
}

// adopt takes hold of all programs before it probes any, since they may not stay for long.
func (s *Session) adopt(programs []*bpfprog.Program) error {
	first := len(s.targets)
	for _, p := range programs {
		if len(s.targets) == maxTargets {
			s.full = true
			s.options.Notify(fmt.Sprintf("only the first %d programs are measured; name fewer with -b", maxTargets))
			break
		}
		handle, err := ebpf.NewProgramFromID(ebpf.ProgramID(p.ID))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return fmt.Errorf("BPF program %d: %w", p.ID, err)
		}
		late := s.baseline != nil
		s.isTarget[p.ID] = true
		s.targets = append(s.targets, &target{
			about: p, handle: handle, late: late, incomplete: late && s.runStats == nil,
			lastStats: s.baseline[p.ID], lastReading: &reading{},
		})
	}
	for _, t := range s.targets[first:] {
		if err := s.probe(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) probe(t *target) error {
	before, err := t.stats()
	if err != nil {
		return err
	}
	t.probe, t.refusal = s.meter.attachTo(t.handle, t.about)
	if t.refusal != nil {
		return s.enableRunStats()
	}
	if t.late {
		t.unprobed = before.Sub(t.lastStats)
	}
	return nil
}

func (s *Session) enableRunStats() (err error) {
	if s.runStats == nil {
		s.runStats, err = bpfprog.EnableRunStats()
	}
	return err
}

// Start begins the measurement.
func (s *Session) Start() (err error) {
	s.baseline, err = bpfprog.ReadAllRunStats()
	if err != nil {
		return err
	}
	if _, err := s.Advance(); err != nil {
		return err
	}
	on := control{On: 1}
	if s.Overhead != nil {
		on.Floor = s.Overhead.Floor
	}
	return s.meter.set(on)
}

// Pace returns how often Follow should be called.
func (s *Session) Pace() time.Duration {
	if s.awaits && s.options.Await {
		return 5 * time.Millisecond
	}
	return 100 * time.Millisecond
}

// Follow takes up the selected programs that have been loaded or attached meanwhile.
func (s *Session) Follow() error {
	if s.full {
		return nil
	}
	changed, err := s.finder.findNew()
	if err != nil {
		return err
	}
	if !changed && s.finder.attachPointsAreDue() {
		changed = true
		if err := s.finder.findAttachPoints(); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	return s.adopt(s.selected())
}

// Advance returns each program's figures since Start or the last call.
func (s *Session) Advance() ([]Figures, error) {
	tailCalled := s.finder.tailCalled()
	figures := make([]Figures, 0, len(s.targets))
	for _, t := range s.targets {
		t.tailCalled = t.tailCalled || tailCalled[t.about.ID]
		f, err := t.advance()
		if err != nil {
			return nil, err
		}
		figures = append(figures, f)
	}
	return figures, nil
}

// Close takes the probes off, and gives up run statistics.
func (s *Session) Close() {
	if s.runStats != nil {
		s.runStats.Close()
	}
	for _, t := range s.targets {
		t.close()
	}
	if s.meter != nil {
		s.meter.close()
	}
}
