package disasm

import "strconv"

// x86Key picks an instruction of the two-byte table by all that follows the 0f.
type x86Key struct{ selector, opcode, modRM byte }

// x86Fixed has the instructions without operands that x/arch lacks or misreads.
var x86Fixed = map[x86Key]string{
	{0xf3, 0x1e, 0xfa}: "endbr64", {0xf3, 0x1e, 0xfb}: "endbr32",
	{0, 0x01, 0xca}: "clac", {0, 0x01, 0xcb}: "stac", {0, 0x01, 0xee}: "rdpkru", {0, 0x01, 0xef}: "wrpkru",
	{0, 0x01, 0xc1}: "vmcall", {0, 0x01, 0xc2}: "vmlaunch", {0, 0x01, 0xc3}: "vmresume", {0, 0x01, 0xc4}: "vmxoff",
	{0, 0x01, 0xd4}: "vmfunc", {0, 0x01, 0xd8}: "vmrun", {0, 0x01, 0xd9}: "vmmcall", {0, 0x01, 0xda}: "vmload",
	{0, 0x01, 0xdb}: "vmsave", {0, 0x01, 0xdc}: "stgi", {0, 0x01, 0xdd}: "clgi", {0, 0x01, 0xcf}: "encls",
	{0, 0x01, 0xd7}: "enclu", {0, 0x01, 0xe8}: "serialize", {0, 0x01, 0xc6}: "wrmsrns", {0, 0x01, 0xfc}: "clzero",
	{0, 0x01, 0xfd}: "rdpru", {0x66, 0x01, 0xcc}: "tdcall", {0x66, 0x01, 0xcf}: "seamcall",
	{0xf3, 0x01, 0xea}: "saveprevssp", {0xf3, 0x01, 0xe8}: "setssbsy", {0xf3, 0x01, 0xd9}: "vmgexit",
	{0xf3, 0x01, 0xfe}: "rmpadjust", {0xf2, 0x01, 0xff}: "pvalidate",
}

// x86Form is an instruction whose ModRM holds part of its opcode and its only operand.
type x86Form struct {
	selector, opcode, digit byte
	memory                  bool
}

var x86OneOperand = map[x86Form]string{
	{0, 0xc7, 6, false}: "rdrand", {0, 0xc7, 7, false}: "rdseed",
	{0xf3, 0xc7, 7, false}: "rdpid", {0xf3, 0x1e, 1, false}: "rdssp",
	{0xf3, 0xae, 5, false}: "incssp", {0x66, 0xae, 6, false}: "tpause", {0xf2, 0xae, 6, false}: "umwait",
	{0x66, 0xae, 6, true}: "clwb", {0x66, 0xae, 7, true}: "clflushopt", {0, 0x0d, 0, true}: "prefetch",
	{0, 0x1c, 0, true}: "cldemote", {0xf3, 0x01, 5, true}: "rstorssp",
}

// missingInstruction decodes what x/arch does not.
func (e *x86Encoding) missingInstruction() (x86Text, bool) {
	const nop, ud1, vzeroupper, addCarry = 0x90, 0xb9, 0x77, 0xf6
	switch {
	case e.vex == 0 && e.table == 0 && e.opcode == nop && e.rex == 0 && string(e.legacy) == "\x66":
		return plainX86("xchg", x86Operand{text: "%ax"}, x86Operand{text: "%ax"}), true
	case e.vex == 0xc4 && e.table == 3 && e.opcode&0xe8 == 0x68:
		return e.fma4(), true
	case e.vex == 0 && e.table == 2 && e.opcode == addCarry && e.selector == 0x66:
		return plainX86("adcx", e.integerOperand(), e.integerRegister(e.extended(e.digit(), rexR))), true
	case e.vex == 0 && e.table == 2 && e.opcode == addCarry && e.selector == 0xf3:
		return plainX86("adox", e.integerOperand(), e.integerRegister(e.extended(e.digit(), rexR))), true
	case e.table != 1, e.vex != 0 && e.opcode != vzeroupper:
		return x86Text{}, false
	case e.vex != 0 && e.wideVector:
		return plainX86("vzeroall"), true
	case e.vex != 0:
		return plainX86("vzeroupper"), true
	case e.opcode == ud1:
		return plainX86("ud1", e.integerOperand(), e.integerRegister(e.extended(e.digit(), rexR))), true
	}
	if name, ok := x86Fixed[x86Key{e.selector, e.opcode, e.modRM}]; ok {
		return plainX86(name), true
	}
	name, ok := x86OneOperand[x86Form{e.selector, e.opcode, e.digit(), e.hasMemory()}]
	if !ok {
		return x86Text{}, false
	}
	operand := e.integerOperand()
	operand.memory.size = 1
	switch name {
	case "rdssp", "incssp":
		name += string("dq"[e.rex/rexW])
	case "rdpid":
		operand.text = "%" + x86Regs64[e.extended(e.modRM, rexB)]
	case "rstorssp":
		operand.memory.size = 8
	}
	return plainX86(name, operand), true
}

func plainX86(name string, operands ...x86Operand) x86Text {
	return x86Text{att: name, intel: name, operands: operands}
}

func (e *x86Encoding) integerRegister(n byte) x86Operand {
	if e.rex&rexW != 0 {
		return x86Operand{text: "%" + x86Regs64[n]}
	}
	return x86Operand{text: "%" + x86Regs32[n]}
}

func (e *x86Encoding) integerOperand() x86Operand {
	if e.hasMemory() {
		return x86Operand{memory: e.memory(4 << (e.rex / rexW))}
	}
	return e.integerRegister(e.extended(e.modRM, rexB))
}

// fma4 decodes AMD's four-operand multiply-add, which glibc's libm carries.
func (e *x86Encoding) fma4() x86Text {
	kind := e.opcode & 3
	name := [...]string{"vfmadd", "vfmsub", "vfnmadd", "vfnmsub"}[e.opcode>>3&2|e.opcode>>2&1] +
		[...]string{"ps", "pd", "ss", "sd"}[kind]
	bank, size := "%xmm", [...]int{16, 16, 4, 8}[kind]
	if e.wideVector && kind < 2 {
		bank, size = "%ymm", 32
	}
	vector := func(n byte) x86Operand { return x86Operand{text: bank + strconv.Itoa(int(n))} }
	third, fourth := vector(e.extended(e.modRM, rexB)), vector(byte(e.imm)>>4)
	if e.hasMemory() {
		third = x86Operand{memory: e.memory(size)}
	}
	if e.rex&rexW != 0 {
		third, fourth = fourth, third
	}
	return plainX86(name, fourth, third, vector(e.vexReg), vector(e.extended(e.digit(), rexR)))
}
