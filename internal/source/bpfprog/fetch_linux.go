package bpfprog

import (
	"fmt"
	"runtime"
	"strings"

	ebpfbtf "github.com/cilium/ebpf/btf"
)

// Fetcher reads programs from the running kernel. It remembers what it has
// reported, so use one for each recording. The zero value is ready to use. A
// Fetcher is not safe for concurrent use.
type Fetcher struct {
	btfs       map[uint32]*BTF // those in recentBTFs
	recentBTFs recentIDs
	kernelBTFs map[uint32]*BTF
	maps       map[uint32]mapInfo
	watch      watcher
}

// Fetch reads the program behind fd, which the caller closes. It also returns
// the program's BTF unless it did so recently; write that before the program.
// Call NameCallees on the result.
func (f *Fetcher) Fetch(fd int) (p *Program, newBTF *BTF, err error) {
	l, err := readLinear(fd)
	if err != nil {
		return nil, nil, fmt.Errorf("read BPF program info: %w", err)
	}
	p = newProgram(l)
	btf := f.btfs[p.BTFID]
	if btf == nil && p.BTFID != 0 {
		// Without the right to read BTF, the code is still worth having.
		btf, _ = readBTF(p.BTFID)
		newBTF = btf
	}
	if btf != nil {
		setIn(&f.btfs, btf.ID, btf)
		delete(f.btfs, f.recentBTFs.use(btf.ID, writerBTFWindow))
	}
	p.bind(btf)
	f.describeMaps(p)
	p.target = f.loadTarget(p)
	if p.target.point.Hook != "" {
		p.addAttachPoint(p.target.point)
	}
	f.watch.add(p)
	return p, newBTF, nil
}

// FetchID is Fetch for the program with the given id. If that is gone, the
// error matches fs.ErrNotExist.
func (f *Fetcher) FetchID(id uint32) (p *Program, newBTF *BTF, err error) {
	err = withProgram(id, func(fd int) (err error) {
		p, newBTF, err = f.Fetch(fd)
		return err
	})
	if err != nil {
		return nil, nil, fmt.Errorf("BPF program %d: %w", id, err)
	}
	return p, newBTF, nil
}

// NameCallees adds to a fetched program the names of the helpers, kfuncs and
// kernel variables that it refers to. It works after the program is gone, so
// close the descriptor before waiting for kallsyms.
func (f *Fetcher) NameCallees(p *Program, syms KernelSymbols) {
	p.nameCallees(syms, runtime.GOARCH, func(btfID uint32) string { return f.vmlinuxBTF().funcName(btfID) })
}

// readLinear asks for the sizes of a program's arrays, then for the arrays.
func readLinear(fd int) (linear, error) {
	sizes := linear{order: native}
	if err := objectInfo(fd, sizes.raw[:]); err != nil {
		return linear{}, err
	}
	var pins pinned
	defer pins.Unpin()
	l := linear{order: native}
	for i, layout := range arrayLayouts {
		if sizes.claimedSize(i) == 0 {
			continue
		}
		l.arrays[i] = make([]byte, sizes.claimedSize(i))
		native.PutUint64(l.raw[layout.pointer:], pins.addr(l.arrays[i]))
		native.PutUint32(l.raw[layout.count:], sizes.u32(layout.count))
		if layout.recordSize != 0 {
			native.PutUint32(l.raw[layout.recordSize:], sizes.u32(layout.recordSize))
		}
	}
	if err := objectInfo(fd, l.raw[:]); err != nil {
		return linear{}, err
	}
	for i, layout := range arrayLayouts {
		// A map can be bound between the two calls.
		native.PutUint32(l.raw[layout.count:], sizes.u32(layout.count))
		if native.Uint64(l.raw[layout.pointer:]) == 0 {
			l.arrays[i] = nil
		}
	}
	l.dropUnfilled()
	return l, nil
}

// btfInfo is struct bpf_btf_info.
type btfInfo [32]byte

func (i *btfInfo) size() uint32   { return native.Uint32(i[8:]) }
func (i *btfInfo) inKernel() bool { return native.Uint32(i[28:]) != 0 }

func readBTF(id uint32) (*BTF, error) {
	handle, err := ebpfbtf.NewHandleFromID(ebpfbtf.ID(id))
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	var sizes, info btfInfo
	if err := objectInfo(handle.FD(), sizes[:]); err != nil {
		return nil, err
	}
	var pins pinned
	defer pins.Unpin()
	data := make([]byte, sizes.size())
	native.PutUint64(info[:], pins.addr(data))
	native.PutUint32(info[8:], sizes.size())
	if err := objectInfo(handle.FD(), info[:]); err != nil {
		return nil, err
	}
	btf, err := parseBTF(id, data)
	if err != nil {
		return nil, err
	}
	btf.inKernel = sizes.inKernel()
	return btf, nil
}

// programBTF returns the BTF of a loaded program, or nil.
func (f *Fetcher) programBTF(progID uint32) *BTF {
	var info [infoSize]byte
	if withProgram(progID, func(fd int) error { return objectInfo(fd, info[:]) }) != nil {
		return nil
	}
	return f.anyBTF(native.Uint32(info[infoBTFID:]))
}

// vmlinuxBTFID is the id of the kernel's own BTF, which is registered first.
const vmlinuxBTFID = 1

func (f *Fetcher) vmlinuxBTF() *BTF {
	if btf := f.anyBTF(vmlinuxBTFID); btf != nil && btf.inKernel {
		return btf
	}
	return nil
}

// anyBTF returns the BTF of a program, the kernel or a module, or nil. The
// kernel's takes megabytes, so it is kept only until a quiet Refresh.
func (f *Fetcher) anyBTF(id uint32) *BTF {
	if btf := f.btfs[id]; btf != nil || id == 0 {
		return btf
	}
	btf, ok := f.kernelBTFs[id]
	if !ok {
		btf, _ = readBTF(id)
		if btf != nil && !btf.inKernel {
			return btf
		}
		if btf != nil && id != vmlinuxBTFID {
			btf.base = f.vmlinuxBTF()
		}
		setIn(&f.kernelBTFs, id, btf)
	}
	return btf
}

// loadTarget names what a tracing, LSM or extension program was loaded for.
func (f *Fetcher) loadTarget(p *Program) target {
	objID, typeID := p.info.u32(infoAttachBTFObj), p.info.u32(infoAttachBTFID)
	if typeID == 0 {
		return target{}
	}
	btf := f.anyBTF(objID)
	if btf == nil {
		return target{}
	}
	t := target{point: loadedFor(btf.typeByID(typeID))}
	if btf.inKernel && btf.funcName(typeID) != "" {
		t.trampoline = uint64(objID)<<32 | kernelTargetBit | uint64(typeID)
		t.function = strings.Clone(btf.funcName(typeID))
	}
	return t
}
