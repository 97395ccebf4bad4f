//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

const loopbackIndex = 1

var getpgidSymbol = map[string]string{"amd64": "__x64_sys_getpgid", "arm64": "__arm64_sys_getpgid"}[runtime.GOARCH]

type hook struct {
	attach  func(*ebpf.Program) (io.Closer, error)
	trigger func() error
}

var hooks = map[string]hook{
	"kprobe": {func(p *ebpf.Program) (io.Closer, error) {
		return link.Kprobe(getpgidSymbol, p, nil)
	}, callGetpgid},
	"fentry": {func(p *ebpf.Program) (io.Closer, error) {
		return link.AttachTracing(link.TracingOptions{Program: p})
	}, callGetpgid},
	"tracepoint": {func(p *ebpf.Program) (io.Closer, error) {
		return link.Tracepoint("syscalls", "sys_enter_getpgid", p, nil)
	}, callGetpgid},
	"xdp": {func(p *ebpf.Program) (io.Closer, error) {
		return link.AttachXDP(link.XDPOptions{Program: p, Interface: loopbackIndex, Flags: link.XDPGenericMode})
	}, sendToLoopback},
	"tc": {attachTC, sendToLoopback},
}

func needGuest() error {
	if os.Getenv("BPFPROF_GUEST") == "" {
		return errors.New("attach affects the whole machine: run it under scripts/guest-run, which sets BPFPROF_GUEST")
	}
	return nil
}

func runAttached(o options) error {
	if err := needGuest(); err != nil {
		return err
	}
	if len(o.hooks) == 0 || slices.ContainsFunc(o.hooks, func(name string) bool { return hooks[name].attach == nil }) {
		return fmt.Errorf("attach takes one or more of %v", slices.Sorted(maps.Keys(hooks)))
	}
	loaded, err := load(programs.Hooks, func(spec *ebpf.CollectionSpec) {
		spec.Programs["on_fentry"].AttachTo = getpgidSymbol
		maps.DeleteFunc(spec.Programs, func(name string, _ *ebpf.ProgramSpec) bool {
			return !slices.Contains(o.hooks, name[len("on_"):])
		})
	})
	if err != nil {
		return err
	}
	defer loaded.Close()
	for _, name := range o.hooks {
		attachment, err := hooks[name].attach(loaded.Programs["on_"+name])
		if err != nil {
			return fmt.Errorf("attach %s: %w", name, err)
		}
		defer attachment.Close()
	}
	fmt.Println(programs.Ready)
	turns := 0
	return useCPU(o.duration, func() error {
		name := o.hooks[turns%len(o.hooks)]
		turns++
		if err := hooks[name].trigger(); err != nil {
			return fmt.Errorf("trigger %s: %w", name, err)
		}
		return nil
	})
}

func callGetpgid() error { return getpgidOf(0) }

func getpgidOf(pid int) error {
	for range 200 {
		if _, err := unix.Getpgid(pid); err != nil {
			return err
		}
	}
	return nil
}

// sendToLoopback sends datagrams to a socket of its own, which drops what it cannot hold.
func sendToLoopback() error {
	fd, err := loopbackSocket()
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return sendToSelf(fd)
}

func loopbackSocket() (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	return fd, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
}

func sendToSelf(fd int) error {
	self, err := unix.Getsockname(fd)
	for i := 0; i < 100 && err == nil; i++ {
		err = unix.Sendto(fd, packet[:], 0, self)
	}
	return err
}
