package prog

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// ProgramDump is a program's code in bpftool's layouts.
type ProgramDump struct {
	Info ProgramInfo
	Code listing.ProgramCode
	DumpLayout
}

// DumpLayout is what bpftool's words after "prog dump" choose.
type DumpLayout struct {
	jited, linum, opcodes bool
	syntax                disasm.Syntax
}

// ParseDumpLayout takes "xlated" or "jited", the words after the selector, and a disassembler style.
func ParseDumpLayout(level string, words []string, style string) (DumpLayout, error) {
	for _, word := range words {
		if word != "linum" && word != "opcodes" {
			return DumpLayout{}, fmt.Errorf("expected linum or opcodes, not %q", word)
		}
	}
	syntax, err := disasm.ParseSyntax(style)
	return DumpLayout{level == "jited", slices.Contains(words, "linum"), slices.Contains(words, "opcodes"), syntax}, err
}

// Apply gives programs the layout. It fails, with cause and cure, if one lacks that code.
func (l DumpLayout) Apply(programs []ProgramDump) error {
	for i := range programs {
		d := &programs[i]
		d.DumpLayout = l
		d.Code.Syntax = l.syntax
		if reason := whyNoDump(d); reason != "" {
			return fmt.Errorf("program %d: %s", d.Info.ID, reason)
		}
		if !l.jited {
			d.Code.Arch = 0
		}
	}
	return nil
}

func whyNoDump(d *ProgramDump) string {
	p := d.Code.Program
	switch {
	case p == nil:
		return "the recording does not have its code; record it with bpfprof, as root"
	case !d.jited && p.Bytecode != nil, d.jited && p.Funcs[0].Code != nil && d.Code.Arch != 0:
		return ""
	case p.Hidden:
		return "the kernel hid its code; run as root, after 'sysctl kernel.kptr_restrict=1'"
	case !d.jited:
		return "the recording has no bytecode: perf does not save it, but bpfprof record does; try 'dump jited'"
	case p.JITSize == 0:
		return "it has no JIT code, because it is interpreted; try 'dump xlated'"
	case p.Funcs[0].Code == nil:
		return "the recording lacks its JIT code; bpfprof record saves it"
	}
	return "bpfprof disassembles only x86-64 and arm64"
}

// programLineTable hands out the entries of a line table as the code reaches them.
type programLineTable []bpfprog.Line

func (t *programLineTable) next(reached func(bpfprog.Line) bool) (line bpfprog.Line, ok bool) {
	for len(*t) > 0 && reached((*t)[0]) {
		line, ok, *t = (*t)[0], true, (*t)[1:]
	}
	line.Text = strings.TrimLeft(line.Text, " \t\r\v\f")
	return line, ok
}

func (t *programLineTable) atBytecode(in *listing.Bytecode) (bpfprog.Line, bool) {
	return t.next(func(l bpfprog.Line) bool { return l.Insn <= in.Index })
}

func (t *programLineTable) atInstruction(f *listing.Function, in *listing.Instruction) (bpfprog.Line, bool) {
	return t.next(func(l bpfprog.Line) bool { return l.Addr != 0 && l.Addr <= f.Addr+in.Offset })
}

// WriteProgramDumps writes the code of programs, each under a heading if there are several.
func WriteProgramDumps(w io.Writer, dumps []ProgramDump) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for i := range dumps {
		d := &dumps[i]
		if i > 0 {
			out.WriteByte('\n')
		}
		if len(dumps) > 1 {
			out.WriteString(programHeading(&d.Info) + "\n")
		}
		for n := range d.Code.Program.Funcs {
			f, lines := d.Code.Function(n), programLineTable(d.Code.Program.LoadedLines(n))
			if f.Signature != "" {
				out.WriteString(safetext.String(f.Signature) + ":\n")
			}
			if d.jited {
				d.writeMachineCode(out, f, lines)
			} else {
				d.writeBytecode(out, f, lines)
			}
		}
	}
	return out.Flush()
}

func (d *ProgramDump) writeLine(out *bufio.Writer, line bpfprog.Line) {
	s := "; " + line.Text
	if d.linum {
		s += fmt.Sprintf(" [file:%s line_num:%d line_col:%d]", line.File, line.Number, line.Column)
	}
	parts := strings.Split(s, "\t") // tabs are harmless, and bpftool keeps them
	for i, part := range parts {
		parts[i] = safetext.String(part)
	}
	out.WriteString(strings.Join(parts, "\t") + "\n")
}

func (d *ProgramDump) writeBytecode(out *bufio.Writer, f *listing.Function, lines programLineTable) {
	for i := range f.Bytecode {
		in := &f.Bytecode[i]
		if line, ok := lines.atBytecode(in); ok {
			d.writeLine(out, line)
		}
		fmt.Fprintf(out, "%4d: %s\n", in.Index, safetext.String(in.Text))
		if d.opcodes {
			fmt.Fprintf(out, "       % x\n", d.Code.Program.InsnBytes(in.BPFInsn))
		}
	}
}

func (d *ProgramDump) writeMachineCode(out *bufio.Writer, f *listing.Function, lines programLineTable) {
	out.WriteString(safetext.String(f.Symbol) + ":\n")
	for i := range f.Insts {
		in := &f.Insts[i]
		if line, ok := lines.atInstruction(f, in); ok {
			d.writeLine(out, line)
		}
		text := in.Text
		if in.Comment != "" {
			text = fmt.Sprintf("%-*s  ; %s", listing.CommentColumn, text, in.Comment)
		}
		fmt.Fprintf(out, "%4x:\t%s\n", in.Offset, safetext.String(text))
		if d.opcodes {
			fmt.Fprintf(out, "\t% x\n", in.Bytes)
		}
	}
	out.WriteByte('\n')
}
