package perffile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

// Each CPU's buffer is in order, but is read at its own moment in a round.
func TestSorterOrdersByTime(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	b := perffiletest.New()
	var rings [5][]uint64
	var now, total uint64
	for range 200 {
		for cpu := range rings {
			for range random.IntN(30) {
				now++
				other := random.IntN(len(rings))
				rings[other] = append(rings[other], now)
			}
			for _, time := range rings[cpu] {
				b.Time, total = time*1e6, total+1
				b.Sample(time)
			}
			rings[cpu] = nil
		}
		b.Round()
	}
	sorter := perffile.NewSorter(b.Open(t))
	var last, count, firstRelease uint64
	for rec := sorter.Next(); rec != nil; rec = sorter.Next() {
		if rec.Type == perffile.RecordFinishedRound {
			if firstRelease == 0 {
				firstRelease = count
			}
			continue
		}
		if rec.Time <= last {
			t.Fatalf("time %d follows %d", rec.Time, last)
		}
		last, count = rec.Time, count+1
	}
	if count != total || firstRelease > total/20 {
		t.Errorf("got %d of %d samples, the first %d of them at once", count, total, firstRelease)
	}
}

// The Sorter decodes plain samples in a way of its own, which must not show.
func TestSorterIsAStableSortOfWhatTheReaderYields(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 200 {
		samples := 1 + random.IntN(300)
		if i%50 == 0 {
			samples = 30_000 // more than is read before the Sorter exists
		}
		data := jumbled(t, random, samples)
		want := samplesOf(t, data, false)
		slices.SortStableFunc(want, func(a, b string) int { return strings.Compare(a[:timeDigits], b[:timeDigits]) })
		if got := samplesOf(t, data, true); len(got) == 0 || !slices.Equal(want, got) {
			t.Fatalf("recording %d: %.2000s", i, cmp.Diff(want, got))
		}
	}
}

const timeDigits = 16

// samplesOf describes each sample, starting with its time.
func samplesOf(t *testing.T, data []byte, sorted bool) (samples []string) {
	r, err := perffile.NewReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	next, parse := r.Next, func(rec *perffile.Record, s *perffile.Sample) error { return rec.Event.ParseSample(rec, s) }
	if sorted {
		sorter := perffile.NewSorter(r)
		next, parse = sorter.Next, sorter.ParseSample
	}
	var s perffile.Sample
	for rec := next(); rec != nil; rec = next() {
		if rec.Type != perffile.RecordSample || rec.Event == nil {
			continue
		}
		if err := parse(rec, &s); err != nil {
			samples = append(samples, fmt.Sprintf("%016x %v", rec.Time, err))
		} else {
			samples = append(samples, fmt.Sprintf("%016x %v", s.Time, []uint64{
				uint64(s.Event.Index), uint64(s.Misc), uint64(s.PID), uint64(s.TID), uint64(s.CPU), s.ID, s.IP, s.Addr, s.Period,
			})+fmt.Sprint(s.Callchain))
		}
	}
	return samples
}

// jumbled returns a recording without rounds, with any of the basic fields,
// whose samples repeat times, go back in time and are sometimes cut short.
func jumbled(t testing.TB, random *rand.Rand, samples int) []byte {
	b := perffiletest.New()
	layout := perffile.SampleIP | perffile.SampleTID | perffile.SampleTime
	for _, field := range []perffile.SampleType{
		perffile.SampleIdentifier, perffile.SampleEventID, perffile.SampleStreamID, perffile.SampleCPU, perffile.SamplePeriod, perffile.SampleCallchain,
	} {
		layout |= field * perffile.SampleType(random.IntN(2))
	}
	b.Event.Attr.SampleType = layout
	if layout&perffile.SampleIdentifier != 0 {
		second := *b.Event
		second.Index, second.IDs = 1, []uint64{2}
		second.Attr.SampleType |= perffile.SampleAddr * perffile.SampleType(random.IntN(2))
		b.Header.Events = append(b.Header.Events, &second)
	}
	for range samples {
		event := b.Header.Events[random.IntN(len(b.Header.Events))]
		b.Time += random.Uint64N(3)
		s := perffile.Sample{
			Event: event, Misc: uint16(1 + random.IntN(2)), IP: random.Uint64(), Addr: random.Uint64(), Period: random.Uint64(),
			SampleID: perffile.SampleID{PID: random.Int32(), TID: random.Int32(), CPU: random.Int32(), ID: event.IDs[0], Time: b.Time},
		}
		for range random.IntN(5) {
			s.Callchain = append(s.Callchain, random.Uint64())
		}
		start := len(b.Records)
		b.Records = s.Append(b.Records)
		switch random.IntN(40) {
		case 0:
			b.Time -= random.Uint64N(100)
		case 1:
			b.Add(perffile.Comm{Name: "between"})
			b.Time -= 1e6
		case 2:
			if layout&perffile.SampleCallchain != 0 {
				rec, _, _ := perffile.SplitRecord(b.Records[start:])
				rec.Body = slices.Clone(rec.Body[:len(rec.Body)-8])
				b.Records = rec.Append(b.Records[:start])
			}
		}
	}
	return b.Bytes(t)
}
