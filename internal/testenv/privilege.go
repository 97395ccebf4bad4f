package testenv

import (
	"os"
	"runtime"
	"testing"
)

// NeedLinux ends the test on another system.
func NeedLinux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		Missing(t, "needs Linux")
	}
}

// NeedRoot ends the test unless it runs as root on Linux.
func NeedRoot(t testing.TB) {
	t.Helper()
	NeedLinux(t)
	if os.Geteuid() != 0 {
		Missing(t, "needs root")
	}
}

// NeedBPF ends the test unless it may load BPF programs, look them up by id, see their
// addresses and sample the kernel.
func NeedBPF(t testing.TB) {
	t.Helper()
	NeedRoot(t)
	if err := probeBPF(); err != nil {
		Missing(t, "needs BPF: %v", err)
	}
	NeedSampling(t)
}

// NeedSampling ends the test unless it may sample its own processes: their user code,
// and as root the kernel too.
func NeedSampling(t testing.TB) {
	t.Helper()
	NeedLinux(t)
	if err := probeSampling(); err != nil {
		Missing(t, "needs perf_event_open: %v", err)
	}
}
