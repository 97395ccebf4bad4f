//go:build linux

package recorder

import (
	"debug/elf"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A kernelMemory reads the running kernel's code, as patched, from /proc/kcore.
type kernelMemory struct {
	core  *elf.File
	clock int32
}

func openKernelMemory(clock int32) (*kernelMemory, error) {
	core, err := elf.Open("/proc/kcore")
	if err != nil {
		return nil, err
	}
	return &kernelMemory{core, clock}, nil
}

// payload returns the PrivateKernelCode payload for a range, or nil if that cannot be read.
func (k *kernelMemory) payload(addr, size uint64) []byte {
	for _, segment := range k.core.Progs {
		offset := addr - segment.Vaddr
		if segment.Type != elf.PT_LOAD || offset >= segment.Filesz {
			continue
		}
		code := make([]byte, min(size, segment.Filesz-offset))
		if _, err := segment.ReadAt(code, int64(offset)); err == nil {
			return kernelsym.EncodeCode(addr, perfevent.Now(k.clock), code)
		}
	}
	return nil
}

// newStubs returns the trampolines and other generated code that sideBand
// announces and leaves in place. Programs carry their own code.
func newStubs(sideBand []byte) map[uint64]uint64 {
	sizes := map[uint64]uint64{}
	for rec := range perffile.Records(sideBand) {
		if rec.Type != perffile.RecordKsymbol {
			continue
		}
		if symbol, _ := rec.Ksymbol(); symbol.Unregister {
			delete(sizes, symbol.Addr)
		} else if !strings.HasPrefix(symbol.Name, programPrefix) {
			sizes[symbol.Addr] = uint64(symbol.Len)
		}
	}
	return sizes
}
