package usym

import (
	"debug/elf"
	"encoding/binary"
)

// Caller is Symbol for a return address. A call that never returns may be the
// last instruction of its function, so the address may start the next one. But
// kernels and runtimes also plant the start of a function as a return address.
func (o *Object) Caller(offset uint64) (Symbol, bool) {
	at, ok := o.Symbol(offset)
	if ok && (at.Start < offset || !o.followsCall(offset)) {
		return at, true
	}
	return o.Symbol(offset - 1)
}

// IsSolid reports whether Symbol gives the same for all of the function at a file offset.
func (o *Object) IsSolid(offset uint64) bool {
	addr, mapped := o.file.Address(offset)
	sym, named := o.symbols().Lookup(addr)
	return mapped && named && o.symbols().IsSolid(sym)
}

// followsCall reports whether the bytes before a file offset can be a call.
func (o *Object) followsCall(offset uint64) bool {
	const longest = 7
	code, _ := o.Code(offset-longest, longest)
	if len(code) < longest {
		return false
	}
	switch o.Machine() {
	case elf.EM_X86_64, elf.EM_386:
		const direct, indirect, operation = 0xe8, 0xff, 2
		for _, size := range []int{2, 3, 4, 6, 7} {
			if insn := code[longest-size:]; insn[0] == indirect && insn[1]>>3&7 == operation {
				return true
			}
		}
		return code[longest-5] == direct
	case elf.EM_AARCH64:
		insn := binary.LittleEndian.Uint32(code[longest-4:])
		return insn>>26 == 0x25 || insn&0xfeff0000 == 0xd63f0000 // bl; blr and its signing forms
	}
	return true
}
