package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// Tracker is the part of a [Session] that follows loads of BPF programs and other
// code made at run time. Its caller reads the records, and so can ask between any two.
type Tracker struct {
	session Session // has no reader, and sees no sample
}

// NewTracker returns a Tracker for the records of a recording.
func NewTracker(header *perffile.Header) (*Tracker, error) {
	t := &Tracker{session: Session{header: header}}
	t.session.programs.init(header.Arch)
	return t, t.session.initKernel()
}

// Apply takes the next record, in time order.
func (t *Tracker) Apply(rec *perffile.Record) error {
	s := &t.session
	switch rec.Type {
	case perffile.RecordBPFEvent:
		return with(rec.BPFEvent, func(e perffile.BPFEvent) { s.trackLoad(e, origin(rec)) })
	case perffile.RecordKsymbol, perffile.RecordPrivate:
		return s.apply(rec)
	}
	return nil
}

// Location resolves an address as it was at a time. It returns nil outside generated code.
func (t *Tracker) Location(addr, time uint64) *Location {
	if o := t.session.kernel.generated.At(addr, time); o != nil {
		return t.session.location(o, addr, exact)
	}
	return nil
}

// Loads returns the programs that records have announced, in that order. They have no Loader.
func (t *Tracker) Loads() []*Load { return t.session.Loads() }

// Forget drops the code that went before a time.
func (t *Tracker) Forget(before uint64) {
	t.session.programs.forget(before)
	t.session.kernel.forget(before)
}
