package disasm_test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/disasm/disasmtest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestGapsOfTheLibraryEqualObjdump(t *testing.T) {
	x86 := "f30f1efa c5f877 c5fc77 0f01ca 0f01cb 6690 0f1f440000 662e0f1f840000000000 3effe1 f3c3 cc " +
		"48c7c0ffffffff 48b9ffffffffff7f0000 6aff 83ff8c 41c74500ffffffff 4863fe 4898 4899 4c8b042500000000 " +
		"65480304251000000f f0480fb137 f0480fc137 c4e2e8f5c9 c4e271f7ca 664c0f38f6e7 f34c0f38f6e7 480fc7f2 " +
		"c5fd6f0510000000 62e265403b6007 62f37d403f403f00 62f365a925e201 6272ad18a8e8 c4e3f96bc920 d1e0 " +
		"f3aa f348a5 0fb94016 660fae30 f3480f1ec8 db6c2420 ddd8 0f188fc0010000 e800000000 ebfe 0f84fa000000"
	code, err := hex.DecodeString(strings.ReplaceAll(x86, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	for _, syntax := range []disasm.Syntax{disasm.ATT, disasm.Intel} {
		disasmtest.CompareWithObjdump(t, disasm.AMD64, syntax, code, 0xffffffffc0001000)
	}
}

func TestARM64ExtensionsEqualObjdump(t *testing.T) {
	words := []uint32{0xd503245f, 0xd503249f, 0xd503233f, 0xd50323bf, 0xd65f0bff, 0xd503229f, 0xd538d08a, 0xd5384100, 0}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		r := random.Uint32()
		words = append(words,
			0x38200000|r&0xc0df73ff, // ldadd and its kin
			0x38208000|r&0xc0df03ff, // swp
			0x38bfc000|r&0xc00003ff, // ldapr
			0x08a07c00|r&0xc05f83ff, // cas
			0x08207c00|r&0x405e83fe, // casp
			0x19000000|r&0xc05ff3ff, // stlur, ldapur
			0x14000000|r&0x83ffffff, // b, bl
			0x34000000|r&0x83ffffff, // cbz, tbz
			0x10000000|r&0xe0ffffff, // adr, adrp
		)
	}
	code, _ := binary.Append(nil, binary.LittleEndian, words)
	disasmtest.CompareWithObjdump(t, disasm.ARM64, disasm.ATT, code, 0xffff800080001004)
}

// glibc has hand-written AVX2 and AVX-512 besides what compilers emit. Its end
// holds most of that.
func TestGlibcEqualsObjdump(t *testing.T) {
	f, err := elf.Open("/lib/x86_64-linux-gnu/libc.so.6")
	if err != nil {
		testenv.Missing(t, "needs Debian's x86-64 glibc: %v", err)
	}
	defer f.Close()
	text := f.Section(".text")
	code, err := text.Data()
	if err != nil {
		t.Fatal(err)
	}
	insts := disasm.Decode(disasm.AMD64, disasm.ATT, code, 0)
	start := insts[len(insts)*4/5].Addr
	for _, syntax := range []disasm.Syntax{disasm.ATT, disasm.Intel} {
		disasmtest.CompareWithObjdump(t, disasm.AMD64, syntax, code[start:], text.Addr+start)
	}
}
