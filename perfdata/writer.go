package perfdata

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A Writer writes a recording, which is valid after every Flush. Give it records
// in time order. It is not safe for concurrent use.
type Writer struct {
	writer *perffile.Writer
	header perffile.Header
	events map[*Event]*perffile.Event
	file   *os.File // nil for a stream
	closed bool

	unflushed int // bytes
	encoded   []byte
	chain     []uint64
}

// WriterOptions configure a [Writer]. The zero value gives the defaults.
type WriterOptions struct {
	Compression int // zstd's level, from 1 to 22, or 0 for none
}

// Create starts a recording in file format. It replaces a file of that name, and
// gives a new one mode 0600, since recordings tell kernel addresses.
func Create(path string, h *Header, opts WriterOptions) (*Writer, error) {
	w, err := newWriter(h, opts)
	if err != nil {
		return nil, err
	}
	target, err := files.Resolve(path)
	if err != nil {
		return nil, err
	}
	if w.file, err = os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return nil, err
	}
	if w.writer, err = perffile.NewFileWriter(w.file, &w.header, perffile.WriterOptions{CompressionLevel: opts.Compression}); err != nil {
		w.file.Close()
		return nil, err
	}
	return w, nil
}

// NewWriter starts a recording in pipe format on a stream, which it never closes.
func NewWriter(stream io.Writer, h *Header, opts WriterOptions) (*Writer, error) {
	w, err := newWriter(h, opts)
	if err != nil {
		return nil, err
	}
	if w.writer, err = perffile.NewWriter(stream, &w.header, perffile.WriterOptions{CompressionLevel: opts.Compression}); err != nil {
		return nil, err
	}
	return w, nil
}

func newWriter(h *Header, opts WriterOptions) (*Writer, error) {
	switch isRead := func(e *Event) bool { return e.read != nil }; {
	case len(h.Events) == 0 || slices.Contains(h.Events, nil):
		return nil, errors.New("a recording needs at least one event, and none may be nil")
	case slices.ContainsFunc(h.Events, func(e *Event) bool { return isRead(e) != isRead(h.Events[0]) }):
		return nil, errors.New("a recording's events must all be new, or all come from a Reader")
	case h.read != nil && h.read.BigEndian:
		return nil, errors.New("a big-endian recording can be read but not copied: make a new Header, and Write its records")
	case opts.Compression < 0 || opts.Compression > 22:
		return nil, errors.New("the compression level must be from 1 to 22, or 0")
	}
	w := &Writer{events: map[*Event]*perffile.Event{}}
	if h.read != nil {
		w.header = *h.read
		w.header.Features, w.header.Events = maps.Clone(h.read.Features), nil
		for _, f := range []perffile.Feature{perffile.FeatureHostname, perffile.FeatureOSRelease, perffile.FeatureArch, perffile.FeatureCmdline} {
			delete(w.header.Features, f) // or a field that the caller has emptied would come back
		}
	}
	w.header.Hostname, w.header.OSRelease, w.header.Arch, w.header.Cmdline = h.Hostname, h.OSRelease, h.Arch, h.Cmdline
	for i, e := range h.Events {
		w.events[e] = e.describe(uint64(i + 1))
		w.header.Events = append(w.header.Events, w.events[e])
	}
	return w, nil
}

// writable is all that Write can put in a sample.
const writable = perffile.SampleIdentifier | perffile.SampleIP | perffile.SampleTID | perffile.SampleTime |
	perffile.SampleCPU | perffile.SamplePeriod | perffile.SampleCallchain

func (e *Event) describe(id uint64) *perffile.Event {
	if e.read != nil {
		described := *e.read
		described.Name, described.IDs = e.Name, slices.Clone(described.IDs)
		return &described
	}
	attr := perffile.Attr{Type: e.Type, Config: e.Config, Period: e.Period, SampleType: writable, Flags: perffile.FlagSampleIDAll}
	if e.Frequency != 0 {
		attr.Period, attr.Flags = e.Frequency, attr.Flags|perffile.FlagFreq
	}
	return &perffile.Event{Attr: attr, Name: cmp.Or(e.Name, attr.DefaultName()), IDs: []uint64{id}}
}

func (w *Writer) eventOf(rec *Record) (*perffile.Event, error) {
	switch {
	case w.closed:
		return nil, os.ErrClosed
	case rec.Event == nil:
		return w.header.Events[0], nil
	case w.events[rec.Event] == nil:
		return nil, fmt.Errorf("the event %s is not in the Writer's Header", rec.Event.Name)
	}
	return w.events[rec.Event], nil
}

// Write adds a record, encoded from its fields. It refuses one that it could not
// encode whole, and the Writer can go on after that.
func (w *Writer) Write(rec *Record) error {
	event, err := w.eventOf(rec)
	if err != nil {
		return err
	}
	if w.encoded, err = w.encode(w.encoded[:0], rec, event); err != nil {
		return err
	}
	return w.writeEncoded()
}

// Copy adds a Reader's current record as it was read, whatever has become of
// its fields. The Writer must have been given that Reader's Header. Hardware
// traces, such as Intel PT, are left out.
func (w *Writer) Copy(rec *Record) error {
	event, err := w.eventOf(rec)
	if err != nil {
		return err
	}
	read := rec.read
	if read == nil {
		return errors.New("only a record from a Reader can be copied: use Write")
	}
	switch read.Type {
	case perffile.RecordAuxtrace, perffile.RecordAuxtraceInfo:
		return nil
	case perffile.RecordPrivate:
		return w.writer.WritePrivate(read.Private())
	case perffile.RecordFeature:
		if err := w.writer.WriteFeature(read.Feature()); !errors.Is(err, perffile.ErrTooLarge) {
			return err
		}
		return nil // so large a one came from the header, which has been passed on
	}
	if read.Event != nil && len(read.Event.IDs) > len(event.IDs) { // a CPU came online
		late := read.Event.IDs[len(event.IDs):]
		event.IDs = append(event.IDs, late...)
		_ = w.writer.WriteEventIDs(event, late) // the next write returns its error
	}
	w.encoded = read.Append(w.encoded[:0])
	return w.writeEncoded()
}

// writeEncoded ends a round now and then, or readers would hold the whole recording in memory to sort it.
func (w *Writer) writeEncoded() error {
	const roundBytes = 256 << 10
	_, err := w.writer.Write(w.encoded)
	if w.unflushed += len(w.encoded); w.unflushed >= roundBytes {
		return w.Flush()
	}
	return err
}

// Flush writes out all records so far. A reader of a stream yields them after the next Flush.
func (w *Writer) Flush() error {
	if w.closed {
		return os.ErrClosed
	}
	w.unflushed = 0
	return w.writer.FinishRound()
}

// Close finishes the recording, and closes the file that Create opened.
func (w *Writer) Close() error {
	if w.closed {
		return os.ErrClosed
	}
	w.closed = true
	err := w.writer.Close()
	if w.file != nil {
		err = cmp.Or(err, w.file.Close())
	}
	return err
}
