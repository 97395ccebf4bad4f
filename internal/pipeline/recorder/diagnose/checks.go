//go:build linux

package diagnose

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// A Check is the verdict on one setting.
type Check struct {
	Name  string `json:"name"`
	State string `json:"state"`          // what was found
	Loss  string `json:"loss,omitempty"` // what that hides; empty when nothing
	Cure  string `json:"cure,omitempty"`
}

// OK reports whether the setting hides nothing.
func (c Check) OK() bool { return c.Loss == "" }

// String gives a failed check as one line: loss, cause and cure.
func (c Check) String() string {
	return fmt.Sprintf("%s (%s: %s); %s", c.Loss, c.Name, c.State, c.Cure)
}

// A Reach is how much of the machine a recording takes in.
type Reach int

// Each Reach is the highest perf_event_paranoid that allows it.
const (
	SystemWide Reach = iota
	KernelOfOwnProcesses
	OwnUserCode
)

// Events checks that perf events of the given reach may be opened.
func (h *Host) Events(reach Reach) Check {
	c := Check{Name: "perf_event_paranoid", State: setting(h.Paranoid)}
	switch {
	case h.monitors():
		c.State += ", waived by capability"
	case h.Paranoid > int(reach):
		c.State += ", without CAP_PERFMON"
		c.Cure = h.asRoot() + fmt.Sprintf(", or: sudo sysctl kernel.perf_event_paranoid=%d", reach)
		switch h.Paranoid {
		case 1:
			c.Loss = "only your own processes can be recorded, so BPF programs that others load are not followed"
		case 2:
			c.Loss = "kernel and BPF code cannot be sampled, only the user code of your own processes"
		default:
			c.Loss = "nothing can be recorded"
		}
	}
	return c
}

// OffCPU checks that context switches, which happen in the kernel, may be sampled.
func (h *Host) OffCPU() Check {
	c := h.Events(KernelOfOwnProcesses)
	if c.OK() {
		return Check{Name: "record --off-cpu", State: "allowed"}
	}
	return Check{"record --off-cpu", "perf_event_paranoid is " + c.State, "the time that threads spend waiting cannot be recorded", c.Cure}
}

// Namespaces checks that records about namespaces may be asked for.
func (h *Host) Namespaces() Check {
	if h.monitors() {
		return Check{Name: "CAP_PERFMON", State: "held"}
	}
	return Check{"CAP_PERFMON", "missing", "namespaces cannot be recorded", h.asRoot() + ", or leave out --namespaces"}
}

func setting(value int) string {
	if value == Unknown {
		return "cannot be read here"
	}
	return strconv.Itoa(value)
}

func (h *Host) asRoot() string {
	if h.userNamespace || h.pidNamespace {
		return "run as root on the host or in a container started with --privileged"
	}
	return "run with sudo"
}

func (h *Host) programs() Check {
	if h.has(capSysAdmin) {
		return Check{Name: "CAP_SYS_ADMIN", State: "held"}
	}
	return Check{"CAP_SYS_ADMIN", "missing", "the code and source lines of BPF programs cannot be saved", h.asRoot()}
}

func (h *Host) otherUsers() Check {
	if h.has(capSysPtrace) {
		return Check{Name: "CAP_SYS_PTRACE", State: "held"}
	}
	return h.HiddenMappings("other users' processes that are already running")
}

// HiddenMappings is the verdict when /proc refuses to list the mappings of some processes.
func (h *Host) HiddenMappings(processes string) Check {
	loss := "user code has no names in " + processes
	if h.has(capSysPtrace) {
		return Check{"security policy", "it refuses /proc/PID/maps even to root", loss, "look for the denial with: sudo dmesg"}
	}
	return Check{"CAP_SYS_PTRACE", "missing", loss, "run with sudo, or start the container with --cap-add SYS_PTRACE"}
}

// Addresses checks that the kernel reveals its addresses.
func (h *Host) Addresses() Check {
	c := Check{Name: "kptr_restrict", State: setting(h.kptrRestrict)}
	hidden, err := h.addressesHidden()
	if !hidden {
		return c
	}
	c.Loss = "kernel functions and BPF programs loaded earlier have no names, and no BPF code can be saved"
	switch {
	case err != nil:
		c.Name, c.State = "/proc/kallsyms", "unusable: "+cause(err)
		c.Loss, c.Cure = "kernel functions have no names", "use a kernel with CONFIG_KALLSYMS and an unmasked /proc"
	case h.kptrRestrict >= 2 && h.has(capSyslog):
		c.Cure = "run: sudo sysctl kernel.kptr_restrict=1"
	default:
		c.State += ", without CAP_SYSLOG"
		c.Cure = "run: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=" + strconv.Itoa(max(-1, min(h.Paranoid, 1)))
		if h.kptrRestrict < 2 {
			c.Cure = h.asRoot() + ", or " + c.Cure
		}
	}
	return c
}

func cause(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}

// JIT checks that BPF programs are compiled.
func (h *Host) JIT() Check {
	c := Check{Name: "bpf_jit_enable", State: setting(h.jitEnable)}
	if h.jitEnable == 0 {
		c.Loss = "BPF programs are interpreted, so their time shows in ___bpf_prog_run"
		c.Cure = "run: sudo sysctl net.core.bpf_jit_enable=1, and load the programs again"
	}
	return c
}

// JITSymbols checks that kallsyms lists JIT code.
func (h *Host) JITSymbols() Check {
	c := Check{Name: "bpf_jit_kallsyms", State: setting(h.jitKallsyms)}
	if h.jitKallsyms == 0 {
		c.Loss = "BPF trampolines made before the recording have no names"
		c.Cure = "run: sudo sysctl net.core.bpf_jit_kallsyms=1"
	}
	return c
}

// Hardening checks that the JIT neither blinds constants nor hides symbols.
func (h *Host) Hardening() Check {
	c := Check{Name: "bpf_jit_harden", State: setting(h.jitHarden)}
	if h.jitHarden > 0 {
		c.Loss = "BPF trampolines made before the recording have no names, and hardened programs show blinded constants"
		c.Cure = "run: sudo sysctl net.core.bpf_jit_harden=0"
	}
	return c
}

// Lockdown checks that the kernel does not keep its memory confidential.
func (h *Host) Lockdown() Check {
	c := Check{Name: "lockdown", State: "not reported"}
	if _, rest, ok := strings.Cut(h.read("sys/kernel/security/lockdown"), "["); ok {
		c.State, _, _ = strings.Cut(rest, "]")
	}
	if c.State == "confidentiality" {
		c.Loss = "kernel code (--kcore), tracepoints and kprobes are out of reach"
		c.Cure = "boot with lockdown=integrity"
	}
	return c
}

// Container checks that the whole machine is in view.
func (h *Host) Container() Check {
	c := Check{Name: "container", State: "none"}
	switch {
	case h.userNamespace:
		c.State = "in a user namespace"
		c.Loss, c.Cure = "capabilities do not count for perf events and BPF", h.asRoot()
	case h.pidNamespace:
		c.State = "in a PID namespace"
		c.Loss, c.Cure = "processes outside the container have no names or user symbols", "start the container with --pid=host"
	}
	return c
}

// Refusal explains a refusal to open events that perf_event_paranoid does not account for.
func (h *Host) Refusal() Check {
	if h.seccomp {
		return Check{"seccomp", "a filter is active, as in most containers", "the system call is refused",
			"start the container with --cap-add SYS_ADMIN --cap-add SYSLOG, or allow perf_event_open and bpf in the filter"}
	}
	if lockdown := h.Lockdown(); !lockdown.OK() {
		return lockdown
	}
	if !h.has(capSysAdmin) {
		return Check{"CAP_SYS_ADMIN", "missing", "this event or process is not open to this user", h.asRoot()}
	}
	return Check{"security policy", "SELinux, AppArmor or a BPF LSM", "the kernel refuses even root", "look for the denial with: sudo dmesg"}
}

// RealTime checks that the threads that catch new programs may have real-time priority.
func (h *Host) RealTime() Check {
	if h.has(capSysNice) || h.realTime > 0 {
		return Check{Name: "real-time priority", State: "allowed"}
	}
	return NoRealTime()
}

// NoRealTime is the verdict when real-time priority is refused.
func NoRealTime() Check {
	return Check{"real-time priority", "refused", "the code of BPF programs that live under a millisecond may be missed",
		"run with sudo, or start the container with --cap-add SYS_NICE --ulimit rtprio=1"}
}

// LockedMemory checks that rings of the default size fit.
func (h *Host) LockedMemory(cpus int) Check {
	const wantedKiB = 516
	if h.has(capIPCLock) || h.Paranoid == -1 || h.lockedMemory == unlimited {
		return Check{Name: "locked memory", State: "unlimited"}
	}
	c := h.SmallRings()
	if uint64(max(h.mlockKiB, 0)*cpus)+h.lockedMemory>>10 >= uint64(wantedKiB*cpus) {
		c.Loss, c.Cure = "", ""
	}
	return c
}

// SmallRings is the verdict when rings cannot have the size that was wanted.
func (h *Host) SmallRings() Check {
	return Check{
		"locked memory", fmt.Sprintf("ulimit -l is %d KiB and perf_event_mlock_kb is %s", h.lockedMemory>>10, setting(h.mlockKiB)),
		"ring buffers are smaller, so samples are lost sooner",
		"run: sudo sysctl kernel.perf_event_mlock_kb=4096, or raise ulimit -l",
	}
}

// Descriptors checks that a process of ordinary size can be recorded.
func (h *Host) Descriptors(cpus int) Check {
	const threads, eventsPerThread = 64, 2
	needed := uint64(cpus * threads * eventsPerThread)
	c := h.FewDescriptors(needed)
	if h.openFiles >= needed {
		c.Loss, c.Cure = "", ""
	}
	return c
}

// FewDescriptors is the verdict when descriptors run out.
func (h *Host) FewDescriptors(needed uint64) Check {
	const usualMost = 1 << 20 // fs.nr_open
	cure := fmt.Sprintf("run: sudo prlimit --pid $$ --nofile=%d", usualMost)
	if needed > usualMost {
		cure = fmt.Sprintf("record with -a or -G, which need few, or run: sudo sysctl fs.nr_open=%[1]d; sudo prlimit --pid $$ --nofile=%[1]d", needed)
	}
	return Check{"open files", fmt.Sprintf("ulimit -n is %d", h.openFiles),
		"each event needs a descriptor for each CPU and thread, and too few are allowed", cure}
}

// KernelCode checks that /proc/kcore can be read.
func (h *Host) KernelCode() Check {
	c := Check{Name: "/proc/kcore", State: "readable"}
	file, err := h.files.Open("proc/kcore")
	if err == nil {
		file.Close()
		return c
	}
	c.State, c.Loss = cause(err), "record --kcore cannot save kernel code"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		c.Cure = "use a kernel with CONFIG_PROC_KCORE, or give annotate the kernel's --vmlinux"
	case !h.has(capSysRawIO):
		c.Cure = h.asRoot()
	default:
		c.Cure = "kernel lockdown forbids it; boot with lockdown=integrity"
	}
	return c
}
