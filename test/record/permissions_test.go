//go:build linux

package record

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// These limits hold for one process. Settings of the whole machine are tested in the guests.

func TestDescriptorLimit(t *testing.T) {
	s := samplingSandbox(t)
	result := s.Run(testenv.Tool(t, "prlimit"), "--nofile=24:24", testenv.Bpfprof(t), "record", "-e", strings.Repeat("cs,", 30)+"cs", "true")
	if wantOnce(t, result.Stderr, "ulimit -n is 2", "prlimit"); result.Status != 1 {
		t.Errorf("exit status %d", result.Status)
	}
}

// without returns the words that run bpfprof as root but for some capabilities.
func without(t *testing.T, capabilities string, args ...string) []string {
	return slices.Concat([]string{testenv.Tool(t, "setpriv"), "--bounding-set", capabilities, testenv.Bpfprof(t)}, args)
}

func TestLockedMemoryLimit(t *testing.T) {
	s := bpfSandbox(t)
	if strings.HasPrefix(string(readBytes(t, "/proc/sys/kernel/perf_event_paranoid")), "-1") {
		t.Skip("perf_event_paranoid=-1 lifts the limit")
	}
	result := s.Run(testenv.Tool(t, "prlimit"), append([]string{"--memlock=0:0"}, without(t, "-ipc_lock", "record", "-m", "256M", "true")...)...)
	if wantOnce(t, result.Stderr, "ulimit -l is 0 KiB", "perf_event_mlock_kb="); result.Status != 1 {
		t.Errorf("exit status %d", result.Status)
	}
}

func TestMissingCapabilities(t *testing.T) {
	for capabilities, want := range map[string]string{
		"-sys_nice":  "real-time priority: refused",
		"-sys_admin": "CAP_SYS_ADMIN: missing",
	} {
		s := bpfSandbox(t)
		args := without(t, capabilities, "record", "-N", testenv.Workload(t), "brief", "-n", "1", "-life", "200ms")
		result := s.Run(testenv.Tool(t, "prlimit"), append([]string{"--rtprio=0:0"}, args...)...)
		r := read(t, s.Path("perf.data"))
		wantOnce(t, result.Stderr, want)
		wantOnce(t, r.notes, want)
		r.want(t, "in the program", func(s sample) bool { return strings.HasSuffix(s.symbol, "_brief_0") })
	}
}

// With thousands of programs, the end of kallsyms is read only once a sample needs
// it. Without CAP_SYS_ADMIN nothing else names a program that was there before.
func TestNamesFromTheEndOfKallsyms(t *testing.T) {
	s := bpfSandbox(t)
	s.StartWorkload("hold", "-n", "2200", "-for", "0")
	w := s.StartWorkload("known", "-for", "0")
	args := without(t, "-sys_admin", "record", "-N", "-p", pid(w), testenv.Workload(t), "spin", "-for", "100ms")
	s.Output(args[0], args[1:]...)
	r := read(t, s.Path("perf.data"))
	r.want(t, "in the program", in(w.Loaded()[0].Symbol()))
	r.wantNone(t, "in unnamed kernel code", unnamedKernel)
}

func TestDoctor(t *testing.T) {
	s := bpfSandbox(t)
	type check struct{ Name, State, Loss, Cure string }
	for _, held := range []bool{true, false} {
		args := []string{testenv.Bpfprof(t), "doctor", "--json"}
		if !held {
			args = without(t, "-sys_admin", args[1:]...)
		}
		var checks []check
		if err := json.Unmarshal([]byte(s.Output(args[0], args[1:]...)), &checks); err != nil {
			t.Fatal(err)
		}
		i := slices.IndexFunc(checks, func(c check) bool { return c.Name == "CAP_SYS_ADMIN" })
		if i < 0 || (checks[i].Cure == "") != held {
			t.Errorf("with the capability held = %v: %+v", held, checks)
		}
	}
}
