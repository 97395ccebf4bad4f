// Package disasm turns x86-64, arm64 and BPF instructions into text: machine
// code as GNU objdump prints it, and bytecode as the verifier does.
package disasm

import (
	"fmt"
	"strconv"
	"strings"
)

// Arch is an instruction set.
type Arch uint8

// The instruction sets that Decode knows.
const (
	AMD64 Arch = iota + 1
	ARM64
)

// ParseArch takes the name that uname or Go gives an architecture.
func ParseArch(name string) (Arch, bool) {
	switch name {
	case "x86_64", "amd64":
		return AMD64, true
	case "aarch64", "arm64":
		return ARM64, true
	}
	return 0, false
}

// Syntax is a way to write x86 instructions. Other architectures ignore it.
type Syntax uint8

// The syntaxes.
const (
	ATT Syntax = iota
	Intel
)

// ParseSyntax takes the argument of objdump's -M.
func ParseSyntax(name string) (Syntax, error) {
	switch name {
	case "", "att":
		return ATT, nil
	case "intel":
		return Intel, nil
	}
	return 0, fmt.Errorf("unknown disassembler style %q: use att or intel", name)
}

// Flow is what an instruction does to the flow of control.
type Flow uint8

// The kinds of flow.
const (
	Next   Flow = iota // it goes on to the next instruction
	Jump               // always
	Branch             // on a condition
	Call
	Return
)

// Inst is one machine instruction.
type Inst struct {
	Addr     uint64
	Len      int
	Mnemonic string // with its prefixes
	// Operands leaves out Target, which always comes last, so that the caller
	// can print a name or a label in its place.
	Operands string
	Flow     Flow

	// Target is the destination of a direct jump or call, or on arm64 the
	// address of a literal or page.
	Target    uint64
	HasTarget bool

	// Ref is an address or wide constant that the instruction uses and that may
	// have a name, or 0. It is also the destination of an indirect jump or call
	// where the preceding instructions give that away.
	Ref uint64

	// Undecoded marks bytes that are no known instruction. Len is still right
	// if they are a valid one.
	Undecoded bool
}

// Text returns the instruction with target in the place of its Target.
func (in *Inst) Text(target string) string {
	const mnemonicWidth = 6
	operands := in.Operands
	if in.HasTarget {
		operands += target
	}
	if operands == "" {
		return in.Mnemonic
	}
	return in.Mnemonic + strings.Repeat(" ", max(1, mnemonicWidth+1-len(in.Mnemonic))) + operands
}

// String returns the instruction as objdump prints it for raw bytes.
func (in *Inst) String() string { return in.Text(hex(in.Target)) }

// Decode decodes all of code, which is at addr. The lengths of the instructions
// add up to that of code.
func Decode(arch Arch, syntax Syntax, code []byte, addr uint64) []Inst {
	insts := make([]Inst, 0, len(code)/4+1)
	var state arm64State
	for len(code) > 0 {
		var in Inst
		if arch == ARM64 {
			in = state.decode(code, addr)
		} else {
			in = decodeX86(code, addr, syntax)
		}
		in.Addr = addr
		insts = append(insts, in)
		code, addr = code[in.Len:], addr+uint64(in.Len)
	}
	return insts
}

func undecoded(code []byte) Inst {
	bytes := make([]string, len(code))
	for i, b := range code {
		bytes[i] = hex(uint64(b))
	}
	return Inst{Len: len(code), Mnemonic: ".byte", Operands: strings.Join(bytes, ","), Undecoded: true}
}

func hex(v uint64) string { return "0x" + strconv.FormatUint(v, 16) }

func signedHex(v int64) string {
	if v < 0 {
		return "-" + hex(uint64(-v))
	}
	return hex(uint64(v))
}
