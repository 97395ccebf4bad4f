package perfevent

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A function stands in for kernels and PMUs that no guest has.
func TestOpenStepsDown(t *testing.T) {
	SharesHeaders() // asks the real kernel, once
	kernel := perfEventOpen
	t.Cleanup(func() { perfEventOpen = kernel })
	type refusal func(*perffile.Attr) unix.Errno
	refuse := func(errno unix.Errno, when func(*perffile.Attr) bool) refusal {
		return func(a *perffile.Attr) unix.Errno { return unix.Errno(flag(when(a), uint64(errno))) }
	}
	var (
		noPMU    = refuse(unix.ENOENT, func(a *perffile.Attr) bool { return a.Type == perffile.TypeHardware })
		paranoid = refuse(unix.EACCES, func(a *perffile.Attr) bool { return a.Flags&perffile.FlagExcludeKernel == 0 })
		skid     = refuse(unix.EOPNOTSUPP, func(a *perffile.Attr) bool { return a.Precise() > 1 })
		before6  = refuse(unix.EINVAL, func(a *perffile.Attr) bool { return a.ReadFormat&perffile.ReadLost != 0 })
		oldArm   = refuse(unix.ENOENT, func(a *perffile.Attr) bool { return a.Config>>32 != 0 })
		nmi      = refuse(unix.EINVAL, func(a *perffile.Attr) bool { return a.ClockID == unix.CLOCK_REALTIME })
	)
	for _, test := range []struct {
		event    string
		tracker  bool
		hybrid   bool
		clock    string
		kernel   []refusal
		wantName string
		want     []Concession
		wantErr  string
	}{
		{event: "cycles:P", kernel: []refusal{skid}, wantName: "cycles:P"},
		{event: "cycles:P", kernel: []refusal{paranoid, noPMU}, wantName: "cpu-clock:u", want: []Concession{UserCodeOnly, TimerForCycles}},
		{event: "cs", kernel: []refusal{before6}, wantName: "cs", want: []Concession{NoLostCounts}},
		{event: "cs", tracker: true, kernel: []refusal{before6}, want: []Concession{NoLostCounts}},
		{event: "cycles:P", hybrid: true, kernel: []refusal{oldArm}, wantName: "cpu_atom/cycles/P"},
		{event: "cycles:u", hybrid: true, kernel: []refusal{noPMU}, wantName: "cpu_atom/cpu-clock/u", want: []Concession{TimerForCycles}},
		{event: "cycles:P", clock: "realtime", kernel: []refusal{nmi}, wantErr: "-k monotonic"},
		{event: "cycles:k", kernel: []refusal{paranoid}, wantErr: "permission denied"},
		{event: "cycles:pp", kernel: []refusal{skid}, wantErr: "fewer 'p'"},
		{event: "instructions", kernel: []refusal{paranoid, noPMU}, wantErr: "cannot open instructions: this machine does not support it"},
	} {
		perfEventOpen = func(attr *perffile.Attr, _ Scope, _, _ int) (int, error) {
			for _, refuses := range test.kernel {
				if errno := refuses(attr); errno != 0 {
					return -1, errno
				}
			}
			return 3, nil
		}
		groups, parseErr := map[bool]Machine{false: plain, true: hybrid}[test.hybrid].Parse(test.event)
		events, err := NewEvents(groups, Settings{Clock: test.clock})
		if err := errors.Join(parseErr, err); err != nil {
			t.Fatal(err)
		}
		e := events[0]
		if test.tracker {
			e = NewTracker(events, Settings{})
			test.wantName = e.Name
		}
		_, err = e.open(Everyone, 0, -1)
		if test.wantErr != "" {
			if err == nil || !strings.Contains(err.Error(), test.wantErr) {
				t.Errorf("%s: got error %v, want %q", test.event, err, test.wantErr)
			}
		} else if err != nil || e.Name != test.wantName || !slices.Equal(e.Concessions, test.want) {
			t.Errorf("%s: got %s, %v, %v; want %s, %v", test.event, e.Name, e.Concessions, err, test.wantName, test.want)
		}
	}
}

func TestSideBandTakesNoSamples(t *testing.T) {
	events, err := NewEvents([]Group{{Members: []Selector{{Name: "cycles"}}}}, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	attr := NewSideBand(events[0]).Attr
	if attr.Period != 0 || attr.Flags&trackingFlags != 0 || attr.Flags&(perffile.FlagKsymbol|perffile.FlagBPFEvent) != perffile.FlagKsymbol|perffile.FlagBPFEvent {
		t.Errorf("the side band asks for more or less than symbols and programs: %+v", attr)
	}
}
