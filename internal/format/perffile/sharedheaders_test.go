package perffile_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

// pipeOf returns a reader of the builder's events and records as perf would have written them.
func pipeOf(t *testing.T, b *perffiletest.Builder) *perffile.Reader {
	le := binary.LittleEndian
	stream := le.AppendUint64([]byte("PERFILE2"), 16)
	for _, e := range b.Header.Events {
		attr, _ := e.Attr.MarshalBinary()
		stream = (&perffile.Record{Type: perffile.RecordAttr, Body: le.AppendUint64(attr, e.IDs[0])}).Append(stream)
	}
	r, err := perffile.NewReader(bytes.NewReader(append(stream, b.Records...)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func TestStaleBytesAfterASampleIDAreCut(t *testing.T) {
	b := perffiletest.New()
	events := b.Events("cycles", "dummy")
	events[1].Attr.SampleType &^= perffile.SampleCPU
	for _, b.Event = range events {
		for _, record := range []perffiletest.SideBand{perffile.Ksymbol{Name: "eight_ch"}, perffile.BPFEvent{ID: 5}} {
			rec, _, _ := perffile.SplitRecord(record.Append(nil, b.Event, perffile.SampleID{TID: 9, Time: 1234, ID: b.Event.IDs[0]}))
			rec.Body = append(rec.Body, bytes.Repeat([]byte{0x77}, 32)...)
			b.Records = rec.Append(b.Records)
		}
	}
	sorter := perffile.NewSorter(pipeOf(t, b))
	for i := range 4 {
		rec := sorter.Next()
		if rec == nil || rec.Event == nil || rec.Event.Index != i/2 || rec.Time != 1234 || rec.Event.ParseSampleID(rec).TID != 9 {
			t.Fatalf("record %d is %+v", i, rec)
		}
	}
}

func TestDeviceIsNotTakenForABuildID(t *testing.T) {
	for _, want := range []perffile.Mmap{
		{Major: 254, Minor: 1, Inode: 12}, {Major: 259, Minor: 3, Inode: 12}, {Major: 8, Minor: 17, Inode: 12}, {Minor: 40, Inode: 12},
		{BuildID: []byte("12345678")}, {BuildID: make([]byte, 20)},
	} {
		b := perffiletest.New()
		b.Add(want)
		b.Records[5] |= 0x40 // the flag, as another listener leaves it
		got, err := pipeOf(t, b).Next().Mmap()
		if err != nil || got.Major != want.Major || got.Inode != want.Inode || !bytes.Equal(got.BuildID, want.BuildID) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}
