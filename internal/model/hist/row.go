package hist

import (
	"fmt"

	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Counts are the figures of a row.
type Counts struct {
	Self  resolve.Weight // samples taken here
	Total resolve.Weight // and, with Options.Children, in what it called
	// BPF is the part of Self that went to running BPF programs, their hooks included.
	BPF resolve.Weight
	// These are the parts of Self that were in kernel mode, and in the locks of helpers.
	KernelPeriod, LockPeriod uint64
}

// Add adds other to c.
func (c *Counts) Add(other *Counts) {
	c.Self.Add(other.Self)
	c.Total.Add(other.Total)
	c.BPF.Add(other.BPF)
	c.KernelPeriod += other.KernelPeriod
	c.LockPeriod += other.LockPeriod
}

// Row is the sum of the samples that have the same values for a histogram's keys.
type Row struct {
	Counts
	keys.Example

	histogram      *Histogram
	context, place uint32
	index          int32
	depth          int32 // of the example in its stack
	shown          bool  // the filter admits one of its locations
}

func (r *Row) id(k *keys.Key) *keys.ID {
	if k.OfSample != nil {
		return r.histogram.contexts.ID(r.context, k)
	}
	return r.histogram.places.ID(r.place, k)
}

// Value returns the row's value for one of its histogram's keys.
func (r *Row) Value(k *keys.Key) *keys.Value {
	return &keys.Value{ID: r.id(k), Example: &r.Example, Reader: r.histogram.opts.Reader}
}

// CompareBy orders two rows by one key.
func (r *Row) CompareBy(k *keys.Key, other *Row) int { return r.id(k).Compare(other.id(k)) }

// Identity is equal for the same row of two histograms that have the same keys.
type Identity string

// Identity returns what the row is known by.
func (r *Row) Identity() Identity {
	var text []byte
	for _, k := range r.histogram.opts.Keys {
		id := r.id(k)
		text = fmt.Appendln(text, id.Name, id.Number, id.Function, id.Program)
	}
	return Identity(text)
}

// Fields returns the row's values for all keys, as JSON has them.
func (r *Row) Fields() (fields []table.Field) {
	for _, k := range r.histogram.opts.Keys {
		fields = append(fields, k.FieldsOf(r.Value(k))...)
	}
	return fields
}
