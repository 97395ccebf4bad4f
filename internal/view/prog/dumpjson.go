package prog

import (
	"fmt"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// ProgramDumpJSON is a dump under its program's heading. Insns holds bytecode
// instructions, or the functions of the machine code.
type ProgramDumpJSON struct {
	ProgramInfo
	Insns []programEntryJSON `json:"insns"`
}

// programEntryJSON has the fields that bpftool gives to an instruction or a function.
type programEntryJSON struct {
	Proto string                   `json:"proto,omitempty"`
	Name  string                   `json:"name,omitempty"`
	Insns []programInstructionJSON `json:"insns,omitempty"`
	programLineJSON
	Disasm  string              `json:"disasm,omitempty"`
	Comment string              `json:"comment,omitempty"`
	Opcodes *programOpcodesJSON `json:"opcodes,omitempty"`
}

type programLineJSON struct {
	Source *string `json:"src,omitempty"`
	File   string  `json:"file,omitempty"`
	Number int     `json:"line_num,omitempty"`
	Column int     `json:"line_col,omitempty"`
}

type programOpcodesJSON struct {
	Code string   `json:"code"`
	Src  string   `json:"src_reg"`
	Dst  string   `json:"dst_reg"`
	Off  []string `json:"off"`
	Imm  []string `json:"imm"`
}

type programInstructionJSON struct {
	programLineJSON
	PC        string   `json:"pc"`
	Operation string   `json:"operation"`
	Operands  []string `json:"operands"`
	Comment   string   `json:"comment,omitempty"`
	Opcodes   []string `json:"opcodes,omitempty"`
}

// JSON returns the dump in the shape that bpftool gives it.
func (d *ProgramDump) JSON() ProgramDumpJSON {
	out := ProgramDumpJSON{ProgramInfo: d.Info}
	for n := range d.Code.Program.Funcs {
		f, lines := d.Code.Function(n), programLineTable(d.Code.Program.LoadedLines(n))
		if d.jited {
			out.Insns = append(out.Insns, programEntryJSON{Proto: f.Signature, Name: f.Symbol, Insns: d.machineCodeJSON(f, lines)})
		} else {
			out.Insns = append(out.Insns, d.bytecodeJSON(f, lines)...)
		}
	}
	return out
}

func (d *ProgramDump) lineJSON(line bpfprog.Line, ok bool) (out programLineJSON) {
	if ok {
		out.Source = &line.Text
	}
	if ok && d.linum {
		out.File, out.Number, out.Column = line.File, line.Number, line.Column
	}
	return out
}

func (d *ProgramDump) bytecodeJSON(f *listing.Function, lines programLineTable) []programEntryJSON {
	entries := make([]programEntryJSON, len(f.Bytecode))
	for i := range f.Bytecode {
		in := &f.Bytecode[i]
		entries[i] = programEntryJSON{programLineJSON: d.lineJSON(lines.atBytecode(in)), Disasm: in.Text, Comment: in.Comment}
		if i == 0 {
			entries[i].Proto = f.Signature
		}
		if d.opcodes {
			b := programHexBytes(d.Code.Program.InsnBytes(in.BPFInsn))
			entries[i].Opcodes = &programOpcodesJSON{b[0], fmt.Sprintf("0x%x", in.Src), fmt.Sprintf("0x%x", in.Dst), b[2:4], b[4:]}
		}
	}
	return entries
}

func (d *ProgramDump) machineCodeJSON(f *listing.Function, lines programLineTable) []programInstructionJSON {
	insts := make([]programInstructionJSON, len(f.Insts))
	for i := range f.Insts {
		in := &f.Insts[i]
		insts[i] = programInstructionJSON{
			programLineJSON: d.lineJSON(lines.atInstruction(f, in)), PC: fmt.Sprintf("0x%x", in.Offset),
			Operation: in.Mnemonic, Operands: programOperands(in.Text[len(in.Mnemonic):]), Comment: in.Comment,
		}
		if d.opcodes {
			insts[i].Opcodes = programHexBytes(in.Bytes)
		}
	}
	return insts
}

// programOperands splits at the commas outside brackets.
func programOperands(s string) []string {
	operands, depth, start := []string{}, 0, 0
	for i, c := range s + "," {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			depth--
		case c == ',' && (depth == 0 || i == len(s)) && i > 0:
			operands, start = append(operands, strings.TrimSpace(s[start:i])), i+1
		}
	}
	return operands
}

func programHexBytes(code []byte) []string {
	texts := make([]string, len(code))
	for i, b := range code {
		texts[i] = fmt.Sprintf("0x%02x", b)
	}
	return texts
}
