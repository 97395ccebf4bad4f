package disasm_test

import (
	"encoding/binary"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

func TestUnknownInstructionKeepsItsLength(t *testing.T) {
	// An AMX tile load, which has no name here, and a return.
	insts := disasm.Decode(disasm.AMD64, disasm.ATT, []byte{0xc4, 0xe2, 0x7b, 0x4b, 0x44, 0x08, 0x10, 0xc3}, 0)
	if len(insts) != 2 || insts[0].Len != 7 || insts[1].Flow != disasm.Return {
		t.Errorf("got %+v", insts)
	}
}

func TestAddressesBuiltInRegisters(t *testing.T) {
	code, _ := binary.Append(nil, binary.LittleEndian, []uint32{
		0x9281ddea, // mov  x10, #0xfffffffffffff110
		0xf2a1042a, // movk x10, #0x821, lsl #16
		0xf2d0000a, // movk x10, #0x8000, lsl #32
		0xd63f0140, // blr  x10
		0xd63f0140, // blr  x10, which the call before may have changed
		0xb0000000, // adrp x0, 0x2000
		0x91004000, // add  x0, x0, #0x10
	})
	const helper = 0xffff80000821f110
	for i, in := range disasm.Decode(disasm.ARM64, disasm.ATT, code, 0x1000) {
		if want := []uint64{0, 0, helper, helper, 0, 0, 0x2010}[i]; in.Ref != want {
			t.Errorf("%v refers to %#x, want %#x", &in, in.Ref, want)
		}
	}
}

// These are too new for the bpftool that the end-to-end tests compare with, or
// cannot be loaded in them.
func TestBytecodeText(t *testing.T) {
	for want, in := range map[string]disasm.BPFInsn{
		"(db) r1 = load_acquire((u64 *)(r2 +8))": {Op: 0xdb, Dst: 1, Src: 2, Off: 8, Imm: 0x100},
		"(c3) store_release((u32 *)(r1 -4), r2)": {Op: 0xc3, Dst: 1, Src: 2, Off: -4, Imm: 0x110},
		"(bf) r1 = addr_space_cast(r2, 1, 0)":    {Op: 0xbf, Dst: 1, Src: 2, Off: 1, Imm: 1 << 16},
		"(bf) r0 = &(void __percpu *)(r0)":       {Op: 0xbf, Off: -1},
		"(e5) may_goto pc+3":                     {Op: 0xe5, Off: 3},
		"(2f) r0 uh*= r2":                        {Op: 0x2f, Src: 2, Off: 1},
		"(27) r0 sh*= -3":                        {Op: 0x27, Off: 2, Imm: -3},
		"(8d) callx r2":                          {Op: 0x8d, Dst: 2},
		"(85) call pc+?":                         {Op: 0x85, Src: 1, Imm: 1},
		"(2c) unknown dst=0 src=2 off=1 imm=0":   {Op: 0x2c, Src: 2, Off: 1},
		"(0d) gotox r3":                          {Op: 0x0d, Dst: 3},
		"(c2) nospec":                            {Op: 0xc2},
		"(28) r0 = *(u16 *)skb[12]":              {Op: 0x28, Imm: 12},
		"(85) call unknown#1234":                 {Op: 0x85, Imm: 1234},
		"(85) call bpf_get_current_task#35":      {Op: 0x85, Imm: 35},
		"(fb) lock *(u64 *)(r5 +24) += r4":       {Op: 0xfb, Dst: 5, Src: 4, Off: 24},
		"(f7) unknown dst=1 src=0 off=0 imm=0":   {Op: 0xf7, Dst: 1},
	} {
		if got, _ := in.Text(disasm.Operands{}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// If a field changes and the text does not, an instruction prints as its neighbour.
func TestEveryFieldShowsInTheText(t *testing.T) {
	for op := range 256 {
		byText := map[string]disasm.BPFInsn{}
		for fields := range 3 * 4 * 5 * 4 {
			in := disasm.BPFInsn{
				Op: uint8(op), Dst: uint8(fields % 3), Src: []uint8{0, 3, 4, 7}[fields/3%4],
				Off: []int16{0, 1, 2, 8, -1}[fields/12%5], Imm: []int32{0, 2, 16, 0x40}[fields/60],
			}
			if _, takesAddress := in.SubprogramStart(); takesAddress {
				continue // the kernel keeps notes of its own in the offset
			}
			text, _ := in.Text(disasm.Operands{})
			if other, ok := byText[text]; ok {
				t.Errorf("%+v and %+v are both %q", in, other, text)
			}
			byText[text] = in
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xf3\x0f\x1e\xfa\x62\xf3\x65\xa9\x25\xe2\x01\xc5\xf8\x77\x48\xc7\xc0\xff\xff\xff\xff\xd8\xc0\xf3\xa4"))
	f.Add([]byte("\x18\x11\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x5f\x24\x03\xd5\x00\x00\x00\x90"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, mode := range []struct {
			arch   disasm.Arch
			syntax disasm.Syntax
		}{{disasm.AMD64, disasm.ATT}, {disasm.AMD64, disasm.Intel}, {disasm.ARM64, disasm.ATT}} {
			next := uint64(0x1000)
			for _, in := range disasm.Decode(mode.arch, mode.syntax, code, next) {
				if in.Addr != next || in.Len < 1 || in.String() == "" {
					t.Fatalf("at %#x: %+v", next, in)
				}
				next += uint64(in.Len)
			}
			if next != 0x1000+uint64(len(code)) {
				t.Fatalf("decoded up to %#x of %d bytes", next, len(code))
			}
		}
		for in := range disasm.BPFInsns(code, binary.LittleEndian) {
			if text, _ := in.Text(disasm.Operands{Callee: "f"}); text == "" {
				t.Fatalf("no text for %+v", in)
			}
		}
	})
}
