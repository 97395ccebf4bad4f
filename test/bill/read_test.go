// Package bill checks who is charged for BPF's hooks, classic filters and loads, against workloads whose truth is known.
package bill

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// charge is what resolve made of one sample.
type charge struct {
	tid   int32
	time  uint64
	part  resolve.Part
	payer string // its name, or "" for resolve.PartNone
	id    uint32
	leaf  string
}

// bill is the charges of a recording, in the order of their delivery.
type bill struct {
	charges []charge
	notes   []string
}

func readBill(t testing.TB, recording []byte, opts resolve.Options) bill {
	t.Helper()
	reader, err := perffile.NewReader(bytes.NewReader(recording))
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	session, err := resolve.NewSession(reader, opts)
	if err != nil {
		t.Fatal(err)
	}
	var b bill
	err = session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		c := charge{tid: s.TID, time: s.Time, part: s.Part}
		if (s.Payer == nil) != (s.Part == resolve.PartNone) {
			return fmt.Errorf("a sample of part %d has the payer %v", s.Part, s.Payer)
		}
		if s.Payer != nil {
			c.payer = s.Payer.Name()
			c.id = s.Payer.ID
		}
		if s.Leaf.Object.Mode == perffile.ModeKernel {
			c.leaf = s.Leaf.Name()
		}
		b.charges = append(b.charges, c)
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	b.notes = session.KernelNotes()
	return b
}

// only returns the part of a bill that keep picks.
func (b bill) only(keep func(charge) bool) bill {
	b.charges = slices.DeleteFunc(slices.Clone(b.charges), func(c charge) bool { return !keep(c) })
	return b
}

// payers counts the samples of some parts by the name of their payer.
func (b bill) payers(parts ...resolve.Part) counts {
	byName := counts{}
	for _, c := range b.charges {
		if slices.Contains(parts, c.part) {
			byName[c.payer]++
		}
	}
	return byName
}

// percent returns the share of some parts in all samples.
func (b bill) percent(parts ...resolve.Part) float64 {
	return 100 * float64(b.payers(parts...).sum()) / float64(len(b.charges))
}

type counts map[string]int

func (c counts) sum() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// names returns the names in order, separated by commas.
func (c counts) names() string { return strings.Join(slices.Sorted(maps.Keys(c)), ",") }
