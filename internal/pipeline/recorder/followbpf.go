//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/bpfwatch"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// followBPF sets up as much of the capture of BPF programs as this user and kernel allow.
func (s *starter) followBPF() error {
	if s.options.NoBPF {
		return nil
	}
	if err := s.watchPrograms(); err != nil {
		return err
	}
	switch err := s.source.openSideBand(perfevent.NewSideBand(s.source.events[0])); {
	case errors.Is(err, fs.ErrPermission):
		// The recorded processes' own loads can still be seen.
		s.source.tracker.Attr.Flags |= perffile.FlagKsymbol | perffile.FlagBPFEvent
		refusal := whyRefused(s.host, s.host.Events(diagnose.SystemWide))
		refusal.Loss = "BPF programs that other processes load are not followed"
		if s.bpfRefused != nil {
			refusal.Loss += ", and no BPF code is saved"
			refusal.Cure = s.bpfRefused.Cure // which cures both
		}
		s.bpfRefused = &refusal
	case errors.Is(err, unix.EINVAL):
		s.notes.add(topicSideBand, "BPF programs that are loaded during the recording have no names: this kernel does not report them; use Linux 5.1 or later")
	case err != nil:
		return err
	}
	s.editor.relist(0)
	if s.editor.programs != nil {
		s.editor.programs.begin()
	}
	return nil
}

func (s *starter) watchPrograms() (err error) {
	var runs *runCounter
	if s.options.BPFStats {
		if runs, err = newRunCounter(s.hurry, s.editor.now); errors.Is(err, unix.EINVAL) {
			return errors.New("BPF run statistics need Linux 5.8 or later")
		} else if err != nil {
			return fmt.Errorf("%w; that needs CAP_SYS_ADMIN: run with sudo", err)
		}
	}
	if check := s.host.TryPrograms(); !check.OK() {
		s.bpfRefused = &check
		if runs != nil {
			runs.close()
		}
		return nil
	}
	objects := newObjectFinder(s.options.BPFObjects, s.options.Target.Command, !s.options.Frugal)
	programs := newCapturer(runs, objects, s.notes, s.options.pace().refresh)
	poller := s.source.poller
	s.editor.programs = programs
	s.source.watcher, err = bpfwatch.New(func(catch bpfwatch.Catch) {
		if catch.FD < 0 {
			poller.Wake()
		} else {
			programs.adopt(catch.ID, int(catch.FD), findLoader(catch.PID, catch.TID))
		}
	})
	return err
}
