// Package perfdata reads and writes perf.data, record by record.
//
// It reads files, pipes, perf's directory format and bpfprof's bundles, plain
// or compressed, in either byte order, on any system. What it writes, perf and
// bpfprof read. For samples with names, use package profile instead.
package perfdata

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A Header describes a recording. One that came from a [Reader] also carries the
// sections that have no field here, and passes them on to a [Writer].
type Header struct {
	Events    []*Event
	Hostname  string
	OSRelease string   // the kernel's
	Arch      string   // as uname prints it
	Cmdline   []string // of the recorder

	read *perffile.Header
}

// An Event is something that was sampled. Of one that came from a [Reader], a
// [Writer] takes the Name as it is now and all else as it was read.
type Event struct {
	Name string
	// Type and Config are those of perf_event_attr: 1 and 0 for cpu-clock.
	Type   uint32
	Config uint64
	// Frequency is in samples a second, and 0 if a sample was taken every Period events.
	Frequency, Period uint64

	read *perffile.Event
}

func newEvent(read *perffile.Event) *Event {
	e := &Event{Name: read.Name, Type: read.Attr.Type, Config: read.Attr.Config, Period: read.Attr.Period, read: read}
	if read.Attr.Flags&perffile.FlagFreq != 0 {
		e.Frequency, e.Period = e.Period, 0
	}
	return e
}
