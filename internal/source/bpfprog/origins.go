package bpfprog

import (
	"errors"
	"fmt"

	"github.com/bpfprof/bpfprof/internal/format/payload"
)

// Inline is one call that the compiler inlined.
type Inline struct {
	Function string
	CallFile string
	CallLine int
}

// Origins is what the objects that a program was loaded from tell of its lines,
// and the kernel does not.
type Origins struct {
	// Lines runs parallel to the LoadedLines of all functions, one after another.
	Lines []LineOrigin
	// SourceDirs are where the sources may be.
	SourceDirs []string
	// WithoutDWARF are the paths of the objects that cannot name inlined functions.
	WithoutDWARF []string
}

// LineOrigin is where the code of a line came from.
type LineOrigin struct {
	Inlines []Inline // the inlined calls around it, innermost first
	File    string   // set only if BTF names the wrong one
}

// OriginFinder returns a program's origins, or says why its objects do not fit.
type OriginFinder func(*Program) (*Origins, error)

// FindOriginsWith has find asked about each program, when its lines are first
// needed. What it finds wins over what the recording has. Call it before ByID.
func (c *Catalog) FindOriginsWith(find OriginFinder) { c.findOrigins = find }

// SetOrigins stores origins in a fetched program, and so in its Payload.
func (p *Program) SetOrigins(origins *Origins) { p.storedOrigins = origins }

// Origins returns nil if they are unknown. The error is that of the Catalog's OriginFinder.
func (p *Program) Origins() (*Origins, error) {
	if p.foundOrigins == nil {
		return p.storedOrigins, nil
	}
	found, err := p.foundOrigins()
	if err != nil || len(found.WithoutDWARF) > 0 && p.storedOrigins != nil {
		return p.storedOrigins, err
	}
	return found, nil
}

// Inlines returns the inlined calls around one of the program's lines, innermost first.
func (p *Program) Inlines(line Line) []Inline { return p.originOf(line).Inlines }

func (p *Program) originOf(line Line) LineOrigin {
	origins, _ := p.Origins()
	if origins == nil || line.entry >= len(origins.Lines) {
		return LineOrigin{}
	}
	return origins.Lines[line.entry]
}

// corrected drops the text along with a wrong file, since it was read from that.
func (p *Program) corrected(line Line) Line {
	if file := p.originOf(line).File; file != "" {
		line.File = file
		line.Text = ""
	}
	return line
}

// encodeOrigins writes each string, and each distinct origin, once.
func encodeOrigins(e *payload.Encoder, origins *Origins) {
	var texts, distinct, lines numbered
	for _, line := range origins.Lines {
		var body payload.Encoder
		body.Uint(texts.number(line.File))
		for _, call := range line.Inlines {
			body.Uint(texts.number(call.Function))
			body.Uint(texts.number(call.CallFile))
			body.Uint32(uint32(call.CallLine))
		}
		lines.encoded.Uint(distinct.number(string(body)))
	}
	var dirs payload.Encoder
	for _, dir := range origins.SourceDirs {
		dirs.Text(dir)
	}
	e.Field(fieldOrigins, func(e *payload.Encoder) {
		for _, part := range []payload.Encoder{dirs, texts.encoded, distinct.encoded, lines.encoded} {
			e.Text(string(part))
		}
	})
}

// numbered encodes distinct strings, which are then known by their place.
type numbered struct {
	numbers map[string]uint64
	encoded payload.Encoder
}

func (n *numbered) number(text string) uint64 {
	if _, known := n.numbers[text]; !known {
		setIn(&n.numbers, text, uint64(len(n.numbers)))
		n.encoded.Text(text)
	}
	return n.numbers[text]
}

func decodeOrigins(d *payload.Decoder) *Origins {
	origins := &Origins{SourceDirs: decodeList(d, (*payload.Decoder).Text)}
	texts := decodeList(d, (*payload.Decoder).Text)
	distinct := decodeList(d, func(d *payload.Decoder) LineOrigin {
		body := &payload.Decoder{Rest: d.Bytes()}
		origin := LineOrigin{File: decodeReference(body, texts)}
		for len(body.Rest) > 0 {
			origin.Inlines = append(origin.Inlines, Inline{decodeReference(body, texts), decodeReference(body, texts), int(body.Uint32())})
		}
		if len(origin.Inlines) > MaxInlineDepth {
			body.Fail(fmt.Errorf("more than %d calls are inlined in one another", MaxInlineDepth))
		}
		if body.Err != nil {
			d.Fail(body.Err)
		}
		return origin
	})
	origins.Lines = decodeList(d, func(d *payload.Decoder) LineOrigin { return decodeReference(d, distinct) })
	return origins
}

// MaxInlineDepth bounds the Inlines of a line.
const MaxInlineDepth = 256

// decodeList reads a string that is a sequence of items.
func decodeList[T any](d *payload.Decoder, decode func(*payload.Decoder) T) []T {
	list := &payload.Decoder{Rest: d.Bytes()}
	var items []T
	for len(list.Rest) > 0 {
		items = append(items, decode(list))
	}
	if list.Err != nil {
		d.Fail(list.Err)
	}
	return items
}

func decodeReference[T any](d *payload.Decoder, items []T) (item T) {
	if i := d.Uint(); i < uint64(len(items)) {
		return items[i]
	}
	d.Fail(errors.New("it refers to an entry that it lacks"))
	return item
}
