//go:build linux

package record

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// With this variable set to "ERRNO WHICH", the test binary runs its arguments
// under a seccomp filter that fails perf_event_open, as containers and old
// kernels do. WHICH is "all", or "cpu-wide" for only the side band.
const refuseVariable = "BPFPROF_TEST_REFUSE"

func TestMain(m *testing.M) {
	var errno uint32
	var which string
	if _, err := fmt.Sscan(os.Getenv(refuseVariable), &errno, &which); err == nil {
		fmt.Fprintln(os.Stderr, execRefusing(errno, which == "all"))
		os.Exit(125)
	}
	m.Run()
}

func execRefusing(errno uint32, all bool) error {
	const load, jumpIfEqual, pidArgument, everyone = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, 24, 1<<32 - 1
	var skip uint8 = 1
	if all {
		skip = 0
	}
	filter := []unix.SockFilter{
		{Code: load},
		{Code: jumpIfEqual, K: unix.SYS_PERF_EVENT_OPEN, Jf: 3},
		{Code: load, K: pidArgument},
		{Code: jumpIfEqual, K: everyone, Jf: skip},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | errno},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return syscall.Exec(os.Args[1], os.Args[1:], os.Environ())
}

func TestRefusedEvents(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		errno  syscall.Errno
		which  string
		status int
		want   string
	}{
		{unix.EINVAL, "cpu-wide", 0, "use Linux 5.1 or later"},
		{unix.EPERM, "cpu-wide", 0, "other processes load are not followed"},
		{unix.EIO, "cpu-wide", 1, "cannot open the event that follows BPF programs: input/output error"},
		{unix.EPERM, "all", 1, "seccomp"},
		{unix.ENOSYS, "all", 1, "CONFIG_PERF_EVENTS"},
	} {
		s := bpfSandbox(t)
		s.Env = append(s.Env, fmt.Sprintf("%s=%d %s", refuseVariable, test.errno, test.which))
		result := s.Run(self, testenv.Bpfprof(t), "record", "-N", testenv.Workload(t), "brief", "-n", "1", "-life", "100ms")
		if wantOnce(t, result.Stderr, test.want); result.Status != test.status {
			t.Fatalf("%v for %s: exit status %d", test.errno, test.which, result.Status)
		}
		if test.status == 0 {
			r := read(t, s.Path("perf.data"))
			r.want(t, "in the kernel", namedKernel)
			if named := r.count(inBrief) > 0; named != strings.Contains(test.want, "other processes") {
				t.Errorf("%v: the command's own program is named: %v", test.errno, named)
			}
		}
	}
}
