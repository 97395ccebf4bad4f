package export

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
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

// WritePprof writes the samples of some events in pprof's format. The profile
// must be ByAddress and without frames for inlined functions, which pprof keeps
// within a location; inlines says whether to list them there.
func (p *Profile) WritePprof(w io.Writer, events []*Event, inlines bool) error {
	const level = 3 // higher ones take twice as long to gain a tenth
	zip, err := gzip.NewWriterLevel(w, level)
	if err != nil {
		return err
	}
	e := pprofEncoder{
		Profile: p, events: events, inlines: inlines, out: bufio.NewWriterSize(zip, bufferSize),
		strings: map[string]uint64{}, functions: map[pprofFunction]uint64{}, locationIDs: make([]uint64, len(p.Frames)),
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
	*Profile
	events  []*Event
	inlines bool
	out     *bufio.Writer

	strings     map[string]uint64
	functions   map[pprofFunction]uint64
	locationIDs []uint64            // by frame; 0 for one that only other events have
	located     []*resolve.Location // by id - 1
	selfSamples []uint64            // likewise
}

type pprofFunction struct{ name, file string }

func (e *pprofEncoder) put(field int, value []byte) {
	e.out.Write(message(e.out.AvailableBuffer()).bytes(field, value))
}

func (e *pprofEncoder) text(s string) uint64 {
	index, known := e.strings[s]
	if !known {
		index = uint64(len(e.strings))
		e.strings[s] = index
		e.put(profileString, []byte(safetext.String(s)))
	}
	return index
}

func (e *pprofEncoder) periodType(event *Event) message {
	if event.Attr.IsClock() {
		return numbers(e.text(event.Name), e.text("nanoseconds"))
	}
	return numbers(e.text(event.Name), e.text("count"))
}

func (e *pprofEncoder) header() {
	for i, event := range e.events {
		count := "samples"
		if i > 0 {
			count = event.Name + "_samples"
		}
		e.put(profileSampleType, numbers(e.text(count), e.text("count")))
		e.put(profileSampleType, e.periodType(event))
	}
	first := e.events[0]
	e.put(profilePeriodType, e.periodType(first))
	m := message{}.number(profilePeriod, first.Period/first.Samples).number(profileDefaultSampleType, e.text(first.Name)).
		number(profileTime, e.Recordings[0].WallStart()).number(profileDuration, e.Duration())
	for _, note := range e.Notes() {
		m = m.number(profileComment, e.text(note))
	}
	e.out.Write(m)
}

func (e *pprofEncoder) samples() {
	labels := make([]message, len(e.Contexts))
	var stack []int32
	var sample message
	var packed []byte
	for _, entry := range e.Entries.All() {
		event := e.EventOf(entry)
		if !slices.Contains(e.events, event) {
			continue
		}
		stack, packed = e.AppendStack(stack[:0], entry), packed[:0]
		for _, frame := range stack {
			if e.locationIDs[frame] == 0 {
				e.located, e.selfSamples = append(e.located, e.Frames[frame]), append(e.selfSamples, 0)
				e.locationIDs[frame] = uint64(len(e.located))
			}
			packed = binary.AppendUvarint(packed, e.locationIDs[frame])
		}
		e.selfSamples[e.locationIDs[stack[0]]-1] += entry.Samples
		sample, packed = sample[:0].bytes(sampleLocations, packed), packed[:0]
		for _, column := range e.events {
			var weight resolve.Weight
			if column == event {
				weight = entry.Weight
			}
			packed = binary.AppendUvarint(binary.AppendUvarint(packed, weight.Samples), weight.Period)
		}
		if labels[entry.Context] == nil {
			labels[entry.Context] = e.labels(e.Contexts[entry.Context])
		}
		sample = append(sample.bytes(sampleValues, packed), labels[entry.Context]...)
		e.put(profileSample, sample)
	}
}

func (e *pprofEncoder) labels(c Context) message {
	var m message
	text := func(key, value string) { m = m.bytes(sampleLabel, numbers(e.text(key), e.text(value))) }
	// pprof drops a label of 0 that has no unit, and otherwise takes the key for the unit.
	id := func(key string, value int64) {
		m = m.bytes(sampleLabel, numbers(e.text(key), 0, uint64(value), e.text("id")))
	}
	text("comm", c.Thread.Comm)
	id("pid", int64(c.Thread.PID))
	id("tid", int64(c.Thread.TID))
	if c.Load != nil {
		if text("prog", c.Load.Name()); c.Load.ID != 0 {
			id("prog_id", int64(c.Load.ID))
		}
	}
	return m
}

// address returns an address within the instruction that was running.
func address(l *resolve.Location) uint64 {
	if l.Return && l.Addr > 0 {
		return l.Addr - 1
	}
	return l.Addr
}

func (e *pprofEncoder) locations(mappingIDs map[*resolve.Object]uint64) {
	for i, l := range e.located {
		m := numbers(uint64(i)+1, mappingIDs[l.Object], address(l))
		for _, line := range e.linesOf(l) {
			m = m.bytes(locationLine, numbers(e.function(pprofFunction{line.Function, line.File}), uint64(line.Number)))
		}
		e.put(profileLocation, m)
	}
}

// linesOf returns a location's lines, innermost first. The last has the name that report shows.
func (e *pprofEncoder) linesOf(l *resolve.Location) []resolve.Line {
	if l.Function == nil {
		return nil
	}
	lines := slices.Clone(l.Lines())
	if len(lines) == 0 {
		lines = []resolve.Line{{}}
	} else if !e.inlines {
		lines = lines[:1]
	}
	lines[len(lines)-1].Function = l.Function.Name
	for i := range lines {
		lines[i].Function = cmp.Or(lines[i].Function, l.Function.Name)
	}
	return lines
}

func (e *pprofEncoder) function(f pprofFunction) uint64 {
	if e.functions[f] == 0 {
		e.functions[f] = uint64(len(e.functions)) + 1
		// With a system name, pprof would shorten the name as if it had demangled it.
		const systemName = 0
		e.put(profileFunction, numbers(e.functions[f], e.text(f.name), systemName, e.text(f.file)))
	}
	return e.functions[f]
}
