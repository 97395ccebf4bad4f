package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profilespb "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// A table gives each distinct key an entry. Entry 0 is the zero value, as OTLP requires.
type table[K comparable, V any] struct {
	entries []V
	indices map[K]int32
}

func newTable[K comparable, V any](zero V) table[K, V] {
	return table[K, V]{entries: []V{zero}, indices: map[K]int32{}}
}

func (t *table[K, V]) index(key K, newEntry func() V) int32 {
	i, known := t.indices[key]
	if !known {
		t.entries = append(t.entries, newEntry())
		i = int32(len(t.entries) - 1)
		t.indices[key] = i
	}
	return i
}

// A dictionary holds what the samples of one request refer to.
type dictionary struct {
	strings    table[string, string]
	attributes table[attributeKey, *profilespb.KeyValueAndUnit]
	mappings   table[mappingKey, *profilespb.Mapping]
	functions  table[functionKey, *profilespb.Function]
	locations  table[*resolve.Location, *profilespb.Location]
	stacks     table[string, *profilespb.Stack]

	frames  []int32
	encoded []byte
}

type (
	attributeKey struct {
		key, text string
		number    int64
	}
	mappingKey  struct{ path, buildID string }
	functionKey struct{ symbol, file string }
)

func newDictionary() *dictionary {
	return &dictionary{
		strings:    newTable[string](""),
		attributes: newTable[attributeKey](&profilespb.KeyValueAndUnit{}),
		mappings:   newTable[mappingKey](&profilespb.Mapping{}),
		functions:  newTable[functionKey](&profilespb.Function{}),
		locations:  newTable[*resolve.Location](&profilespb.Location{}),
		stacks:     newTable[string](&profilespb.Stack{}),
	}
}

func (d *dictionary) message() *profilespb.ProfilesDictionary {
	return &profilespb.ProfilesDictionary{
		StringTable: d.strings.entries, AttributeTable: d.attributes.entries, MappingTable: d.mappings.entries,
		FunctionTable: d.functions.entries, LocationTable: d.locations.entries, StackTable: d.stacks.entries,
		LinkTable: []*profilespb.Link{{TraceId: make([]byte, 16), SpanId: make([]byte, 8)}},
	}
}

func (d *dictionary) text(s string) int32 {
	if s == "" {
		return 0
	}
	return d.strings.index(s, func() string { return validText(s) })
}

func (d *dictionary) valueType(name, unit string) *profilespb.ValueType {
	return &profilespb.ValueType{TypeStrindex: d.text(name), UnitStrindex: d.text(unit)}
}

// appendText appends the index of an attribute, unless its value is empty.
func (d *dictionary) appendText(indices []int32, key, value string) []int32 {
	if value == "" {
		return indices
	}
	return append(indices, d.attributes.index(attributeKey{key: key, text: value}, func() *profilespb.KeyValueAndUnit {
		return &profilespb.KeyValueAndUnit{KeyStrindex: d.text(key), Value: textValue(value)}
	}))
}

// appendID appends the index of an attribute, unless the id is unknown.
func (d *dictionary) appendID(indices []int32, key string, id int64) []int32 {
	if id <= 0 {
		return indices
	}
	return append(indices, d.attributes.index(attributeKey{key: key, number: id}, func() *profilespb.KeyValueAndUnit {
		return &profilespb.KeyValueAndUnit{KeyStrindex: d.text(key), Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: id}}}
	}))
}

func (d *dictionary) stack(frames []resolve.Frame) int32 {
	d.frames = d.frames[:0]
	for _, frame := range frames {
		d.frames = append(d.frames, d.locations.index(frame.Location, func() *profilespb.Location { return d.newLocation(frame.Location) }))
	}
	return d.stacks.index(d.keyOf(d.frames), func() *profilespb.Stack { return &profilespb.Stack{LocationIndices: slices.Clone(d.frames)} })
}

// keyOf turns a list of indices into a map key.
func (d *dictionary) keyOf(indices []int32) string {
	d.encoded = d.encoded[:0]
	for _, i := range indices {
		d.encoded = binary.AppendUvarint(d.encoded, uint64(i))
	}
	return string(d.encoded)
}

// newLocation gives lines to BPF code alone: DWARF would take more memory than all the rest.
func (d *dictionary) newLocation(l *resolve.Location) *profilespb.Location {
	frameType := "native"
	if l.Object.Mode == perffile.ModeKernel || l.Object.Mode == perffile.ModeGuestKernel {
		frameType = "kernel"
	}
	location := &profilespb.Location{MappingIndex: d.mapping(l), Address: l.Addr, AttributeIndices: d.appendText(nil, "profile.frame.type", frameType)}
	if l.Function == nil {
		return location
	}
	var line resolve.Line
	if l.Object.Kind == resolve.KindBPF {
		line, _ = l.Line()
	}
	function := d.functions.index(functionKey{l.Function.Name, line.File}, func() *profilespb.Function {
		return &profilespb.Function{
			NameStrindex: d.text(l.Function.ShortName()), SystemNameStrindex: d.text(l.Function.Name), FilenameStrindex: d.text(line.File),
		}
	})
	location.Lines = []*profilespb.Line{{FunctionIndex: function, Line: int64(line.Number)}}
	return location
}

// mapping describes an object as if it were loaded at 0, which makes the address
// of user code its file offset, the same in every process.
func (d *dictionary) mapping(l *resolve.Location) int32 {
	o := l.Object
	if o.Kind == resolve.KindUnknown {
		return 0
	}
	i := d.mappings.index(mappingKey{o.Path, string(o.BuildID)}, func() *profilespb.Mapping {
		return &profilespb.Mapping{
			FilenameStrindex: d.text(o.Path),
			AttributeIndices: d.appendText(nil, "process.executable.build_id.gnu", hex.EncodeToString(o.BuildID)),
		}
	})
	m := d.mappings.entries[i]
	m.MemoryLimit = max(m.MemoryLimit, l.Addr+1)
	return i
}
