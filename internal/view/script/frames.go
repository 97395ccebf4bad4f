package script

import (
	"slices"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// frameCache renders each location once, with one set of fields.
type frameCache struct {
	fields   scriptFields
	fullPath bool
	// These are by Location.ID, and filled as needed.
	passed  []uint64 // a bit for each line that the output has been given
	lines   lineTable
	places  []string
	objects []jsonFrame
}

func (p *scriptPrinter) frameCache(fields scriptFields) *frameCache {
	fields &= placeFields | fieldDSOOffset | fieldSourceLine
	if p.frames[fields] == nil {
		p.frames[fields] = &frameCache{fields: fields, fullPath: p.FullSourcePath}
	}
	return p.frames[fields]
}

// entry returns the element of *table for a location, growing the table to hold it.
func entry[T string | jsonFrame](table *[]T, l *resolve.Location) *T {
	if missing := int(l.ID) + 1 - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	return &(*table)[l.ID]
}

// printStack adds a line for each frame after the text so far.
func (p *scriptPrinter) printStack(c *frameCache, stack []resolve.Frame) {
	out := p.out.scriptBatch
	start := len(out.frames)
	out.frames = slices.Grow(out.frames, len(stack))[:start+len(stack)]
	frames := out.frames[start:]
	for i := range stack {
		id := stack[i].LocationID()
		if word := int(id / 64); word >= len(c.passed) || c.passed[word]&(1<<(id%64)) == 0 {
			p.passLine(c, stack[i].Location)
		}
		frames[i] = outputFrame{stack[i].IP, id, stack[i].OffsetInWhole()}
	}
	out.stacks = append(out.stacks, outputStack{&c.lines, int32(len(out.text)), int32(len(stack))})
}

func (p *scriptPrinter) passLine(c *frameCache, l *resolve.Location) {
	c.passed = append(c.passed, make([]uint64, max(0, int(l.ID/64)+1-len(c.passed)))...)
	c.passed[l.ID/64] |= 1 << (l.ID % 64)
	line := stackLine{offset: noOffset}
	const withOffset = fieldSym | fieldSymOffset
	if f := l.Function; c.fields&withOffset == withOffset && f != nil && l.Addr-f.Start < noOffset {
		line.offset = uint32(l.Addr - f.Start)
		p.scratch = append(appendSymbol(append(p.scratch[:0], ' '), l, false), "+0x"...)
	} else {
		p.scratch = c.appendFunction(p.scratch[:0], l)
	}
	line.head = p.piece(p.scratch)
	p.scratch = append(c.appendOrigin(p.scratch[:0], l), '\n')
	line.tail = p.piece(p.scratch)
	p.out.newLines = append(p.out.newLines, newLine{&c.lines, l.ID, line})
}

// piece returns the output's number for some text.
func (p *scriptPrinter) piece(text []byte) uint32 {
	n, known := p.pieces[string(text)]
	if !known {
		kept := string(text)
		n = uint32(len(p.pieces))
		p.pieces[kept], p.out.newPieces = n, append(p.out.newPieces, kept)
	}
	return n
}

// appendPlace appends what follows an address.
func (c *frameCache) appendPlace(b []byte, l *resolve.Location) []byte {
	place := entry(&c.places, l)
	if *place == "" {
		*place = string(c.appendOrigin(c.appendFunction(nil, l), l))
	}
	return append(b, *place...)
}

func (c *frameCache) appendFunction(b []byte, l *resolve.Location) []byte {
	if c.fields&fieldSym == 0 {
		return b
	}
	return appendSymbol(append(b, ' '), l, c.fields&fieldSymOffset != 0)
}

// appendOrigin appends the object and the source line.
func (c *frameCache) appendOrigin(b []byte, l *resolve.Location) []byte {
	inlined := l.InlinedSuffix()
	if c.fields&fieldDSO != 0 && inlined == "" {
		b = append(append(b, " ("...), safetext.String(l.Object.Path)...)
		if c.fields&fieldDSOOffset != 0 && l.Object.Kind == resolve.KindUser {
			b = appendHex(append(b, '+'), l.Addr)
		}
		b = append(b, ')')
	}
	if c.fields&fieldSourceLine != 0 {
		if line, ok := l.Line(); ok && c.fullPath {
			b = append(b, "\n  "+safetext.String(line.File)+":"+strconv.Itoa(line.Number)...)
		} else if ok {
			b = append(b, "\n  "+safetext.String(line.String())...)
		} else if l.Object.Kind != resolve.KindUnknown {
			b = append(b, "\n  "+safetext.String(l.Object.Name)+"["+strconv.FormatUint(l.Addr, 16)+"]"...)
		}
	}
	return append(b, inlined...)
}

func appendSymbol(b []byte, l *resolve.Location, withOffset bool) []byte {
	if l.Function == nil {
		return append(b, "[unknown]"...)
	}
	if b = append(b, safetext.String(l.Function.Name)...); withOffset {
		b = appendHex(append(b, '+'), l.Addr-l.Function.Start)
	}
	return b
}
