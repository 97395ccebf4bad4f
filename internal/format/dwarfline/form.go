package dwarfline

import "github.com/bpfprof/bpfprof/internal/format/dwarfdata"

// form is how a value is encoded: a DW_FORM_* number.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// value is an attribute's number, whose meaning depends on its form. For an
// inline string it is the string's offset. The form is 0 if the attribute is absent.
type value struct {
	form form
	n    uint64
}

// layout holds what the sizes of forms depend on.
type layout struct {
	version, addressSize, offsetSize int
}

// sizeOf returns the size of a form that has a fixed one, or else -1.
func (l layout) sizeOf(f form) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return l.addressSize
	case formRefAddr:
		if l.version == 2 {
			return l.addressSize
		}
		return l.offsetSize
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return l.offsetSize
	}
	return -1
}

func (l layout) read(c *dwarfdata.Cursor, f form) value {
	if f == formIndirect {
		f = form(c.ULEB())
	}
	if size := l.sizeOf(f); size >= 0 {
		return value{f, c.Fixed(size)}
	}
	v := value{f, c.At}
	switch f {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.n = c.ULEB()
	case formSdata:
		v.n = uint64(c.SLEB())
	case formString:
		c.Text()
	case formBlock, formExprloc:
		c.Skip(c.ULEB())
	case formBlock1:
		c.Skip(c.Fixed(1))
	case formBlock2:
		c.Skip(c.Fixed(2))
	case formBlock4:
		c.Skip(c.Fixed(4))
	default:
		c.Failed = true
	}
	return v
}

// text returns a string value that was read from the section in.
func (u *unit) text(v value, in Section) string {
	f := u.file
	switch v.form {
	case formString:
		return f.textAt(in, v.n)
	case formStrp:
		return f.textAt(f.str, v.n)
	case formLineStrp:
		return f.textAt(f.lineStr, v.n)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		if offset, ok := u.indexed(f.strOffsets, u.root[atStrOffsetsBase].n, v.n, u.offsetSize); ok {
			return f.textAt(f.str, offset)
		}
	case formStrpSup, formGNUStrpAlt:
		if f.shared != nil {
			return f.shared.textAt(f.shared.str, v.n)
		}
	}
	return ""
}

// indexed reads one of the integers that start at base in a section.
func (u *unit) indexed(section Section, base, index uint64, size int) (uint64, bool) {
	at := base + index*uint64(size)
	c := u.file.cursor(section(at+uint64(size)), at)
	n := c.Fixed(size)
	return n, !c.Failed
}

// address reports false for a value that is not an address.
func (u *unit) address(v value) (uint64, bool) {
	switch v.form {
	case formAddr:
		return v.n, true
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return u.addressAt(v.n), true
	}
	return 0, false
}

// addressAt returns an entry of the unit's table of addresses, or 0, which is no function's.
func (u *unit) addressAt(index uint64) uint64 {
	addr, _ := u.indexed(u.file.addr, u.root[atAddrBase].n, index, u.addressSize)
	return addr
}

// reference locates an entry.
type reference struct {
	file   *File // nil if it is not at hand
	offset uint64
}

func (u *unit) reference(v value) reference {
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return reference{u.file, u.start + v.n}
	case formRefAddr:
		return reference{u.file, v.n}
	case formRefSup4, formRefSup8, formGNURefAlt:
		return reference{u.file.shared, v.n}
	}
	return reference{}
}

// maxText bounds a name or a path.
const maxText = 1 << 16

// textAt returns the string at an offset in a section.
func (f *File) textAt(section Section, offset uint64) string {
	data := section(offset + maxText)
	c := f.cursor(data[:min(uint64(len(data)), offset+maxText)], offset)
	if text := c.Text(); !c.Failed {
		return string(text)
	}
	return ""
}
