package disasm

// ARM64Constants follows the constants that arm64 code builds 16 bits at a
// time, which is how the BPF JIT loads the addresses of helpers and maps. The
// zero value is ready to use.
type ARM64Constants struct {
	reg   uint32
	value uint64
	valid bool
}

// Step takes the next instruction, at pc. If that is a direct branch, or a
// branch to the register that was just filled, it returns the target.
func (c *ARM64Constants) Step(word uint32, pc uint64) (target uint64, ok bool) {
	const (
		moveWide   = 0x12800000
		movn, movz = 0, 2
	)
	wasValid := c.valid
	c.valid = false
	switch {
	case word&0x1f800000 == moveWide:
		reg, shift := word&31, word>>21&3*16
		bits := uint64(word>>5&0xffff) << shift
		switch word >> 29 & 3 {
		case movn:
			c.value, c.valid = ^bits, true
		case movz:
			c.value, c.valid = bits, true
		default:
			c.value, c.valid = c.value&^(0xffff<<shift)|bits, wasValid && reg == c.reg
		}
		if word>>31 == 0 {
			c.value &= 0xffffffff
		}
		c.reg = reg
	case word&0x7c000000 == 0x14000000: // b, bl
		return pc + uint64(int64(int32(word<<6)>>4)), true
	case word&0xffdffc1f == 0xd61f0000: // br, blr
		return c.value, wasValid && word>>5&31 == c.reg
	}
	return 0, false
}
