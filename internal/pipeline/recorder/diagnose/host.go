//go:build linux

// Package diagnose finds what on this machine hides something from a
// recording, and says what is lost and how to get it back. It changes nothing.
package diagnose

import (
	"bufio"
	"errors"
	"io/fs"
	"strconv"
	"strings"
)

// Unknown is the value of a setting that cannot be read.
const Unknown = -1 << 31

// A capability is a bit of a process's capability set.
type capability uint

const (
	capIPCLock   capability = 14
	capSysRawIO  capability = 17
	capSysPtrace capability = 19
	capSysAdmin  capability = 21
	capSysNice   capability = 23
	capSyslog    capability = 34
	capPerfmon   capability = 38
)

// A Host is the settings and privileges that bear on recording.
type Host struct {
	Paranoid      int
	MaxSampleRate int
	MaxStack      int

	files                             fs.FS
	kptrRestrict                      int
	jitEnable, jitHarden, jitKallsyms int
	mlockKiB                          int
	capabilities                      uint64
	seccomp                           bool
	userNamespace, pidNamespace       bool
	lockedMemory, openFiles, realTime uint64 // soft limits
}

// Read inspects the machine whose root directory is root, as the calling process sees it.
func Read(root fs.FS) *Host {
	h := &Host{files: root}
	h.Paranoid = h.sysctl("kernel/perf_event_paranoid")
	h.MaxSampleRate = h.sysctl("kernel/perf_event_max_sample_rate")
	h.MaxStack = h.sysctl("kernel/perf_event_max_stack")
	h.mlockKiB = h.sysctl("kernel/perf_event_mlock_kb")
	h.kptrRestrict = h.sysctl("kernel/kptr_restrict")
	h.jitEnable = h.sysctl("net/core/bpf_jit_enable")
	h.jitHarden = h.sysctl("net/core/bpf_jit_harden")
	h.jitKallsyms = h.sysctl("net/core/bpf_jit_kallsyms")

	status := h.read("proc/self/status")
	h.capabilities, _ = strconv.ParseUint(wordAfter(status, "CapEff:"), 16, 64)
	h.seccomp = wordAfter(status, "Seccomp:") == "2"

	// The first namespaces have fixed inode numbers.
	h.userNamespace = h.inOtherNamespace("user", "user:[4026531837]")
	h.pidNamespace = h.inOtherNamespace("pid", "pid:[4026531836]")

	limits := h.read("proc/self/limits")
	h.lockedMemory = limit(limits, "Max locked memory")
	h.openFiles = limit(limits, "Max open files")
	h.realTime = limit(limits, "Max realtime priority")
	return h
}

func (h *Host) read(name string) string {
	text, _ := fs.ReadFile(h.files, name)
	return strings.TrimSpace(string(text))
}

func (h *Host) sysctl(name string) int {
	value, err := strconv.Atoi(h.read("proc/sys/" + name))
	if err != nil {
		return Unknown
	}
	return value
}

func (h *Host) inOtherNamespace(kind, first string) bool {
	link, err := fs.ReadLink(h.files, "proc/self/ns/"+kind)
	return err == nil && link != first
}

func wordAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	for word := range strings.FieldsSeq(rest) {
		return word
	}
	return ""
}

const unlimited = ^uint64(0)

func limit(limits, label string) uint64 {
	value, err := strconv.ParseUint(wordAfter(limits, label), 10, 64)
	if err != nil {
		return unlimited
	}
	return value
}

// has reports whether the process holds a capability over the whole machine.
func (h *Host) has(c capability) bool {
	return !h.userNamespace && h.capabilities>>c&1 != 0
}

// monitors reports whether perf_event_paranoid is waived. Debian's level 3 and
// Ubuntu's level 4 yield to CAP_PERFMON only in newer kernels; trying settles that.
func (h *Host) monitors() bool { return h.has(capPerfmon) || h.has(capSysAdmin) }

// addressesHidden reports whether kallsyms shows zeros to this process.
func (h *Host) addressesHidden() (hidden bool, err error) {
	file, err := h.files.Open("proc/kallsyms")
	if err != nil {
		return true, err
	}
	defer file.Close()
	// Per-CPU variables come first, and the first of them does lie at zero.
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if address, rest, _ := strings.Cut(lines.Text(), " "); strings.HasPrefix(strings.ToLower(rest), "t ") {
			return strings.Trim(address, "0") == "", nil
		}
	}
	return true, errors.New("it lists no functions")
}
