//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// whyRefused returns the likely cause of a refusal, or the next if that one is in order.
func whyRefused(host *diagnose.Host, likely diagnose.Check) diagnose.Check {
	if likely.OK() {
		return host.Refusal()
	}
	return likely
}

// explainOpening adds the setting behind a failure to start, and its cure.
func explainOpening(err error, host *diagnose.Host, cpuWide bool, descriptorsNeeded uint64) error {
	var check diagnose.Check
	refusal, isOpen := errors.AsType[*perfevent.OpenError](err)
	switch {
	case errors.Is(err, unix.EMFILE):
		check = host.FewDescriptors(descriptorsNeeded)
	case errors.Is(err, perfevent.ErrLockedMemory):
		check = host.SmallRings()
	case !isOpen || !errors.Is(err, fs.ErrPermission):
		return err
	case refusal.Event.Attr.Flags&perffile.FlagNamespaces != 0 && !host.Namespaces().OK():
		check = host.Namespaces()
	case cpuWide:
		check = whyRefused(host, host.Events(diagnose.SystemWide))
	case refusal.Event.Levels&perfevent.Kernel != 0:
		check = whyRefused(host, host.Events(diagnose.KernelOfOwnProcesses))
	default:
		check = whyRefused(host, host.Events(diagnose.OwnUserCode))
	}
	return fmt.Errorf("%w (%s: %s); %s", err, check.Name, check.State, check.Cure)
}

// noteLimits says what this recording will lack. Where one cause hides several
// things, only the largest is mentioned.
func (s *starter) noteLimits() error {
	note := func(topic string, check diagnose.Check) bool {
		if !check.OK() {
			s.notes.add(topic, check.String())
		}
		return !check.OK()
	}
	s.noteConcessions()
	if s.source.coverage.cpuWide {
		note(topicContainer, s.host.Container())
	}
	if s.conceded(perfevent.UserCodeOnly) {
		refusal := whyRefused(s.host, s.host.Events(diagnose.KernelOfOwnProcesses))
		refusal.Loss = "only user code is recorded: kernel and BPF code cannot be sampled"
		note(perffile.TopicKernelSymbols, refusal)
		return nil
	}
	hidden := s.samplesKernel() && note(perffile.TopicKernelSymbols, s.host.Addresses())
	if s.bpfRefused != nil {
		note(perffile.TopicBPFCode, *s.bpfRefused)
	}
	if s.options.NoBPF || !s.samplesKernel() || note(topicJIT, s.host.JIT()) || hidden {
		return nil
	}
	if !note(topicJITNames, s.host.Hardening()) {
		note(topicJITNames, s.host.JITSymbols())
	}
	return nil
}

func (s *starter) noteHiddenMappings(pids []int) {
	if len(pids) == 0 {
		return
	}
	which := fmt.Sprintf("%s(%d)", readText(procPath(pids[0], "comm")), pids[0])
	if len(pids) > 1 {
		which = fmt.Sprintf("%d processes that were already running, such as %s", len(pids), which)
	}
	s.notes.add(topicMappings, s.host.HiddenMappings(which).String())
}

func (s *starter) conceded(concession perfevent.Concession) bool {
	return slices.ContainsFunc(append(slices.Clip(s.source.events), s.source.tracker),
		func(e *perfevent.Event) bool { return slices.Contains(e.Concessions, concession) })
}

func (s *starter) noteConcessions() {
	if s.conceded(perfevent.TimerForCycles) && !s.defaultEvents {
		s.notes.add(topicEvents, "this machine has no cycle counter that can sample; using cpu-clock instead")
	}
	if s.conceded(perfevent.LowerFrequency) {
		s.notes.add(topicFrequency, fmt.Sprintf("sampling at %d Hz, the most that kernel.perf_event_max_sample_rate allows; raise that with sysctl for more", s.host.MaxSampleRate))
	}
	if s.conceded(perfevent.NoLostCounts) {
		s.notes.add(topicOldKernel, "this kernel is older than 6.0: records lost in the last moment are not counted")
	}
}
