//go:build linux

package main

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"structs"
	"unsafe"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// load loads an object, after edit has changed it, and prints its programs.
func load(object programs.Object, edit func(*ebpf.CollectionSpec)) (*ebpf.Collection, error) {
	spec, err := object.Spec()
	if err != nil {
		return nil, err
	}
	if edit != nil {
		edit(spec)
	}
	loaded, err := ebpf.NewCollection(spec)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(loaded.Programs)) {
		if err := announce(name, loaded.Programs[name]); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

func announce(name string, p *ebpf.Program) error {
	info, err := describe(name, p)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(info)
}

// describe takes one system call, where the library's Info would outlast a brief program.
func describe(name string, p *ebpf.Program) (programs.Loaded, error) {
	const maxFuncs = 4
	var addrs [maxFuncs]uint64
	var sizes [maxFuncs]uint32
	info := struct { // the start of struct bpf_prog_info
		_              structs.HostLayout
		_, id          uint32
		tag            [8]byte
		_              [88]byte
		nAddrs, nSizes uint32
		addrs          *[maxFuncs]uint64
		sizes          *[maxFuncs]uint32
	}{nAddrs: maxFuncs, nSizes: maxFuncs, addrs: &addrs, sizes: &sizes}
	attr := struct {
		_        structs.HostLayout
		fd, size uint32
		info     unsafe.Pointer
	}{fd: uint32(p.FD()), size: uint32(unsafe.Sizeof(info)), info: unsafe.Pointer(&info)}
	if err := bpf(unix.BPF_OBJ_GET_INFO_BY_FD, unsafe.Pointer(&attr), unsafe.Sizeof(attr)); err != nil {
		return programs.Loaded{}, fmt.Errorf("describe %s: %w", name, err)
	}
	l := programs.Loaded{Program: name, ID: info.id, Tag: hex.EncodeToString(info.tag[:])}
	if addrs[0] != 0 {
		l.Addrs, l.Sizes = addrs[:info.nAddrs], sizes[:info.nSizes]
	}
	return l, nil
}

var packet [64]byte

// testRun runs p n times. Preemption is blocked meanwhile: a signal cuts the runs short,
// and the kernel does not say how many it made.
func testRun(p *ebpf.Program, n int) error {
	attr := struct {
		_                structs.HostLayout
		fd, _, sizeIn, _ uint32
		in               *[64]byte
		_                uint64
		repeat, _        uint32
	}{fd: uint32(p.FD()), sizeIn: uint32(len(packet)), in: &packet, repeat: uint32(n)}
	blocked, old := unix.Sigset_t{}, unix.Sigset_t{}
	blocked.Val[0] = 1 << (unix.SIGURG - 1) // the Go runtime's preemption signal
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &old); err != nil {
		return err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) //nolint:errcheck // the same call just worked
	err := bpf(unix.BPF_PROG_TEST_RUN, unsafe.Pointer(&attr), unsafe.Sizeof(attr))
	runtime.KeepAlive(p)
	if err != nil && err != unix.EINTR { //nolint:errorlint // a bare errno
		return fmt.Errorf("test run: %w", err)
	}
	return nil
}

func bpf(command uintptr, attr unsafe.Pointer, size uintptr) error {
	if _, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(attr), size); errno != 0 {
		return errno
	}
	return nil
}
