//go:build linux

package recorder

import (
	"cmp"
	"errors"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A starter holds what only the start of a recording needs.
type starter struct {
	*Recorder
	host     *diagnose.Host
	machine  perfevent.Machine
	output   *outputFile
	launcher *launcher

	defaultEvents bool
	// bpfRefused says that the side band or the programs are closed to this user.
	bpfRefused *diagnose.Check
}

// Start begins a recording. After an error the Command does not run, or has been
// killed, and no file has changed.
// It writes nothing to the Stream before it returns.
func Start(options Options) (*Recorder, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	poller, err := perfevent.NewPoller()
	if err != nil {
		return nil, err
	}
	r := &Recorder{options: options, notes: &notebook{}, wake: make(chan struct{}, 1), done: make(chan struct{})}
	r.stats.Store(&Stats{})
	r.source = &source{notes: r.notes, poller: poller, meter: meter{interval: options.pace().measure}}
	r.editor = &editor{source: r.source, notes: r.notes, kernel: newKernel(), loaders: map[int32]int32{}}
	s := &starter{Recorder: r, host: diagnose.Read(os.DirFS("/")), machine: perfevent.ThisMachine()}
	if err := s.start(); err != nil {
		s.abandon()
		return nil, explainOpening(err, s.host, r.source.coverage.cpuWide, r.source.descriptorsNeeded())
	}
	r.notes.open(options.Notify)
	go r.run()
	return r, nil
}

// start opens the side band before it lists the programs, and follows processes
// before it reads /proc, so that nothing falls between. Sampling starts last.
func (s *starter) start() error {
	for _, step := range []func() error{
		s.prepareEvents, s.prepareOutput, s.startCollecting, s.followBPF, s.openEvents,
		s.describe, s.beginOutputs, s.describeProcesses, s.describeCgroups, s.startCaching, s.noteLimits, s.settle, s.startSampling,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *starter) abandon() {
	if s.launcher != nil {
		s.launcher.abandon()
	}
	if s.output != nil {
		s.output.Close()
	}
	s.release()
}

func (s *starter) prepareEvents() (err error) {
	o := &s.options
	if s.defaultEvents = len(o.Events) == 0; s.defaultEvents {
		if o.Events, err = s.machine.Parse("cycles:P"); err != nil {
			return err
		}
	}
	settings := &o.Sampling
	settings.MaxFrequency = uint64(max(s.host.MaxSampleRate, 0))
	settings.CPU = settings.CPU || o.Target.isCPUWide()
	// An inherited event can put counts in its samples only since Linux 6.12, and older perfs misread them.
	readsGroup := slices.ContainsFunc(o.Events, func(g perfevent.Group) bool { return g.Members[0].ReadGroup })
	if readsGroup && !settings.NoInherit && !o.Target.isCPUWide() {
		s.notes.add(topicInheritance, "with the modifier S, new threads and children are not recorded; -a or -G records them")
	}
	if o.Target.All && o.Target.hasThreads() {
		s.notes.add(topicTarget, "only the given processes are recorded: -p, -t and -u override -a")
	}
	settings.NoInherit = settings.NoInherit || readsGroup || o.Target.isCPUWide()
	if s.source.events, err = perfevent.NewEvents(o.Events, *settings); err != nil {
		return err
	}
	if settings.WaitStacks.Unwinder != perfevent.NoStacks {
		s.source.waitEvent = s.source.events[len(s.source.events)-1]
	}
	s.source.tracker = perfevent.NewTracker(s.source.events, *settings)
	s.source.clock = s.source.tracker.Attr.ClockID
	if s.samplesKernel() && s.host.Events(diagnose.KernelOfOwnProcesses).OK() {
		s.editor.kernel.prefetch()
	}
	return s.source.coverage.resolve(&o.Target)
}

func (s *starter) samplesKernel() bool {
	return slices.ContainsFunc(s.source.events, func(e *perfevent.Event) bool { return e.Attr.Flags&perffile.FlagExcludeKernel == 0 })
}

func (s *starter) prepareOutput() (err error) {
	if s.options.File != "" {
		s.output, err = createOutput(s.options.File)
	}
	return err
}

func (s *starter) startCollecting() error {
	s.collecting.Go(func() {
		s.source.run(s.options.pace().cpuCheck, s.hurry, func() {
			if !s.options.Target.isCommand() { // whose end is known by other means
				s.Stop()
			}
		})
	})
	return nil
}

func (s *starter) openEvents() (err error) {
	o, source := &s.options, s.source
	if command := o.Target.Command; command != nil {
		if s.launcher, err = newLauncher(command, o.Target.isCommand() && o.Sampling.NoInherit); err != nil {
			return err
		}
	}
	if o.Target.isCommand() {
		source.coverage.setThreads(s.launcher.tid)
	}
	if o.Target.isCommand() && source.dater != nil {
		// Whoever attaches to the command later is served before its tracker, and so is not harmed.
		source.tracker.Attr.Flags |= perffile.FlagBPFEvent
		s.editor.ownLoads = ownLoads{}
	}
	switch {
	case s.startsAtExec():
		source.tracker.Attr.Flags |= perffile.FlagDisabled | perffile.FlagEnableOnExec
		for _, event := range source.events {
			if event.Leads > 0 && s.samplesFromExec() {
				event.Attr.Flags |= perffile.FlagEnableOnExec
			}
		}
	case o.Target.isCommand():
		source.coverage.processes = []int{s.launcher.tid}
	}
	// A large ring is only a wish, and less than the usual size is worth a word.
	pages := cmp.Or(o.RingPages, ringPages(source.events))
	if err := s.openOnAllThreads(pages); err != nil {
		return err
	}
	if source.pages < min(pages, usualRingBytes/os.Getpagesize()) {
		s.notes.add(topicRings, s.host.SmallRings().String())
	}
	return source.watchRings()
}

// openOnAllThreads opens the events anew if the target starts a thread meanwhile: there
// is no telling on which CPUs that one has inherited them.
func (s *starter) openOnAllThreads(pages int) error {
	const attempts, patience = 10, time.Second
	o, source := &s.options, s.source
	// A target that has ended keeps its last list, and opening tells what that means.
	relist := func() bool {
		if !o.Target.hasThreads() {
			return false
		}
		grown, _ := source.coverage.findThreads(&o.Target)
		return grown
	}
	relist()
	for attempt, began := 1, time.Now(); ; attempt++ {
		err := source.openSampling(pages, max(1, o.RingPages))
		if errors.Is(err, unix.EMFILE) && o.Target.hasThreads() && allowDescriptors(source.descriptorsNeeded()) {
			continue
		}
		if err != nil || o.Sampling.NoInherit || !relist() {
			return err
		}
		if attempt >= attempts || time.Since(began) > patience {
			s.notes.add(topicNewThreads, "the target kept starting threads while its events were opened, and those few may have no samples; -a or -G misses none")
			return nil
		}
	}
}

func (s *starter) startsAtExec() bool { return s.options.Target.isCommand() && !s.launcher.traced }

// samplesFromExec leaves out a recording that may be paused, which the exec of any child would resume.
func (s *starter) samplesFromExec() bool {
	return s.startsAtExec() && s.options.startsAtOnce() && !s.options.Pausable
}

// describe makes the header, now that the events have settled, and readies the editor.
func (s *starter) describe() error {
	o, e, header := &s.options, s.editor, describeMachine(s.machine)
	header.Version, header.Cmdline = o.Version, o.Cmdline
	e.events = map[*perfevent.Event]*perffile.Event{}
	for i, event := range s.source.events {
		described := &perffile.Event{Attr: event.Attr, Name: event.Name, Index: i, GroupName: event.GroupName, GroupSize: event.Leads}
		if event.Attr.SampleType&perffile.SampleCallchain != 0 && event.Attr.MaxStack == 0 {
			described.Attr.MaxStack = uint16(min(max(s.host.MaxStack, 0), math.MaxUint16)) // so that readers can tell a cut stack
		}
		e.events[event], header.Events = described, append(header.Events, described)
	}
	e.first = header.Events[0]
	e.waitEvent = e.events[s.source.waitEvent]
	s.source.tracker.ReportFor(&e.first.Attr)
	if s.source.sideBand != nil {
		s.source.sideBand.ReportFor(&e.first.Attr)
	}
	e.scanner = scanner{
		first: e.first, events: map[uint64]*perffile.Event{}, seenObjects: map[object]bool{},
		wantObjects: !o.Sampling.NoBuildIDs,
	}
	for _, d := range s.source.descriptors() {
		e.addDescriptor(d)
	}
	e.describer = describer{event: e.first, withNamespaces: o.Sampling.Namespaces, withData: e.first.Attr.Flags&perffile.FlagMmapData != 0}
	if !o.Sampling.NoBuildIDs {
		e.describer.buildIDs = &buildIDFinder{}
	}
	e.state, e.samplesKernel = newState(e.first, o.Rotation.Enabled), s.samplesKernel()
	s.format = format{header: header, options: perffile.WriterOptions{CompressionLevel: o.Compression}}
	if o.KernelCode {
		var err error
		if s.format.memory, err = openKernelMemory(e.first.Attr.ClockID); err != nil {
			s.notes.add(topicKcore, s.host.KernelCode().String())
		}
	}
	return describeEvents(&s.format.header, s.machine, s.source.events)
}

func (s *starter) beginOutputs() error {
	o := &s.options
	if o.History > 0 {
		s.history = &history{length: o.History, before: newState(s.editor.first, true)}
	}
	// The recorder keeps the time, since it asks the series only after each round.
	s.files = &series{Rotation: o.Rotation}
	s.files.Every = 0
	if o.Overwrite {
		s.history = &history{enough: s.source.ringBytes(), before: newState(s.editor.first, true)}
		s.output.Close() // it has shown that the file can be written
		s.output = nil
	}
	if s.output == nil {
		return nil
	}
	first, err := s.format.begin(s.output)
	s.files.current = first
	return err
}

func (s *starter) describeProcesses() error {
	if s.startsAtExec() {
		return nil
	}
	pids := s.source.coverage.processes
	if s.source.coverage.cpuWide {
		pids = allProcesses()
	}
	var refused []int
	d := s.editor.describer
	d.refused = func(pid int) { refused = append(refused, pid) }
	s.editor.described = d.appendProcesses(nil, pids, 0)
	s.noteHiddenMappings(refused)
	return nil
}

func (s *starter) describeCgroups() (err error) {
	if s.options.Sampling.Cgroup {
		s.editor.described, err = s.editor.describer.appendCgroups(s.editor.described)
		if cause := whyCgroupsAreAlike(); cause != "" {
			s.notes.add(topicCgroups, cause)
		}
	}
	return err
}

// settle does the slow work of the first batch, above all reading the kernel's symbols,
// before a recording of whole CPUs can sample it. Others start at once.
func (s *starter) settle() error {
	if s.source.coverage.cpuWide {
		s.first = s.nextBatch(false)
		runtime.GC()
	}
	return nil
}

func (s *starter) startSampling() error {
	source := s.source
	enable := func(now bool) error {
		if !now || !s.options.startsAtOnce() || s.samplesFromExec() {
			return nil
		}
		return source.switchEvents(source.events, true)
	}
	if s.samplesFromExec() {
		source.expectExec()
	}
	if err := enable(!s.startsAtExec()); err != nil {
		return err
	}
	if s.launcher != nil {
		if err := s.launcher.release(); err != nil {
			return err
		}
	}
	if err := enable(s.startsAtExec()); err != nil {
		return err
	}
	if s.output != nil {
		if err := s.output.commit(); err != nil {
			return err
		}
	}
	if s.launcher != nil {
		s.followCommand()
	}
	return nil
}

func (s *starter) followCommand() {
	r, command, launcher := s.Recorder, s.options.Target.Command, s.launcher
	if s.startsAtExec() {
		// Sampling starts a moment before the kernel reports the new name.
		const longestName = 15
		pid, name := int32(command.Process.Pid), filepath.Base(command.Path)
		comm := perffile.Comm{PID: pid, TID: pid, Name: name[:min(len(name), longestName)]}
		r.editor.described = comm.Append(r.editor.described, r.editor.first, perffile.SampleID{})
	}
	spansItsLife := s.samplesFromExec() && !s.options.Rotation.Enabled && !s.options.Overwrite
	r.commandDone = make(chan struct{})
	go func() {
		launcher.wait()
		if state := command.ProcessState; state != nil && spansItsLife {
			r.userTime.Store(int64(state.UserTime()))
		}
		r.Stop()
		close(r.commandDone)
	}()
}
