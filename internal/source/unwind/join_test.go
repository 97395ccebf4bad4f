package unwind

import (
	"strings"
	"testing"
)

// framePointerChain does what the kernel does, on the whole stack.
func (s step) framePointerChain() []uint64 {
	mem := memory{base: s.regs.values[amd64.sp], data: s.stack}
	frames := []uint64{s.regs.values[amd64.pc]}
	for fp := s.regs.values[amd64.fp]; len(frames) < 127; {
		caller, ok := mem.read(fp + 8)
		if !ok {
			break
		}
		frames = append(frames, caller)
		fp, _ = mem.read(fp)
	}
	return frames
}

// fits reports whether frames are the start of whole, where a Gap stands for any number.
func fits(frames, whole []uint64) bool {
	switch {
	case len(frames) == 0:
		return true
	case len(whole) == 0:
		return false
	case frames[0] == Gap:
		return fits(frames[1:], whole) || fits(frames, whole[1:])
	}
	return frames[0] == whole[0] && fits(frames[1:], whole[1:])
}

// At every instruction and wherever the copy ends, the chain may only add the true callers.
func TestChainAddsOnlyTrueCallers(t *testing.T) {
	for _, command := range []string{"gcc -O0", "gcc -O2 -fno-omit-frame-pointer", "gcc -O2 -fomit-frame-pointer"} {
		t.Run(command, func(t *testing.T) {
			p, steps := trace(t, command)
			u := New(amd64)
			extended := 0
			for _, s := range steps {
				whole, _ := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack}, 127)
				chain := s.framePointerChain()
				for size := 0; size < min(len(s.stack), 512); size += 24 {
					alone, _ := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack[:size]}, 127)
					joined, _ := u.Unwind(nil, p, &s.regs, Stack{Copy: s.stack[:size], Chain: chain}, 127)
					if len(joined) < len(alone) || !fits(joined, whole) {
						t.Fatalf("with %d bytes: %x; want the start of %x, and at least %x", size, joined, whole, alone)
					}
					if len(joined) > len(alone) {
						extended++
					}
				}
			}
			if extended == 0 && !strings.Contains(command, " -fomit") {
				t.Error("the chain never added callers")
			}
		})
	}
}
