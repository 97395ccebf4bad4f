package otlp

import (
	"crypto/sha256"
	"encoding/hex"

	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profilespb "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// newTable returns a table whose entry 0 is the zero value, as OTLP requires.
func newTable[K comparable, V any](zero V) distinct.Table[K, V] {
	return distinct.Table[K, V]{Entries: []V{zero}}
}

// A dictionary holds what the samples of one request refer to.
type dictionary struct {
	strings    distinct.Table[string, string]
	attributes distinct.Table[attributeKey, *profilespb.KeyValueAndUnit]
	mappings   distinct.Table[mappingKey, *profilespb.Mapping]
	functions  distinct.Table[functionKey, *profilespb.Function]
	locations  distinct.Table[locationKey, *profilespb.Location]
	stacks     []*profilespb.Stack
}

type (
	attributeKey struct {
		key, text string
		number    int64
	}
	mappingKey  struct{ path, buildID string }
	functionKey struct{ name, symbol, file string }
	locationKey struct {
		mapping, function int32
		address           uint64
		line              int64
		frameType         string
	}
)

func newDictionary() *dictionary {
	return &dictionary{
		strings:    newTable[string](""),
		attributes: newTable[attributeKey](&profilespb.KeyValueAndUnit{}),
		mappings:   newTable[mappingKey](&profilespb.Mapping{}),
		functions:  newTable[functionKey](&profilespb.Function{}),
		locations:  newTable[locationKey](&profilespb.Location{}),
		stacks:     []*profilespb.Stack{{}},
	}
}

func (d *dictionary) message() *profilespb.ProfilesDictionary {
	return &profilespb.ProfilesDictionary{
		StringTable: d.strings.Entries, AttributeTable: d.attributes.Entries, MappingTable: d.mappings.Entries,
		FunctionTable: d.functions.Entries, LocationTable: d.locations.Entries, StackTable: d.stacks,
		LinkTable: []*profilespb.Link{{TraceId: make([]byte, 16), SpanId: make([]byte, 8)}},
	}
}

func (d *dictionary) text(s string) int32 {
	if s == "" {
		return 0
	}
	return d.strings.Index(s, func() string { return validText(s) })
}

func (d *dictionary) valueType(name, unit string) *profilespb.ValueType {
	return &profilespb.ValueType{TypeStrindex: d.text(name), UnitStrindex: d.text(unit)}
}

// appendText appends the index of an attribute, unless its value is empty.
func (d *dictionary) appendText(indices []int32, key, value string) []int32 {
	if value == "" {
		return indices
	}
	return append(indices, d.attributes.Index(attributeKey{key: key, text: value}, func() *profilespb.KeyValueAndUnit {
		return &profilespb.KeyValueAndUnit{KeyStrindex: d.text(key), Value: textValue(value)}
	}))
}

// appendID appends the index of an attribute, unless the id is unknown.
func (d *dictionary) appendID(indices []int32, key string, id int64) []int32 {
	if id <= 0 {
		return indices
	}
	return append(indices, d.attributes.Index(attributeKey{key: key, number: id}, func() *profilespb.KeyValueAndUnit {
		return &profilespb.KeyValueAndUnit{KeyStrindex: d.text(key), Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: id}}}
	}))
}

// addStacks adds a store's frames and stacks, and returns the index of each entry's stack.
func (d *dictionary) addStacks(store *stacks.Store) []int32 {
	labels := ident.FunctionLabels{Group: ident.ByShortName}
	for _, l := range store.Frames {
		labels.Add(l)
	}
	locations := make([]int32, len(store.Frames))
	for i, l := range store.Frames {
		locations[i] = d.location(l, &labels)
	}
	// Entries have contexts, and OTLP's stacks do not: a table without them tells which are the same.
	var batch stacks.Batch
	for _, entry := range store.All() {
		start := len(batch.Frames)
		batch.Frames = store.AppendStack(batch.Frames, entry)
		for i, frame := range batch.Frames[start:] {
			batch.Frames[start+i] = locations[frame]
		}
		batch.Samples = append(batch.Samples, stacks.Sample{Depth: entry.Depth()})
	}
	new(stacks.Table).Add(&batch)
	var indices []int32
	for sample, frames := range batch.All() {
		index := sample.Entry + 1
		if int(index) == len(d.stacks) {
			d.stacks = append(d.stacks, &profilespb.Stack{LocationIndices: frames})
		}
		indices = append(indices, index)
	}
	return indices
}

// location gives lines to BPF code alone: DWARF would take more memory than all the rest.
func (d *dictionary) location(l *resolve.Location, labels *ident.FunctionLabels) int32 {
	key := locationKey{mapping: d.mapping(l), address: l.Offset(), frameType: "native"}
	if l.Object.Mode == perffile.ModeKernel || l.Object.Mode == perffile.ModeGuestKernel {
		key.frameType = "kernel"
	}
	var lines []*profilespb.Line
	if l.Function != nil {
		lines = d.lines(l, labels.Label(l, l.Function.ShortName()))
		key.function = lines[len(lines)-1].FunctionIndex
		key.line = lines[0].Line
	}
	return d.locations.Index(key, func() *profilespb.Location {
		return &profilespb.Location{
			MappingIndex: key.mapping, Address: key.address, Lines: lines, AttributeIndices: d.appendText(nil, "profile.frame.type", key.frameType),
		}
	})
}

// lines returns the functions that were inlined at a location, and last its own, which has this name.
func (d *dictionary) lines(l *resolve.Location, name string) (lines []*profilespb.Line) {
	source := []resolve.Line{{}}
	if l.Object.Kind == resolve.KindBPF && len(l.Lines()) > 0 {
		source = l.Lines()
	}
	for i, line := range source {
		f := functionKey{name: line.Function, symbol: line.Function, file: line.File}
		if i == len(source)-1 {
			f.name = name
			f.symbol = l.Function.Symbol()
		}
		function := d.functions.Index(f, func() *profilespb.Function {
			return &profilespb.Function{NameStrindex: d.text(f.name), SystemNameStrindex: d.text(f.symbol), FilenameStrindex: d.text(f.file)}
		})
		lines = append(lines, &profilespb.Line{FunctionIndex: function, Line: int64(line.Number)})
	}
	return lines
}

// mapping describes an object as if it were loaded at 0. An address is then the
// same in every process, and does not give away where the kernel is.
func (d *dictionary) mapping(l *resolve.Location) int32 {
	o := l.Object
	if o.Kind == resolve.KindUnknown {
		return 0
	}
	attribute, id := buildID(o)
	i := d.mappings.Index(mappingKey{o.Path, id}, func() *profilespb.Mapping {
		return &profilespb.Mapping{FilenameStrindex: d.text(o.Path), AttributeIndices: d.appendText(nil, attribute, id)}
	})
	m := d.mappings.Entries[i]
	m.MemoryLimit = max(m.MemoryLimit, l.Offset()+1)
	return i
}

// buildID returns the attribute and value of an object's build id, which OTLP asks of every
// mapping. Code without one gets a hash of what it is known by: its program's tag, or its path.
func buildID(o *resolve.Object) (attribute, id string) {
	if o.BuildID.Known() {
		return "process.executable.build_id.gnu", hex.EncodeToString(o.BuildID)
	}
	name := o.Path
	if o.Load != nil {
		name = o.Load.Tag
	}
	hash := sha256.Sum256([]byte(name))
	return "process.executable.build_id.htlhash", hex.EncodeToString(hash[:16])
}
