package testrun

import (
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// These calls are made directly. The library's test run hides the kernel's duration when there
// is a context, and its updates take values of one Go type, not bytes of any size.

func bpf[Attr any](command uintptr, attr *Attr) error {
	_, _, errno := unix.Syscall(unix.SYS_BPF, command, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr))
	if errno != 0 {
		return errno
	}
	return nil
}

// start returns nil for an empty slice, as the kernel demands.
func start(b []byte) *byte {
	if len(b) == 0 {
		return nil
	}
	return &b[0]
}

func update(m *ebpf.Map, key, value []byte) error {
	return bpf(unix.BPF_MAP_UPDATE_ELEM, &struct {
		fd         uint64
		key, value *byte
		flags      uint64
	}{fd: uint64(m.FD()), key: start(key), value: start(value)})
}

func updateBatch(m *ebpf.Map, keys, values []byte, count int) error {
	return bpf(unix.BPF_MAP_UPDATE_BATCH, &struct {
		inBatch, outBatch uint64
		keys, values      *byte
		count, fd         uint32
		entryFlags, flags uint64
	}{keys: start(keys), values: start(values), count: uint32(count), fd: uint32(m.FD())})
}

// testRun is the kernel's argument for BPF_PROG_TEST_RUN.
type testRun struct {
	fd, returned            uint32
	dataInSize, dataOutSize uint32
	dataIn, dataOut         *byte
	repeat, duration        uint32
	ctxInSize, _            uint32
	ctxIn                   *byte
}

func newTestRun(program *ebpf.Program, packet, context []byte) testRun {
	return testRun{
		fd:     uint32(program.FD()),
		dataIn: start(packet), dataInSize: uint32(len(packet)),
		ctxIn: start(context), ctxInSize: uint32(len(context)),
	}
}

func (r *testRun) run() error { return bpf(unix.BPF_PROG_TEST_RUN, r) }
