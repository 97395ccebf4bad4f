package text

import (
	"strconv"

	"github.com/bpfprof/bpfprof/internal/resolve"
	"github.com/bpfprof/bpfprof/internal/safetext"
)

// frameStyle is the fields that describe a frame.
type frameStyle scriptFields

// frameCache renders each location once in one style.
type frameCache struct {
	fields   scriptFields
	json     bool
	fullPath bool
	byID     []renderedFrame // by Location.ID
}

type renderedFrame struct {
	ip   uint64
	text []byte // a whole line of a stack, or a JSON object, for that ip
}

// stackPrefix is the length of the tab and the address that begin a line of a stack.
const stackPrefix = 17

func (p *scriptPrinter) frameCache(fields scriptFields) *frameCache {
	fields &= placeFields | fieldDSOOffset | fieldSourceLine
	if p.frames[frameStyle(fields)] == nil {
		p.frames[frameStyle(fields)] = &frameCache{fields: fields, json: p.JSON, fullPath: p.FullSourcePath}
	}
	return p.frames[frameStyle(fields)]
}

func (c *frameCache) appendStack(b []byte, stack []resolve.Frame) []byte {
	for _, frame := range stack {
		if id := int(frame.ID); id < len(c.byID) && c.byID[id].ip == frame.IP && c.byID[id].text != nil {
			b = append(b, c.byID[id].text...)
		} else {
			b = append(b, c.render(frame).text...)
		}
	}
	return b
}

// appendPlace appends what follows an address.
func (c *frameCache) appendPlace(b []byte, l *resolve.Location) []byte {
	if int(l.ID) >= len(c.byID) || c.byID[l.ID].text == nil {
		c.render(resolve.Frame{Location: l})
	}
	line := c.byID[l.ID].text
	return append(b, line[stackPrefix:len(line)-1]...)
}

func (c *frameCache) render(frame resolve.Frame) *renderedFrame {
	for int(frame.ID) >= len(c.byID) {
		c.byID = append(c.byID, renderedFrame{})
	}
	r := &c.byID[frame.ID]
	switch {
	case c.json:
		r.text = c.appendFrameJSON(r.text[:0], frame)
	case r.text != nil: // another process has the same code at another address
		appendNumber(r.text[:1], frame.IP, 16, stackPrefix-1)
	default:
		var scratch [256]byte
		line := c.describe(appendNumber(append(scratch[:0], '\t'), frame.IP, 16, stackPrefix-1), frame.Location)
		r.text = append(append(make([]byte, 0, len(line)+1), line...), '\n')
	}
	r.ip = frame.IP
	return r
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
