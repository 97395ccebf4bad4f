package bpfprog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// native is this machine's byte order as a value that equals binary.BigEndian
// or binary.LittleEndian, which binary.NativeEndian does not.
var native = func() binary.ByteOrder {
	if binary.NativeEndian.Uint16([]byte{0, 1}) == 1 {
		return binary.BigEndian
	}
	return binary.LittleEndian
}()

// bpf makes one bpf(2) call with the given part of union bpf_attr.
func bpf[Attr any](cmd uintptr, attr *Attr) (int, error) {
	r, _, errno := unix.Syscall(unix.SYS_BPF, cmd, uintptr(unsafe.Pointer(attr)), unsafe.Sizeof(*attr))
	if errno != 0 {
		return -1, errno
	}
	return int(r), nil
}

// pinned holds buffers in place while the kernel has their addresses as integers.
type pinned struct{ runtime.Pinner }

func (p *pinned) addr(b []byte) uint64 {
	if len(b) == 0 {
		return 0
	}
	p.Pin(&b[0])
	return uint64(uintptr(unsafe.Pointer(&b[0])))
}

// IDs lists the loaded programs. It needs CAP_SYS_ADMIN.
func IDs() ([]uint32, error) {
	var ids []uint32
	var last ebpf.ProgramID
	for {
		id, err := ebpf.ProgramGetNextID(last)
		if errors.Is(err, fs.ErrNotExist) {
			return ids, nil
		} else if err != nil {
			return ids, fmt.Errorf("list BPF programs: %w", err)
		}
		ids = append(ids, uint32(id))
		last = id
	}
}

// OpenID returns a descriptor that keeps a program loaded until it is closed.
// It is one system call that never sleeps, does not allocate and does not enter
// the Go scheduler. The error is a bare errno: ENOENT if the program is gone,
// EPERM without CAP_SYS_ADMIN.
func OpenID(id uint32) (fd int, err error) {
	r, _, errno := unix.RawSyscall(unix.SYS_BPF, unix.BPF_PROG_GET_FD_BY_ID, uintptr(unsafe.Pointer(&id)), 4)
	if errno != 0 {
		return -1, errno
	}
	return int(r), nil
}

// withProgram calls use with a descriptor for a program.
func withProgram(id uint32, use func(fd int) error) error {
	fd, err := OpenID(id)
	if err != nil {
		return err
	}
	return errors.Join(use(fd), unix.Close(fd))
}

// objectInfo exchanges an object's info structure with the kernel. cilium/ebpf
// hides those bytes, and recordings store them.
func objectInfo(fd int, info []byte) error {
	var pins pinned
	defer pins.Unpin()
	_, err := bpf(unix.BPF_OBJ_GET_INFO_BY_FD, &struct {
		fd, size uint32
		info     uint64
	}{uint32(fd), uint32(len(info)), pins.addr(info)})
	return err
}
