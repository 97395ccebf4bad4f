//go:build linux

package recorder

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

func TestEditSideBand(t *testing.T) {
	at := func(time uint64) perffile.SampleID { return perffile.SampleID{Time: time} }
	named := perffile.Ksymbol{Addr: 0xffffffffc0001000, Len: 64, Type: perffile.KsymbolBPF, Name: "bpf_prog_0011223344556677_filter"}
	nameless := named
	nameless.Name = ""
	load := perffile.BPFEvent{Type: perffile.BPFLoad, ID: 7}
	visible, hidden := perffile.Comm{PID: 5, TID: 5, Name: "inside"}, perffile.Comm{Name: "outside"}

	e := &editor{first: testEvent, source: &source{tracker: &perfevent.Event{Attr: testEvent.Attr}}, programs: &capturer{known: map[uint32]*knownProgram{7: {symbols: []perffile.Ksymbol{named}}}}}
	e.round.records = blocks{hidden.Append(visible.Append(nil, testEvent, at(3)), testEvent, at(4))}
	e.round.sideBand = load.Append(nameless.Append(nil, testEvent, at(1)), testEvent, at(5))
	var b batch
	e.split(&b)
	e.editSideBand(&b)

	// The code of an unprivileged loader gets its name, and a process outside the PID namespace is left out.
	want := load.Append(visible.Append(named.Append(nil, testEvent, at(1)), testEvent, at(3)), testEvent, at(5))
	if string(b.sideBand) != string(want) || b.samples.size() > 0 {
		t.Errorf("got\n%q\nwant\n%q", b.sideBand, want)
	}
}
