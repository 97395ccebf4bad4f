package bpfprog

import (
	"bytes"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// findLineSkew returns by how much the addresses of lines are too high. On x86,
// some kernels with control-flow integrity count from the start of the hash
// that precedes each function, for all but the function's first line. The
// addresses then miss the starts of instructions.
func (p *Program) findLineSkew() uint64 {
	const enoughCode = 4096
	fits := map[uint64]bool{0: true, 5: true, 16: true} // none, kCFI, FineIBT
	for i := range p.Funcs {
		f := &p.Funcs[i]
		if !isX86Prologue(f.Code) || !fits[5] && !fits[16] {
			return 0
		}
		code := f.Code[:min(len(f.Code), enoughCode)]
		starts := disasm.X86Starts(code)
		for n := f.firstLine + 1; n < f.endLine; n++ {
			offset := p.reportedLineAddr(n) - f.Addr
			if offset >= enoughCode-16 {
				break
			}
			for skew := range fits {
				fits[skew] = fits[skew] && offset-skew < uint64(len(code)) && starts[offset-skew]
			}
		}
	}
	skews := []uint64{0, 5, 16}
	return skews[max(0, slices.IndexFunc(skews, func(skew uint64) bool { return fits[skew] }))]
}

// isX86Prologue recognizes endbr64, and the no-op that leaves room for a trampoline.
func isX86Prologue(code []byte) bool {
	return bytes.HasPrefix(code, []byte("\xf3\x0f\x1e\xfa")) || bytes.HasPrefix(code, []byte("\x0f\x1f\x44\x00\x00"))
}
