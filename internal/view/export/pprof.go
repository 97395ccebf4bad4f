package export

import (
	"bufio"
	"cmp"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// The field numbers of profile.proto.
const (
	profileSampleType        = 1
	profileSample            = 2
	profileMapping           = 3
	profileLocation          = 4
	profileFunction          = 5
	profileString            = 6
	profileTime              = 9
	profileDuration          = 10
	profilePeriodType        = 11
	profilePeriod            = 12
	profileComment           = 13
	profileDefaultSampleType = 14

	sampleLocations = 1
	sampleValues    = 2
	sampleLabel     = 3

	locationLine = 4
)

func appendNumber(message []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), value)
}

func appendBytes(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

// numbers returns a message whose fields 1, 2 and so on have these values.
func numbers(values ...uint64) (message []byte) {
	for i, value := range values {
		if value != 0 {
			message = appendNumber(message, protowire.Number(i+1), value)
		}
	}
	return message
}

// writePprof streams its message: pprof's own model would hold pointers and two maps for every sample.
func writePprof(w io.Writer, job *Job) error {
	const level = 3 // higher ones take twice as long to gain a tenth
	zip, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	e := pprofEncoder{
		Job: job, out: bufio.NewWriterSize(zip, bufferSize), names: frameNames(job.Frames),
		functions: map[pprofFunction]uint64{}, locationIDs: make([]uint64, len(job.Frames)),
	}
	e.text("")
	e.header()
	e.samples()
	e.locations(e.mappings())
	if err := e.out.Flush(); err != nil {
		return err
	}
	return zip.Close()
}

// pprofEncoder writes each string and function when it is first needed: the
// fields of a message may come in any order.
type pprofEncoder struct {
	*Job
	out   *bufio.Writer
	names []string // by frame

	strings     distinct.Values[string]
	functions   map[pprofFunction]uint64
	locationIDs []uint64 // by frame; 0 for one that only other events have
	located     []int32  // the frames, by id - 1
	selfSamples []uint64 // likewise
}

type pprofFunction struct{ name, symbol, file string }

func (e *pprofEncoder) put(field protowire.Number, value []byte) {
	e.out.Write(appendBytes(e.out.AvailableBuffer(), field, value))
}

func (e *pprofEncoder) putNumber(field protowire.Number, value uint64) {
	e.out.Write(appendNumber(nil, field, value))
}

func (e *pprofEncoder) text(s string) uint64 {
	known := len(e.strings.Entries)
	index := e.strings.IndexOf(s)
	if index == known {
		e.put(profileString, []byte(safetext.String(s)))
	}
	return uint64(index)
}

func (e *pprofEncoder) periodType(event *stacks.Event) []byte {
	return numbers(e.text(event.Name), e.text(resolve.UnitOf(event.Event).String()))
}

func (e *pprofEncoder) header() {
	for i, event := range e.Chosen {
		count := "samples"
		if i > 0 {
			count = event.Name + "_samples"
		}
		e.put(profileSampleType, numbers(e.text(count), e.text("count")))
		e.put(profileSampleType, e.periodType(event))
	}
	first := e.Chosen[0]
	e.put(profilePeriodType, e.periodType(first))
	e.putNumber(profilePeriod, first.Period/first.Samples)
	e.putNumber(profileDefaultSampleType, e.text(first.Name))
	e.putNumber(profileTime, e.Recordings[0].WallStart)
	e.putNumber(profileDuration, e.Duration())
	for _, note := range e.Notes() {
		e.putNumber(profileComment, e.text(note))
	}
}

func (e *pprofEncoder) samples() {
	labels := make([][]byte, len(e.Contexts))
	var stack []int32
	var sample, packed []byte
	for _, entry := range e.All() {
		event := e.EventOf(entry)
		if !slices.Contains(e.Chosen, event) {
			continue
		}
		stack = e.AppendStack(stack[:0], entry)
		packed = packed[:0]
		for _, frame := range stack {
			packed = protowire.AppendVarint(packed, e.locationID(frame))
		}
		e.selfSamples[e.locationIDs[entry.Leaf]-1] += entry.Samples
		sample = appendBytes(sample[:0], sampleLocations, packed)

		packed = packed[:0]
		for _, column := range e.Chosen {
			var weight resolve.Weight
			if column == event {
				weight = entry.Weight
			}
			packed = protowire.AppendVarint(protowire.AppendVarint(packed, weight.Samples), weight.Period)
		}
		if labels[entry.Context] == nil {
			labels[entry.Context] = e.labels(&e.Contexts[entry.Context])
		}
		sample = append(appendBytes(sample, sampleValues, packed), labels[entry.Context]...)
		e.put(profileSample, sample)
	}
}

func (e *pprofEncoder) locationID(frame int32) uint64 {
	if e.locationIDs[frame] == 0 {
		e.located = append(e.located, frame)
		e.selfSamples = append(e.selfSamples, 0)
		e.locationIDs[frame] = uint64(len(e.located))
	}
	return e.locationIDs[frame]
}

func (e *pprofEncoder) labels(c *stacks.Context) (message []byte) {
	text := func(key, value string) {
		if value != "" {
			message = appendBytes(message, sampleLabel, numbers(e.text(key), e.text(value)))
		}
	}
	// pprof drops a label of 0 that has no unit, and otherwise takes the key for the unit.
	id := func(key string, value int64) {
		message = appendBytes(message, sampleLabel, numbers(e.text(key), 0, uint64(value), e.text("id")))
	}
	text("comm", c.Thread.Comm)
	id("pid", int64(c.Thread.PID))
	id("tid", int64(c.Thread.TID))
	if c.Payer == nil {
		return message
	}
	text("bpf_part", c.Part.String())
	if c.Part == resolve.PartLoad {
		text("loading", c.Payer.Name())
		return message
	}
	owner, _ := c.Payer.Owner()
	text("prog", c.Payer.Name())
	text("attach", c.Payer.Attach())
	text("owner", owner.Comm)
	if c.Payer.ID != 0 {
		id("prog_id", int64(c.Payer.ID))
	}
	return message
}

// address returns an offset within the instruction that was running.
func address(l *resolve.Location) uint64 {
	if l.Return && l.Offset() > 0 {
		return l.Offset() - 1
	}
	return l.Offset()
}

func (e *pprofEncoder) locations(mappingIDs map[mappingKey]uint64) {
	for i, frame := range e.located {
		l := e.Frames[frame]
		message := numbers(uint64(i)+1, mappingIDs[mappingOf(l)], address(l))
		lines := e.linesOf(l)
		for depth, line := range lines {
			f := pprofFunction{name: cmp.Or(line.Function, l.Function.Name), file: line.File}
			if depth == len(lines)-1 { // it has the name that report shows
				f.name = e.names[frame]
				f.symbol = l.Function.Symbol()
			}
			message = appendBytes(message, locationLine, numbers(e.function(f), uint64(line.Number)))
		}
		e.put(profileLocation, message)
	}
}

// linesOf returns a location's lines, innermost first.
func (e *pprofEncoder) linesOf(l *resolve.Location) []resolve.Line {
	switch {
	case l.Function == nil:
		return nil
	case len(l.Lines()) == 0:
		return []resolve.Line{{}}
	case e.inline == resolve.InlineNever:
		return l.Lines()[:1]
	}
	return l.Lines()
}

func (e *pprofEncoder) function(f pprofFunction) uint64 {
	if f.symbol == f.name {
		f.symbol = "" // or pprof would shorten the name, as if it had demangled it
	}
	if e.functions[f] == 0 {
		e.functions[f] = uint64(len(e.functions)) + 1
		e.put(profileFunction, numbers(e.functions[f], e.text(f.name), e.text(f.symbol), e.text(f.file)))
	}
	return e.functions[f]
}
