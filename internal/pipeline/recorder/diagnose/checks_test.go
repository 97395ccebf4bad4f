//go:build linux

package diagnose

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

// healthy is root on a machine that hides nothing.
func healthy() fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"proc/sys/kernel/perf_event_paranoid": "2", "proc/sys/kernel/kptr_restrict": "0", "proc/sys/kernel/perf_event_mlock_kb": "516",
		"proc/sys/net/core/bpf_jit_enable": "1", "proc/sys/net/core/bpf_jit_harden": "0", "proc/sys/net/core/bpf_jit_kallsyms": "1",
		"proc/self/status": root, "proc/kcore": "", "sys/kernel/security/lockdown": "none [integrity] confidentiality",
		"proc/self/limits": "Max locked memory  65536  65536  bytes\nMax open files  65536  65536  files\nMax realtime priority  0  0",
		"proc/kallsyms":    "0000000000000000 A fixed_percpu_data\nffffffff81000000 T _text",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return files
}

const (
	root       = "CapEff:\t000001ffffffffff"
	user       = "CapEff:\t0000000000000000"
	hiddenSyms = "0000000000000000 T _text"
)

func TestChecks(t *testing.T) {
	type changes = map[string]string
	systemWide := func(h *Host) Check { return h.Events(SystemWide) }
	for _, test := range []struct {
		check   func(*Host) Check
		changes changes
		want    string
	}{
		{systemWide, changes{"proc/self/status": user}, "sudo sysctl kernel.perf_event_paranoid=0"},
		{systemWide, changes{"proc/self/ns/user": "user:[1]"}, "--privileged"},
		{(*Host).Addresses, changes{"proc/kallsyms": hiddenSyms, "proc/sys/kernel/kptr_restrict": "2"}, "kernel.kptr_restrict=1"},
		{(*Host).Addresses, changes{"proc/kallsyms": hiddenSyms, "proc/self/status": user}, "CAP_SYSLOG"},
		{(*Host).Addresses, changes{"proc/kallsyms": ""}, "unmasked /proc"},
		{(*Host).JIT, changes{"proc/sys/net/core/bpf_jit_enable": "0"}, "bpf_jit_enable=1"},
		{(*Host).JITSymbols, changes{"proc/sys/net/core/bpf_jit_kallsyms": "0"}, "bpf_jit_kallsyms=1"},
		{(*Host).Hardening, changes{"proc/sys/net/core/bpf_jit_harden": "1"}, "bpf_jit_harden=0"},
		{(*Host).Lockdown, changes{"sys/kernel/security/lockdown": "none integrity [confidentiality]"}, "lockdown=integrity"},
		{(*Host).Container, changes{"proc/self/ns/pid": "pid:[1]"}, "--pid=host"},
		{(*Host).RealTime, changes{"proc/self/status": user}, "SYS_NICE"},
		{func(h *Host) Check { return h.LockedMemory(8) }, changes{"proc/self/status": user, "proc/sys/kernel/perf_event_mlock_kb": "4"}, "ulimit -l is 64 KiB"},
		{func(h *Host) Check { return h.Descriptors(64) }, changes{"proc/self/limits": "Max open files 1024 1024"}, "ulimit -n is 1024"},
	} {
		files := healthy()
		if c := test.check(Read(files)); !c.OK() {
			t.Errorf("on a healthy machine: %v", c)
		}
		for name, text := range test.changes {
			if files[name] = (&fstest.MapFile{Data: []byte(text)}); strings.Contains(name, "/ns/") {
				files[name].Mode = fs.ModeSymlink
			}
		}
		if c := test.check(Read(files)); c.OK() || !strings.Contains(c.String(), test.want) {
			t.Errorf("with %v: got %q, want %q", test.changes, c, test.want)
		}
	}
}

func TestRefusalBlamesSeccomp(t *testing.T) {
	files := healthy()
	files["proc/self/status"].Data = []byte(root + "\nSeccomp:\t2\n")
	if c := Read(files).Refusal(); c.Name != "seccomp" {
		t.Errorf("got %v", c)
	}
}
