package bpfprog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"unsafe"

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

type idAttr struct{ id, next, flags uint32 }

// IDs lists the loaded programs. It needs CAP_SYS_ADMIN.
func IDs() ([]uint32, error) {
	ids, err := listIDs(unix.BPF_PROG_GET_NEXT_ID, 0)
	if err != nil {
		return ids, fmt.Errorf("list BPF programs: %w", err)
	}
	return ids, nil
}

func listIDs(cmd uintptr, after uint32) ([]uint32, error) {
	var ids []uint32
	attr := struct{ id, next uint32 }{id: after}
	for {
		if _, err := bpf(cmd, &attr); errors.Is(err, unix.ENOENT) {
			return ids, nil
		} else if err != nil {
			return ids, err
		}
		ids = append(ids, attr.next)
		attr.id, attr.next = attr.next, 0
	}
}

// OpenID returns a descriptor that keeps a program loaded until it is closed.
// It is one system call that never sleeps, does not allocate and does not enter
// the Go scheduler. The error is a bare errno: ENOENT if the program is gone,
// EPERM without CAP_SYS_ADMIN.
func OpenID(id uint32) (fd int, err error) {
	attr := idAttr{id: id}
	r, _, errno := unix.RawSyscall(unix.SYS_BPF, unix.BPF_PROG_GET_FD_BY_ID, uintptr(unsafe.Pointer(&attr)), 4)
	if errno != 0 {
		return -1, errno
	}
	return int(r), nil
}

// withObject calls use with a descriptor for a program, map, link or BTF object.
func withObject(cmd uintptr, id uint32, use func(fd int) error) error {
	fd, err := bpf(cmd, &idAttr{id: id})
	if err != nil {
		return err
	}
	return errors.Join(use(fd), unix.Close(fd))
}

// objectInfo exchanges an object's info structure with the kernel.
func objectInfo(fd int, info []byte) error {
	var pins pinned
	defer pins.Unpin()
	_, err := bpf(unix.BPF_OBJ_GET_INFO_BY_FD, &struct {
		fd, size uint32
		info     uint64
	}{uint32(fd), uint32(len(info)), pins.addr(info)})
	return err
}

// lookupU32 reads an element of a map whose keys and values have 32 bits.
func lookupU32(fd int, key uint32) (uint32, error) {
	var pins pinned
	defer pins.Unpin()
	buf := make([]byte, 8)
	native.PutUint32(buf, key)
	addr := pins.addr(buf)
	_, err := bpf(unix.BPF_MAP_LOOKUP_ELEM, &struct {
		fd, _      uint32
		key, value uint64
	}{fd: uint32(fd), key: addr, value: addr + 4})
	return native.Uint32(buf[4:]), err
}
