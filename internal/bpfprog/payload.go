package bpfprog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// The fields of a program payload; docs/format-bpf.md describes them.
const (
	fieldInfo = iota + 1
	fieldMap
	fieldVariable
	fieldCallee
	fieldSymbol
	fieldAttach
	fieldTailCalls
	fieldTrampoline
)

// Payload encodes the program as the payload of a PrivateProgram record.
func (p *Program) Payload() []byte {
	e := encoder{payloadVersion}
	e.field(fieldInfo, func(e *encoder) {
		e.uint(boolToUint(p.Order == binary.BigEndian))
		*e = p.info.appendTo(*e, infoSize)
	})
	for _, m := range p.Maps {
		e.mapFields(m)
	}
	byOperand := func(a, b callee) int {
		return cmp.Or(cmp.Compare(a.imm, b.imm), cmp.Compare(boolToUint(a.kfunc), boolToUint(b.kfunc)))
	}
	for _, c := range slices.SortedFunc(maps.Keys(p.callees), byOperand) {
		e.field(fieldCallee, func(e *encoder) { e.uint(boolToUint(c.kfunc)); e.u32(uint32(c.imm)); e.str(p.callees[c]) })
	}
	for _, addr := range slices.Sorted(maps.Keys(p.symbols)) {
		e.field(fieldSymbol, func(e *encoder) { e.uint(addr); e.str(p.symbols[addr]) })
	}
	if p.target.trampoline != 0 {
		e.trampoline(p.target)
	}
	if p.Attach != "" {
		e.attach(p.ID, p.Attach)
	}
	return e
}

// Payload encodes the object as the payload of a PrivateBTF record.
func (b *BTF) Payload() []byte {
	e := append(make(encoder, 0, len(b.data)+16), payloadVersion)
	e.u32(b.ID)
	e.str(b.data)
	return e
}

func (e *encoder) mapFields(m Map) {
	e.field(fieldMap, func(e *encoder) {
		for _, v := range []uint32{m.ID, uint32(m.Type), m.KeySize, m.ValueSize, m.MaxEntries} {
			e.u32(v)
		}
		e.str(m.Name)
	})
	for _, v := range m.Variables {
		e.field(fieldVariable, func(e *encoder) { e.u32(v.Offset); e.u32(v.Size); e.str(v.Name) })
	}
	if len(m.TailCalls) > 0 {
		e.tailCalls(m.ID, m.TailCalls)
	}
}

func (e *encoder) attach(progID uint32, point string) {
	e.field(fieldAttach, func(e *encoder) { e.u32(progID); e.str(point) })
}

func (e *encoder) tailCalls(mapID uint32, calls []TailCall) {
	e.field(fieldTailCalls, func(e *encoder) {
		e.u32(mapID)
		e.uint(uint64(len(calls)))
		for _, c := range calls {
			e.u32(c.Slot)
			e.u32(c.ProgID)
			e.str(c.Name)
		}
	})
}

func (e *encoder) trampoline(t target) {
	e.field(fieldTrampoline, func(e *encoder) { e.uint(t.trampoline); e.str(t.function) })
}

// programPayload is a decoded program payload: a program, news about programs
// that came before, or both.
type programPayload struct {
	program     *Program
	attach      map[uint32]string     // by program id
	tailCalls   map[uint32][]TailCall // by map id
	trampolines []target
}

func parseProgramPayload(payload []byte) (programPayload, error) {
	var out programPayload
	var described []Map
	err := openPayload(payload).fields(func(tag uint64, d *decoder) {
		switch tag {
		case fieldInfo:
			out.program = d.program()
		case fieldMap:
			if len(described) == maxParts {
				d.fail(fmt.Errorf("it has more than %d maps", maxParts))
			}
			described = append(described, Map{
				ID: d.u32(), Type: MapType(d.u32()), KeySize: d.u32(), ValueSize: d.u32(), MaxEntries: d.u32(), Name: d.str(),
			})
		case fieldVariable:
			if len(described) == 0 {
				d.fail(errors.New("a variable precedes its map"))
				return
			}
			m := &described[len(described)-1]
			m.Variables = append(m.Variables, Variable{Offset: d.u32(), Size: d.u32(), Name: d.str()})
		case fieldCallee, fieldSymbol:
			d.programName(tag, out.program)
		case fieldAttach:
			setIn(&out.attach, d.u32(), d.str())
		case fieldTailCalls:
			setIn(&out.tailCalls, d.u32(), d.tailCalls())
		case fieldTrampoline:
			out.trampolines = append(out.trampolines, target{trampoline: d.uint(), function: d.str()})
		}
	})
	if out.program != nil {
		out.program.Maps = described
	}
	return out, err
}

func (d *decoder) program() *Program {
	var order binary.ByteOrder = binary.LittleEndian
	if d.uint() != 0 {
		order = binary.BigEndian
	}
	l, _, err := parseLinear(bytes.Clone(d.rest), order)
	if err != nil {
		d.fail(err)
		return nil
	}
	return newProgram(l)
}

func (d *decoder) programName(tag uint64, p *Program) {
	switch {
	case p == nil:
		d.fail(errors.New("a name precedes its program"))
	case tag == fieldCallee:
		setIn(&p.callees, callee{kfunc: d.uint() != 0, imm: int32(d.u32())}, d.str())
	default:
		setIn(&p.symbols, d.uint(), d.str())
	}
}

func (d *decoder) tailCalls() []TailCall {
	var calls []TailCall
	for n := d.uint(); n > 0 && d.err == nil; n-- {
		calls = append(calls, TailCall{Slot: d.u32(), ProgID: d.u32(), Name: d.str()})
	}
	return calls
}

func boolToUint(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
