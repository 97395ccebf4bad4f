// Package report sums a recording up, and prints it as text, JSON and CSV. Where perf
// has a layout, this is the same one, so that scripts written for perf keep working.
package report

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Report is a summed-up recording. Pass it the session's samples, and then write it.
type Report struct {
	Options
	session *resolve.Session
	filter  resolve.Filter
	sums    hist.Options
	events  []*eventSums // by event index
	paths   objectPaths  // with Verbose
	edits   *Edits
}

// eventSums is the sums of one event.
type eventSums struct {
	*hist.Histogram
	event  *perffile.Event
	ledger ledger.Ledger
	kept   resolve.Weight // the samples that passed the filter
}

// New prepares a report of a session that was made with o.Reading and a filter.
func New(session *resolve.Session, filter resolve.Filter, o Options) *Report {
	o.UseDefaultSort(session)
	r := &Report{Options: o, session: session, filter: filter, sums: o.summing(), edits: &o.Edits}
	r.sums.Reader = keys.NewReader(session, o.Values)
	if !resolve.SamplesHave(session.Header(), perffile.SampleCallchain) {
		r.sums.Children = false
		r.sums.Stacks = false
	}
	if o.Verbose {
		r.paths = objectPaths{}
	}
	return r
}

// Add adds a sample. It has the form of resolve.Handler.Sample, and never fails.
func (r *Report) Add(s *resolve.Sample) error {
	s = r.edits.Apply(s)
	if s == nil {
		return nil
	}
	if r.paths != nil {
		r.paths.add(s)
	}
	sums := r.sumsOf(s.Event)
	sums.kept.Add(s.Weight())
	sums.Add(s)
	sums.ledger.Add(s)
	return nil
}

func (r *Report) sumsOf(e *perffile.Event) *eventSums {
	for e.Index >= len(r.events) {
		r.events = append(r.events, nil)
	}
	if r.events[e.Index] == nil {
		r.events[e.Index] = &eventSums{event: e, Histogram: hist.New(r.sums)}
	}
	return r.events[e.Index]
}

// HasSamples reports whether any sample passed the filters.
func (r *Report) HasSamples() bool {
	return slices.ContainsFunc(r.events, func(e *eventSums) bool { return e != nil && e.kept.Samples > 0 })
}

// Notes says what is missing or unknown, in the recording and in the rows.
func (r *Report) Notes() []string {
	notes := append([]string{}, r.session.Notes()...)
	if !r.sums.Keys.Has(keys.Map) || !resolve.SamplesHave(r.session.Header(), perffile.SampleCallchain) {
		return notes
	}
	var rows []*hist.Row
	for _, e := range r.session.Header().Events {
		rows = append(rows, r.sumsOf(e).Rows()...)
	}
	if len(rows) == 0 && r.HasSamples() {
		notes = append(notes, "no sample is in an operation on a BPF map")
	}
	if slices.ContainsFunc(rows, func(row *hist.Row) bool { return row.Value(keys.Map).Name == keys.UnknownMap }) {
		notes = append(notes, "the map "+keys.UnknownMap+" stands for calls that may use one of several maps, and for programs whose bytecode "+
			"the recording lacks, as perf's do; bpfprof saves it when it records as root")
	}
	return notes
}
