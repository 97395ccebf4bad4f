package disasm

import (
	"bytes"
	"encoding/binary"
)

// MayEndInCall reports whether BPF JIT code could end with a call, or with a
// no-op of the kind that the kernel patches into one.
func MayEndInCall(arch Arch, code []byte) bool {
	n := len(code)
	if arch == ARM64 {
		const nop = 0xd503201f
		if n < arm64Length {
			return false
		}
		word := binary.LittleEndian.Uint32(code[n-arm64Length:])
		return word == nop || arm64Flow(word) == Call
	}
	direct := n >= 5 && code[n-5] == 0xe8
	indirect := n >= 2 && code[n-2] == 0xff && code[n-1]&0xf8 == 0xd0
	return direct || indirect || bytes.HasSuffix(code, []byte("\x0f\x1f\x44\x00\x00"))
}

// X86Starts marks the offsets in code at which instructions start, and its end.
func X86Starts(code []byte) []bool {
	starts := make([]bool, len(code)+1)
	for at := 0; at <= len(code); {
		starts[at] = true
		e, ok := parseX86(code[at:])
		if !ok {
			break
		}
		at += e.length
	}
	return starts
}
