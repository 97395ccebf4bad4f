package bpfprog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/payload"
)

// The fields of a program payload; docs/format-bpf.md describes them.
const (
	fieldInfo = iota + 1
	fieldMap
	fieldVariable
	fieldCallee
	fieldSymbol
	fieldAttachText
	fieldTailCalls
	fieldTrampoline
	fieldAttachPoint
	fieldOwners
	fieldMapMemory
	fieldOrigins
)

// Payload encodes the program as the payload of a PrivateProgram record.
func (p *Program) Payload() []byte {
	e := payload.New()
	e.Field(fieldInfo, func(e *payload.Encoder) {
		e.Uint(boolToUint(p.Order == binary.BigEndian))
		*e = p.info.appendTo(*e, infoSize)
	})
	for _, m := range p.Maps {
		encodeMap(&e, m)
	}
	byOperand := func(a, b callee) int {
		return cmp.Or(cmp.Compare(a.imm, b.imm), cmp.Compare(boolToUint(a.kfunc), boolToUint(b.kfunc)))
	}
	for _, c := range slices.SortedFunc(maps.Keys(p.callees), byOperand) {
		e.Field(fieldCallee, func(e *payload.Encoder) { e.Uint(boolToUint(c.kfunc)); e.Uint32(uint32(c.imm)); e.Text(p.callees[c]) })
	}
	for _, addr := range slices.Sorted(maps.Keys(p.symbols)) {
		e.Field(fieldSymbol, func(e *payload.Encoder) { e.Uint(addr); e.Text(p.symbols[addr]) })
	}
	if p.target.trampoline != 0 {
		encodeTrampoline(&e, p.target)
	}
	for _, point := range p.AttachPoints {
		encodeAttachPoint(&e, p.ID, point)
	}
	if p.storedOrigins != nil {
		encodeOrigins(&e, p.storedOrigins)
	}
	if len(p.Owners) > 0 {
		encodeOwners(&e, p.ID, p.Owners)
	}
	return e
}

// Payload encodes the object as the payload of a PrivateBTF record.
func (b *BTF) Payload() []byte {
	e := payload.New()
	e.Uint32(b.ID)
	e.Text(b.data)
	return e
}

func encodeMap(e *payload.Encoder, m Map) {
	e.Field(fieldMap, func(e *payload.Encoder) {
		for _, v := range []uint32{m.ID, uint32(m.Type), m.KeySize, m.ValueSize, m.MaxEntries} {
			e.Uint32(v)
		}
		e.Text(m.Name)
		e.Uint(m.Memory)
	})
	for _, v := range m.Variables {
		e.Field(fieldVariable, func(e *payload.Encoder) { e.Uint32(v.Offset); e.Uint32(v.Size); e.Text(v.Name) })
	}
	if len(m.TailCalls) > 0 {
		encodeTailCalls(e, m.ID, m.TailCalls)
	}
}

func encodeAttachPoint(e *payload.Encoder, progID uint32, point AttachPoint) {
	e.Field(fieldAttachPoint, func(e *payload.Encoder) {
		e.Uint32(progID)
		for _, text := range []string{string(point.Hook), point.Target, point.Variant, point.Path} {
			e.Text(text)
		}
		e.Uint(point.Offset)
		e.Uint32(point.Program)
		e.Uint(boolToUint(point.Multi))
		e.Uint(uint64(len(point.Addrs)))
		for _, addr := range point.Addrs {
			e.Uint(addr)
		}
	})
}

func decodeAttachPoint(d *payload.Decoder) AttachPoint {
	point := AttachPoint{
		Hook: Hook(d.Text()), Target: d.Text(), Variant: d.Text(), Path: d.Text(),
		Offset: d.Uint(), Program: d.Uint32(), Multi: d.Uint() != 0,
	}
	for n := d.Uint(); n > 0 && d.Err == nil; n-- {
		point.Addrs = append(point.Addrs, d.Uint())
	}
	return point
}

func encodeOwners(e *payload.Encoder, progID uint32, owners []Owner) {
	e.Field(fieldOwners, func(e *payload.Encoder) {
		e.Uint32(progID)
		e.Uint(uint64(len(owners)))
		for _, owner := range owners {
			e.Uint32(uint32(owner.PID))
			e.Text(owner.Comm)
		}
	})
}

func decodeOwners(d *payload.Decoder) []Owner {
	var owners []Owner
	for n := d.Uint(); n > 0 && d.Err == nil; n-- {
		owners = append(owners, Owner{PID: int(d.Uint32()), Comm: d.Text()})
	}
	return owners
}

func encodeMapMemory(e *payload.Encoder, progID, mapID uint32, bytes uint64) {
	e.Field(fieldMapMemory, func(e *payload.Encoder) {
		e.Uint32(progID)
		e.Uint32(mapID)
		e.Uint(bytes)
	})
}

func encodeTailCalls(e *payload.Encoder, mapID uint32, calls []TailCall) {
	e.Field(fieldTailCalls, func(e *payload.Encoder) {
		e.Uint32(mapID)
		e.Uint(uint64(len(calls)))
		for _, c := range calls {
			e.Uint32(c.Slot)
			e.Uint32(c.ProgID)
			e.Text(c.Name)
		}
	})
}

func encodeTrampoline(e *payload.Encoder, t target) {
	e.Field(fieldTrampoline, func(e *payload.Encoder) { e.Uint(t.trampoline); e.Text(t.function) })
}

// programPayload is a decoded program payload: a program, news about programs
// that came before, or both.
type programPayload struct {
	program     *Program
	updates     []programUpdate
	tailCalls   map[uint32][]TailCall // by map id
	trampolines []target
}

// programUpdate is news about one program.
type programUpdate struct {
	progID uint32
	apply  func(*Program)
}

func decodeUpdate(d *payload.Decoder, tag uint64) programUpdate {
	update := programUpdate{progID: d.Uint32()}
	switch tag {
	case fieldAttachText:
		text := d.Text()
		update.apply = func(p *Program) { p.setAttachText(text) }
	case fieldAttachPoint:
		point := decodeAttachPoint(d)
		update.apply = func(p *Program) { p.addAttachPoint(point) }
	case fieldOwners:
		owners := decodeOwners(d)
		update.apply = func(p *Program) { p.Owners = owners }
	case fieldMapMemory:
		mapID := d.Uint32()
		bytes := d.Uint()
		update.apply = func(p *Program) {
			if m := p.Map(mapID); m != nil {
				m.Memory = bytes
			}
		}
	}
	return update
}

func decodeMap(d *payload.Decoder) Map {
	m := Map{ID: d.Uint32(), Type: MapType(d.Uint32()), KeySize: d.Uint32(), ValueSize: d.Uint32(), MaxEntries: d.Uint32(), Name: d.Text()}
	if len(d.Rest) > 0 {
		m.Memory = d.Uint()
	}
	return m
}

func parseProgramPayload(data []byte) (programPayload, error) {
	var out programPayload
	var described []Map
	err := payload.Open(data).Fields(func(tag uint64, d *payload.Decoder) {
		switch tag {
		case fieldInfo:
			out.program = decodeProgram(d)
		case fieldMap:
			if len(described) == maxParts {
				d.Fail(fmt.Errorf("it has more than %d maps", maxParts))
			}
			described = append(described, decodeMap(d))
		case fieldVariable:
			if len(described) == 0 {
				d.Fail(errors.New("a variable precedes its map"))
				return
			}
			m := &described[len(described)-1]
			m.Variables = append(m.Variables, Variable{Offset: d.Uint32(), Size: d.Uint32(), Name: d.Text()})
		case fieldCallee, fieldSymbol, fieldOrigins:
			decodeName(d, tag, out.program)
		case fieldAttachText, fieldAttachPoint, fieldOwners, fieldMapMemory:
			out.updates = append(out.updates, decodeUpdate(d, tag))
		case fieldTailCalls:
			setIn(&out.tailCalls, d.Uint32(), decodeTailCalls(d))
		case fieldTrampoline:
			out.trampolines = append(out.trampolines, target{trampoline: d.Uint(), function: d.Text()})
		}
	})
	if out.program != nil {
		out.program.Maps = described
	}
	return out, err
}

func decodeProgram(d *payload.Decoder) *Program {
	var order binary.ByteOrder = binary.LittleEndian
	if d.Uint() != 0 {
		order = binary.BigEndian
	}
	l, _, err := parseLinear(bytes.Clone(d.Rest), order)
	if err != nil {
		d.Fail(err)
		return nil
	}
	return newProgram(l)
}

func decodeName(d *payload.Decoder, tag uint64, p *Program) {
	switch {
	case p == nil:
		d.Fail(errors.New("a name precedes its program"))
	case tag == fieldOrigins:
		p.storedOrigins = decodeOrigins(d)
	case tag == fieldCallee:
		setIn(&p.callees, callee{kfunc: d.Uint() != 0, imm: int32(d.Uint32())}, d.Text())
	default:
		setIn(&p.symbols, d.Uint(), d.Text())
	}
}

func decodeTailCalls(d *payload.Decoder) []TailCall {
	var calls []TailCall
	for n := d.Uint(); n > 0 && d.Err == nil; n-- {
		calls = append(calls, TailCall{Slot: d.Uint32(), ProgID: d.Uint32(), Name: d.Text()})
	}
	return calls
}

func boolToUint(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
