package disasm

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// libraryText decodes with x/arch, whose text follows the objdump of 2014, and
// brings that up to date.
func libraryText(code []byte, e *x86Encoding) (t x86Text, ok bool) {
	defer func() {
		if recover() != nil { // x/arch indexes out of range on some malformed instructions
			ok = false
		}
	}()
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 || inst.Len != len(code) {
		return t, false
	}
	for i, arg := range inst.Args {
		if mem, isMem := arg.(x86asm.Mem); isMem && mem.Base == 0 && mem.Index == 0 {
			mem.Base = x86asm.RAX // x/arch prints nothing for address 0; operand replaces this
			inst.Args[i] = mem
		}
	}
	words := strings.Fields(maskSpacing.Replace(x86asm.GNUSyntax(inst, 0, nil)))
	if last := words[len(words)-1]; len(words) > 1 && (last[0] < 'a' || last[0] > 'z') {
		words = words[:len(words)-1]
		for _, text := range splitOperands(last) {
			t.operands = append(t.operands, e.operand(text, &inst))
		}
	}
	t.att, t.prefixes = words[len(words)-1], e.prefixText(words[:len(words)-1], &inst)
	if len(t.operands) > 1 && strings.HasPrefix(t.operands[0].text, "{") && strings.HasPrefix(t.operands[1].text, "$") {
		t.operands[0], t.operands[1] = t.operands[1], t.operands[0]
	}
	t.rename(&inst, e)
	return t, true
}

var maskSpacing = strings.NewReplacer(" {%", "{%", " {z", "{z")

// memorySize returns the size of the memory operand, which x/arch omits for some instructions.
func (e *x86Encoding) memorySize(inst *x86asm.Inst) int {
	switch inst.Op {
	case x86asm.PREFETCHT0, x86asm.PREFETCHT1, x86asm.PREFETCHT2, x86asm.PREFETCHNTA, x86asm.PREFETCHW,
		x86asm.CLFLUSH, x86asm.INVLPG:
		return 1
	case x86asm.FLD, x86asm.FSTP, x86asm.FBLD, x86asm.FBSTP:
		return cmp.Or(inst.MemBytes, 10)
	}
	return inst.MemBytes
}

// splitOperands splits at the commas outside parentheses.
func splitOperands(s string) []string {
	operands := make([]string, 0, 3)
	start, inside := 0, false
	for i := range len(s) {
		switch c := s[i]; {
		case c == '(' || c == ')':
			inside = c == '('
		case c == ',' && !inside:
			operands, start = append(operands, s[start:i]), i+1
		}
	}
	return append(operands, s[start:])
}

// operand converts one operand of the library's text. Addresses are taken from
// the encoding, because x/arch gets some wrong under VEX.
func (e *x86Encoding) operand(text string, inst *x86asm.Inst) x86Operand {
	var op x86Operand
	text, op.indirect = strings.CutPrefix(text, "*")
	if i := strings.IndexByte(text, '{'); i > 0 {
		text, op.suffix = text[:i], text[i:]
	}
	switch {
	case text[0] == '$':
		op.text = text
		if text[1] == '-' {
			op.text = "$" + hex(uint64(e.imm)&(1<<operandBits(inst)-1))
		}
	case text[0] == '{', text[0] == '%' && !strings.Contains(text, ":"):
		op.text = text
	case e.hasMemory():
		op.memory = e.memory(e.memorySize(inst))
		for _, arg := range inst.Args {
			if mem, ok := arg.(x86asm.Mem); ok && e.vex != 0 {
				op.memory.disp = mem.Disp // EVEX scales it by the operand's size
			}
		}
		if i := strings.Index(text, "mm"); i > 0 { // a vector of indexes
			op.memory.index, _, _ = strings.Cut(strings.TrimSuffix(text[i-1:], ")"), ",")
			op.memory.size = 4 << (e.rex / rexW)
		}
	case strings.Contains(text, ":("): // an operand of a string instruction
		segment, base, _ := strings.Cut(strings.Trim(text, "%)"), ":(%")
		op.memory = x86Memory{segment: segment, base: base, size: operandBits(inst) / 8}
	case e.opcode&0xfc == 0xa0:
		op.memory = x86Memory{segment: e.segment(), disp: e.imm}
	default:
		op.text = text
	}
	return op
}

// operandBits returns the width at which an instruction uses its immediate.
func operandBits(inst *x86asm.Inst) int {
	reg, isReg := inst.Args[0].(x86asm.Reg)
	switch {
	case inst.Op == x86asm.PUSH && inst.DataSize != 16:
		return 64
	case isReg && reg <= x86asm.R15B, !isReg && inst.MemBytes == 1, isReg && reg > x86asm.R15, byteStrings[inst.Op]:
		return 8
	}
	return inst.DataSize
}

var byteStrings = map[x86asm.Op]bool{
	x86asm.MOVSB: true, x86asm.CMPSB: true, x86asm.STOSB: true, x86asm.LODSB: true, x86asm.SCASB: true,
	x86asm.INSB: true, x86asm.OUTSB: true, x86asm.XLATB: true,
}

func (e *x86Encoding) prefixText(words []string, inst *x86asm.Inst) string {
	if len(e.legacy) == 0 && len(words) == 0 {
		return ""
	}
	flow, direct := e.flow()
	var text string
	for _, word := range words {
		switch {
		case word == "data32":
			word = "data16"
		case word == "rep" && !strings.Contains("MOVS STOS LODS INS OUTS", inst.Op.String()[:len(inst.Op.String())-1]):
			word = "repz"
		case word == "repn":
			word = "repnz"
		case word == "ds" && flow != Next && !direct:
			word = "notrack"
		}
		text += word + " "
	}
	// Segments other than fs and gs mean nothing in 64-bit code: they are padding.
	for _, p := range e.legacy {
		name := map[byte]string{0x2e: "cs ", 0x3e: "ds ", 0x26: "es ", 0x36: "ss "}[p]
		if name != "" && e.hasMemory() && flow == Next && !strings.Contains(text, name) {
			text += name
		}
	}
	return text
}

// x86Names gives today's AT&T and Intel mnemonics for the library's.
var x86Names = map[string][2]string{
	"callq": {"call", "call"}, "jmpq": {"jmp", "jmp"}, "retq": {"ret", "ret"}, "leaveq": {"leave", "leave"},
	"pushq": {"push", "push"}, "popq": {"pop", "pop"}, "pushfq": {"pushf", "pushf"}, "popfq": {"popf", "popf"},
	"enterq": {"enter", "enter"}, "xbeginq": {"xbegin", "xbegin"}, "movsxd": {"movslq", "movsxd"},
	"cdqe": {"cltq", "cdqe"}, "cqto": {"cqto", "cqo"}, "cltd": {"cltd", "cdq"}, "cwtl": {"cwtl", "cwde"},
	"cbtw": {"cbtw", "cbw"}, "cwtd": {"cwtd", "cwd"}, "lretq": {"lret", "retf"},
	"int3": {"int3", "int3"}, "icebp": {"int1", "int1"}, "lgdtl": {"lgdt", "lgdt"}, "lidtl": {"lidt", "lidt"},
	"sgdtl": {"sgdt", "sgdt"}, "sidtl": {"sidt", "sidt"},
}

// rename settles both mnemonics, and the operands that depend on them.
func (t *x86Text) rename(inst *x86asm.Inst, e *x86Encoding) {
	name := strings.ToLower(inst.Op.String())
	renamed, isRenamed := x86Names[t.att]
	switch op := e.opcode; {
	case isRenamed:
		t.att, t.intel = renamed[0], renamed[1]
	case e.table == 0 && (op&0xf8 == 0xb8 && e.rex&rexW != 0 || op&0xfc == 0xa0 && !e.hasPrefix(0x67)):
		t.att, t.intel = "movabs", "movabs"
	case e.table == 0 && op&0xf8 == 0xd8:
		t.intel = name
		t.numberStackTop(e)
	case e.table == 0 && (op >= 0xa4 && op <= 0xaf && op&0xfe != 0xa8 || op&0xfc == 0x6c):
		t.intel = name[:len(name)-1]
	case e.vex != 0 && e.table > 1 && op >= 0xf0: // BMI needs no size suffix
		t.att, t.intel = name, name
	case e.vex == 0x62 && e.table == 3 && op&0xde == 0x1e:
		t.foldPredicate(e, "vpcmp", integerPredicates[:])
	case e.vex != 0 && e.table == 1 && op == 0xc2:
		t.foldPredicate(e, "vcmp", floatPredicates[:])
	case name == "movzx" || name == "movsx" || len(t.att) == len(name)+1 && strings.HasPrefix(t.att, name):
		t.intel = name
	default:
		t.intel = t.att
	}
	t.impliedOne = e.table == 0 && e.opcode&0xfe == 0xd0
}

// numberStackTop writes st(0) where an x87 instruction encodes that register.
func (t *x86Text) numberStackTop(e *x86Encoding) {
	if e.hasMemory() || e.modRM&7 != 0 || len(t.operands) == 0 || t.operands[0].text != "%st" {
		return
	}
	encoded := 0
	if len(t.operands) == 2 && e.opcode&0xfd == 0xdc {
		encoded = 1
	}
	t.operands[encoded].text = "%st(0)"
}

var (
	integerPredicates = [...]string{"eq", "lt", "le", "", "neq", "nlt", "nle"}
	floatPredicates   = [...]string{
		"eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord", "eq_uq", "nge", "ngt", "false", "neq_oq", "ge", "gt",
		"true", "eq_os", "lt_oq", "le_oq", "unord_s", "neq_us", "nlt_uq", "nle_uq", "ord_s", "eq_us", "nge_uq",
		"ngt_uq", "false_os", "neq_os", "ge_oq", "gt_oq", "true_us",
	}
)

// foldPredicate moves a comparison's immediate into its mnemonic.
func (t *x86Text) foldPredicate(e *x86Encoding, stem string, predicates []string) {
	i := slices.IndexFunc(t.operands, func(op x86Operand) bool { return strings.HasPrefix(op.text, "$") })
	if i >= 0 && uint64(e.imm) < uint64(len(predicates)) && predicates[e.imm] != "" {
		t.att = stem + predicates[e.imm] + strings.TrimPrefix(t.att, stem)
		t.operands = slices.Delete(t.operands, i, i+1)
	}
	t.intel = t.att
}
