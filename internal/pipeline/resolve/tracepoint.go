package resolve

import (
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/tracefmt"
)

// tracepoints holds the formats of a recording's tracepoints, parsed on first use.
type tracepoints struct {
	set     *tracefmt.Set
	size    int // of the data that set came from; a pipe may send it late
	problem string
}

// TraceFormat returns the layout of a tracepoint's raw data, or nil.
func (s *Session) TraceFormat(e *perffile.Event) *tracefmt.Format {
	if e.Attr.Type != perffile.TypeTracepoint {
		return nil
	}
	t := &s.tracepoints
	if data := s.header.Features[perffile.FeatureTracingData]; len(data) != t.size {
		var err error
		t.size = len(data)
		if t.set, err = tracefmt.Parse(data); err != nil {
			t.problem = "some tracepoint fields cannot be decoded: " + err.Error()
		}
	}
	return t.set.ByID(e.Attr.Config)
}

// nameTracepoints names those that only the tracing data does.
func (s *Session) nameTracepoints() {
	for _, e := range s.header.Events {
		if e.Attr.Type == perffile.TypeTracepoint && e.Name == e.Attr.DefaultName() {
			if f := s.TraceFormat(e); f != nil {
				e.Name = f.System + ":" + f.Name
			}
		}
	}
}

// AppendTrace appends a tracepoint sample's fields as text, which may hold any byte.
func (s *Session) AppendTrace(b []byte, sample *Sample) []byte {
	if len(sample.Raw) == 0 || sample.Event.Attr.Type != perffile.TypeTracepoint {
		return b
	}
	f := s.TraceFormat(sample.Event)
	if f == nil {
		if s.tracepoints.problem == "" {
			s.tracepoints.problem = "the fields of " + sample.Event.Name + " are not shown: the recording lacks their format; record with access to tracefs"
		}
		return b
	}
	return f.AppendText(b, sample.Raw, func(addr uint64) (name string, offset uint64, ok bool) {
		if f := s.KernelLocation(addr, sample.Time).Function; f != nil {
			return f.Name, addr - f.Start, true
		}
		return "", 0, false
	})
}
