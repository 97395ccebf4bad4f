package text

import (
	"strconv"

	"github.com/bpfprof/bpfprof/internal/resolve"
	"github.com/bpfprof/bpfprof/internal/safetext"
)

// frameCache renders each location once, with one set of fields.
type frameCache struct {
	fields   scriptFields
	fullPath bool
	// These are by Location.ID, and filled as needed.
	lineNumbers []uint32 // in the output's table, + 1
	places      []string
	objects     []jsonFrame
}

func (p *scriptPrinter) frameCache(fields scriptFields) *frameCache {
	fields &= placeFields | fieldDSOOffset | fieldSourceLine
	if p.frames[fields] == nil {
		p.frames[fields] = &frameCache{fields: fields, fullPath: p.FullSourcePath}
	}
	return p.frames[fields]
}

// entry returns the element of *table for a location, growing the table to hold it.
func entry[T uint32 | string | jsonFrame](table *[]T, l *resolve.Location) *T {
	if missing := int(l.ID) + 1 - len(*table); missing > 0 {
		*table = append(*table, make([]T, missing)...)
	}
	return &(*table)[l.ID]
}

// printStack adds a line for each frame after the text so far.
func (p *scriptPrinter) printStack(c *frameCache, stack []resolve.Frame) {
	frames, offset := p.out.frames, uint32(len(p.out.text))
	for _, frame := range stack {
		id := frame.LocationID()
		if int(id) >= len(c.lineNumbers) || c.lineNumbers[id] == 0 {
			p.scratch = append(c.describe(p.scratch[:0], frame.Location), '\n')
			p.out.newLines = append(p.out.newLines, string(p.scratch))
			p.lineCount++
			*entry(&c.lineNumbers, frame.Location) = p.lineCount
		}
		frames = append(frames, outputFrame{frame.IP, c.lineNumbers[id] - 1, offset})
	}
	p.out.frames = frames
}

// appendPlace appends what follows an address.
func (c *frameCache) appendPlace(b []byte, l *resolve.Location) []byte {
	place := entry(&c.places, l)
	if *place == "" {
		*place = string(c.describe(nil, l))
	}
	return append(b, *place...)
}

func (c *frameCache) describe(b []byte, l *resolve.Location) []byte {
	inlined := inlinedSuffix(l)
	if c.fields&fieldSym != 0 {
		b = appendSymbol(append(b, ' '), l, c.fields&fieldSymOffset != 0)
	}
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
