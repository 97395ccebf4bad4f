package bpfprog

import (
	"strconv"
	"strings"
)

// maxDeclTypes bounds the types that one declaration may mention, because
// damaged BTF can have cycles.
const maxDeclTypes = 256

// declWriter prints C declarations in bpftool's style, in which every part
// reads from left to right.
type declWriter struct {
	strings.Builder
	btf     *BTF
	visited int
}

func (b *BTF) signature(funcID uint32) string {
	fn := b.typeByID(funcID)
	if fn.kind != kindFunc {
		return ""
	}
	w := declWriter{btf: b}
	w.function(b.typeByID(fn.ref), fn.name)
	return w.String()
}

func (w *declWriter) function(proto btfType, name string) {
	if proto.kind != kindFuncProto {
		w.WriteString(name + "()")
		return
	}
	w.typeName(proto.ref)
	w.WriteString(name + "(")
	for i := 0; i < proto.members && w.visited < maxDeclTypes; i++ {
		if i > 0 {
			w.WriteString(", ")
		}
		w.visited++
		at := i * btfTail[kindFuncProto].member
		if id := w.btf.u32(proto.tail, at+4); id == 0 {
			w.WriteString("...")
		} else {
			w.typeName(id)
			w.WriteString(w.btf.str(w.btf.u32(proto.tail, at)))
		}
	}
	w.WriteString(")")
}

var typeKeywords = map[btfKind]string{
	kindStruct: "struct ", kindUnion: "union ", kindEnum: "enum ", kindEnum64: "enum ",
	kindVolatile: "volatile ", kindConst: "const ", kindRestrict: "restrict ",
}

func (w *declWriter) typeName(id uint32) {
	if w.visited++; w.visited > maxDeclTypes {
		return
	}
	t := w.btf.typeByID(id)
	if t.kind == kindFwd {
		if t.kind = kindStruct; t.flag {
			t.kind = kindUnion
		}
	}
	w.WriteString(typeKeywords[t.kind])
	switch t.kind {
	case 0:
		w.WriteString("void ")
	case kindPtr:
		w.typeName(t.ref)
		w.WriteString("* ")
	case kindVolatile, kindConst, kindRestrict, kindTypeTag:
		w.typeName(t.ref)
	case kindArray:
		w.typeName(w.btf.u32(t.tail, 0))
		w.WriteString("[" + strconv.FormatUint(uint64(w.btf.u32(t.tail, 8)), 10) + "]")
	case kindFuncProto:
		w.function(t, "")
		w.WriteString(" ")
	default:
		w.WriteString(t.name + " ")
	}
}
