//go:build linux

package main

import (
	"fmt"
	"unsafe"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"golang.org/x/sys/unix"
)

// longFilter returns a classic filter that compares the word at an offset with
// many values that it never has, and then accepts.
func longFilter(offset, accept uint32, rules int) *unix.SockFprog {
	var filter []unix.SockFilter
	for i := range rules {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 0x7770000 + uint32(i), Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: accept})
	return &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
}

// runSeccomp makes system calls through a long seccomp filter of its own thread.
func runSeccomp(o options) error {
	const secondArgument, rules = 24, 1300
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	filter := longFilter(secondArgument, unix.SECCOMP_RET_ALLOW, rules)
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(filter))); errno != 0 {
		return fmt.Errorf("install the filter: %w", errno)
	}
	fmt.Println(programs.Ready)
	return useCPU(o.duration, callGetpgid)
}

// runSocketFilter sends datagrams through a long classic filter on its own socket.
func runSocketFilter(o options) error {
	const payload, wholePacket, rules = 8, 0xffff, 60 // as many as net.core.optmem_max admits
	fd, err := loopbackSocket()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, longFilter(payload, wholePacket, rules)); err != nil {
		return fmt.Errorf("attach the filter: %w", err)
	}
	fmt.Println(programs.Ready)
	return useCPU(o.duration, func() error { return sendToSelf(fd) })
}
