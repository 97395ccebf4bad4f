//go:build linux

package main

import (
	"io"
	"os"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// emptyHook is a hook for a program that does nothing, so that all of its cost is the hook's.
type emptyHook struct {
	spec    ebpf.ProgramSpec
	verdict int32
	attach  attacher
	trigger func() error
}

type attacher func(*ebpf.Program) (io.Closer, error)

const (
	probedSymbol = "main.probed"
	cgroupRoot   = "/sys/fs/cgroup"
	tcOK         = 0
	xdpPass      = 2
	cgroupAllow  = 1
	wholePacket  = -1
)

var (
	kprobeSpec      = ebpf.ProgramSpec{Type: ebpf.Kprobe}
	tracepointSpec  = ebpf.ProgramSpec{Type: ebpf.TracePoint}
	kprobeMultiSpec = ebpf.ProgramSpec{Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceKprobeMulti}
	getsidSymbol    = strings.Replace(getpgidSymbol, "getpgid", "getsid", 1)
)

// emptyHooks has the hooks by name. Nothing triggers those called idle.
var emptyHooks = map[string]emptyHook{
	"uprobe":       {kprobeSpec, 0, uprobe((*link.Executable).Uprobe, probedSymbol), callProbed},
	"uretprobe":    {kprobeSpec, 0, uprobe((*link.Executable).Uretprobe, probedSymbol), callProbed},
	"uprobe-idle":  {kprobeSpec, 0, uprobe((*link.Executable).Uprobe, "main.runHold"), doNothing},
	"uprobe-multi": {ebpf.ProgramSpec{Type: ebpf.Kprobe, AttachType: ebpf.AttachTraceUprobeMulti}, 0, attachUprobeMulti, callProbed},

	"kprobe":          {kprobeSpec, 0, kprobe(link.Kprobe, getpgidSymbol), callGetpgid},
	"kretprobe":       {kprobeSpec, 0, kprobe(link.Kretprobe, getpgidSymbol), callGetpgid},
	"kprobe-idle":     {kprobeSpec, 0, kprobe(link.Kprobe, getsidSymbol), doNothing},
	"kretprobe-idle":  {kprobeSpec, 0, kprobe(link.Kretprobe, getsidSymbol), doNothing},
	"kprobe-inside":   {kprobeSpec, 0, attachInside, callGetpgid},
	"kprobe-multi":    {kprobeMultiSpec, 0, kprobeMulti(link.KprobeMulti), callGetpgid},
	"kretprobe-multi": {kprobeMultiSpec, 0, kprobeMulti(link.KretprobeMulti), callGetpgid},

	"fentry": {tracingSpec(ebpf.AttachTraceFEntry, getpgidSymbol), 0, attachTracing, callGetpgid},
	"fexit":  {tracingSpec(ebpf.AttachTraceFExit, getpgidSymbol), 0, attachTracing, callGetpgid},
	"lsm":    {ebpf.ProgramSpec{Type: ebpf.LSM, AttachType: ebpf.AttachLSMMac, AttachTo: "task_getpgid"}, 0, attachLSM, callGetpgidOfInit},

	"tracepoint":      {tracepointSpec, 0, tracepoint("raw_syscalls", "sys_enter"), callGetpgid},
	"syscall":         {tracepointSpec, 0, tracepoint("syscalls", "sys_enter_getpgid"), callGetpgid},
	"idle-tracepoint": {tracepointSpec, 0, tracepoint("oom", "mark_victim"), doNothing},
	"syscall-exit":    {tracepointSpec, 0, tracepoint("syscalls", "sys_exit_getpgid"), callGetpgid},
	"net-tracepoint":  {tracepointSpec, 0, tracepoint("net", "netif_receive_skb"), sendToLoopback},
	"raw-tracepoint":  {ebpf.ProgramSpec{Type: ebpf.RawTracepoint}, 0, attachRawTracepoint, callGetpgid},
	"btf-tracepoint":  {tracingSpec(ebpf.AttachTraceRawTp, "sys_enter"), 0, attachTracing, callGetpgid},

	"tc":     {ebpf.ProgramSpec{Type: ebpf.SchedCLS}, tcOK, attachFilter, sendToLoopback},
	"tcx":    {ebpf.ProgramSpec{Type: ebpf.SchedCLS}, tcOK, attachTCX, sendToLoopback},
	"xdp":    {ebpf.ProgramSpec{Type: ebpf.XDP}, xdpPass, hooks["xdp"].attach, sendToLoopback},
	"cgroup": {ebpf.ProgramSpec{Type: ebpf.CGroupSKB}, cgroupAllow, attachCgroup, sendToLoopback},
	"socket": {ebpf.ProgramSpec{Type: ebpf.SocketFilter}, wholePacket, attachSocket, sendToFiltered},
}

func tracingSpec(attach ebpf.AttachType, target string) ebpf.ProgramSpec {
	return ebpf.ProgramSpec{Type: ebpf.Tracing, AttachType: attach, AttachTo: target}
}

func uprobe(attach func(*link.Executable, string, *ebpf.Program, *link.UprobeOptions) (link.Link, error), symbol string) attacher {
	return func(p *ebpf.Program) (io.Closer, error) {
		self, err := ownExecutable()
		if err != nil {
			return nil, err
		}
		return attach(self, symbol, p, nil)
	}
}

func attachUprobeMulti(p *ebpf.Program) (io.Closer, error) {
	self, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	return self.UprobeMulti([]string{probedSymbol}, p, nil)
}

var ownExecutable = sync.OnceValues(func() (*link.Executable, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return link.OpenExecutable(path)
})

func kprobe(attach func(string, *ebpf.Program, *link.KprobeOptions) (link.Link, error), symbol string) attacher {
	return func(p *ebpf.Program) (io.Closer, error) { return attach(symbol, p, nil) }
}

// attachInside probes the first instruction that ftrace does not serve, which takes a trap or a jump.
func attachInside(p *ebpf.Program) (attachment io.Closer, err error) {
	const afterFtrace, limit = 10, 32
	for offset := uint64(afterFtrace); offset < limit; offset++ {
		if attachment, err = link.Kprobe(getpgidSymbol, p, &link.KprobeOptions{Offset: offset}); err == nil {
			break
		}
	}
	return attachment, err
}

func kprobeMulti(attach func(*ebpf.Program, link.KprobeMultiOptions) (link.Link, error)) attacher {
	return func(p *ebpf.Program) (io.Closer, error) {
		return attach(p, link.KprobeMultiOptions{Symbols: []string{getpgidSymbol}})
	}
}

func tracepoint(category, name string) attacher {
	return func(p *ebpf.Program) (io.Closer, error) { return link.Tracepoint(category, name, p, nil) }
}

func attachRawTracepoint(p *ebpf.Program) (io.Closer, error) {
	return link.AttachRawTracepoint(link.RawTracepointOptions{Name: "sys_enter", Program: p})
}

func attachTracing(p *ebpf.Program) (io.Closer, error) {
	return link.AttachTracing(link.TracingOptions{Program: p})
}

func attachLSM(p *ebpf.Program) (io.Closer, error) {
	return link.AttachLSM(link.LSMOptions{Program: p})
}

func attachCgroup(p *ebpf.Program) (io.Closer, error) {
	return link.AttachCgroup(link.CgroupOptions{Path: cgroupRoot, Attach: ebpf.AttachCGroupInetEgress, Program: p})
}

func attachSocket(p *ebpf.Program) (io.Closer, error) {
	fd, err := filteredSocket()
	if err != nil {
		return nil, err
	}
	return socketFilter(fd), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ATTACH_BPF, p.FD())
}

// socketFilter is the descriptor of a socket that has a filter.
type socketFilter int

func (fd socketFilter) Close() error {
	return unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_DETACH_BPF, 0)
}

var filteredSocket = sync.OnceValues(loopbackSocket)

func sendToFiltered() error {
	fd, err := filteredSocket()
	if err != nil {
		return err
	}
	return sendToSelf(fd)
}

func doNothing() error { return nil }

func callProbed() error {
	for range 200 {
		spinResult = probed(spinResult)
	}
	return nil
}

//go:noinline
func probed(x uint64) uint64 {
	x ^= x << 13
	return x ^ x>>7
}

// callGetpgidOfInit asks about another process, which takes the security modules' consent.
func callGetpgidOfInit() error { return getpgidOf(1) }
