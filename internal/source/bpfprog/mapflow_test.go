package bpfprog

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// A recording may hold any bytes where the verifier's output should be.
func TestAnyBytecodeCanBeFollowed(t *testing.T) {
	opcodes := []byte{0x05, 0x06, 0x07, 0x0f, 0x15, 0x18, 0x61, 0x79, 0x7a, 0x7b, 0x85, 0x8d, 0x95, 0xb7, 0xbf, 0xdb}
	small := rapid.Int16Range(-12, 12)
	rapid.Check(t, func(t *rapid.T) {
		p := richProgram()
		p.callees[callee{imm: 1}] = "htab_map_lookup_elem"
		p.Bytecode = nil
		for range rapid.IntRange(0, 40).Draw(t, "length") {
			p.Bytecode = append(p.Bytecode, rapid.SampledFrom(opcodes).Draw(t, "opcode"), rapid.Byte().Draw(t, "registers"))
			p.Bytecode = le.AppendUint16(p.Bytecode, uint16(small.Draw(t, "offset")))
			p.Bytecode = le.AppendUint32(p.Bytecode, uint32(small.Draw(t, "immediate")))
		}
		insns := slices.Collect(p.Insns())
		for _, in := range insns {
			use, isUse := p.mapFlow().calls[in.Index]
			if isUse && (!in.IsKernelCall() || use.Map != nil && use.Map != p.Map(use.Map.ID)) {
				t.Errorf("%+v uses %+v", in, use)
			}
		}
	})
}
