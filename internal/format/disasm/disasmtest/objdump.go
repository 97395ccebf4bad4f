// Package disasmtest checks disassembly against GNU objdump.
package disasmtest

import (
	"fmt"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

var comment = regexp.MustCompile(`\s+(# |//|; ).*`)

// CompareWithObjdump fails the test unless each instruction of code, which is
// at addr, reads as it does in objdump, apart from spacing and comments.
func CompareWithObjdump(t testing.TB, arch disasm.Arch, syntax disasm.Syntax, code []byte, addr uint64) {
	t.Helper()
	want := objdump(t, arch, syntax, code, addr)
	insts := disasm.Decode(arch, syntax, code, addr)
	if len(insts) != len(want) {
		t.Errorf("%d instructions, objdump has %d", len(insts), len(want))
	}
	mismatches := 0
	for _, in := range insts {
		if got := squeeze(in.String()); got != want[in.Addr] || in.Undecoded {
			t.Errorf("%x (% x): got %q, objdump has %q", in.Addr, code[in.Addr-addr:][:in.Len], got, want[in.Addr])
			if mismatches++; mismatches == 20 {
				return
			}
		}
	}
}

func objdump(t testing.TB, arch disasm.Arch, syntax disasm.Syntax, code []byte, addr uint64) map[uint64]string {
	t.Helper()
	tool, args := "x86_64-linux-gnu-objdump", []string{"-m", "i386:x86-64"}
	if arch == disasm.ARM64 {
		tool, args = "aarch64-linux-gnu-objdump", []string{"-m", "aarch64"}
	} else if syntax == disasm.Intel {
		args = append(args, "-M", "intel")
	}
	if native, _ := disasm.ParseArch(runtime.GOARCH); native == arch {
		tool = "objdump"
	}
	s := testenv.New(t)
	args = append(args, "-Dz", "-b", "binary", "--no-show-raw-insn", fmt.Sprintf("--adjust-vma=%#x", addr), s.Write("code", code))
	texts := map[uint64]string{}
	for line := range strings.Lines(s.Output(testenv.Tool(t, tool), args...)) {
		address, text, _ := strings.Cut(line, ":\t")
		if at, err := strconv.ParseUint(strings.TrimSpace(address), 16, 64); err == nil {
			texts[at] = squeeze(comment.ReplaceAllString(text, ""))
		}
	}
	return texts
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), " ") }
