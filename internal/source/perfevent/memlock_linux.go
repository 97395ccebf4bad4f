package perfevent

import (
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// spareUID is a user id that no account has.
const spareUID = 1<<32 - 3

// bpfCountsAsLocked reports whether the kernel is older than 5.11. It then adds a user's
// rings and BPF objects together, and holds the sum against each loader's ulimit -l.
var bpfCountsAsLocked = sync.OnceValue(func() bool {
	var names unix.Utsname
	_ = unix.Uname(&names) // it cannot fail
	var major, minor int
	_, err := fmt.Sscanf(unix.ByteSliceToString(names.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major < 5 || major == 5 && minor < 11)
})

// sparingLoaders runs mapRing so that root's BPF loaders, whose limit is 64 KB by
// default, are not charged for the ring. The kernel charges the thread's real user.
func sparingLoaders(mapRing func()) {
	if !bpfCountsAsLocked() || unix.Geteuid() != 0 {
		mapRing()
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	uid := unix.Getuid()
	setRealUser(spareUID)
	defer setRealUser(uintptr(uid))
	mapRing()
}

// setRealUser affects this thread alone, unlike syscall.Setresuid. Without CAP_SETUID it does nothing.
func setRealUser(uid uintptr) {
	const unchanged = ^uintptr(0)
	_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, uid, unchanged, unchanged)
}
