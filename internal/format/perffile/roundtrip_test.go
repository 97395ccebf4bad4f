package perffile_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

// content is what a recording holds, in order: sampled addresses, and the sizes of private payloads.
type content struct {
	items      []uint64
	incomplete bool
	header     *perffile.Header
}

func read(data []byte) (content, error) {
	r, err := perffile.NewReader(bytes.NewReader(data))
	if err != nil {
		return content{}, err
	}
	defer r.Close()
	var c content
	var s perffile.Sample
	for rec := r.Next(); rec != nil; rec = r.Next() {
		switch {
		case rec.Type == perffile.RecordSample && rec.Event != nil && rec.Event.ParseSample(rec, &s) == nil:
			c.items = append(c.items, s.IP)
		case rec.Type == perffile.RecordPrivate:
			c.items = append(c.items, uint64(len(rec.Body)))
		}
	}
	c.incomplete, c.header = r.Incomplete() != "", r.Header()
	return c, r.Err()
}

type layout struct {
	name  string
	pipe  bool
	level int
}

var layouts = []layout{{"file", false, 0}, {"pipe", true, 0}, {"zstd file", false, 1}, {"zstd pipe", true, 3}}

// written is a recording, and how many items its first bytes held after each flush.
type written struct {
	data    []byte
	items   []uint64
	flushed map[int]int
	killed  [][]byte // the file as it was after each flush
}

func write(t testing.TB, l layout, seed uint64, rounds int) written {
	random := rand.New(rand.NewPCG(seed, 0))
	b := perffiletest.New()
	var file perffiletest.File
	var stream bytes.Buffer
	start := func() (*perffile.Writer, error) {
		return perffile.NewFileWriter(&file, &b.Header, perffile.WriterOptions{CompressionLevel: l.level})
	}
	if l.pipe {
		start = func() (*perffile.Writer, error) {
			return perffile.NewWriter(&stream, &b.Header, perffile.WriterOptions{CompressionLevel: l.level})
		}
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	w, err := start()
	must(err)
	out := written{flushed: map[int]int{}}
	for range rounds {
		payload := make([]byte, []int{0, 5, 65_488, 65_489, 200_000}[random.IntN(5)])
		for i := range payload {
			payload[i] = byte(random.Uint32())
		}
		must(w.WritePrivate(perffile.PrivateBTF, payload))
		out.items, b.Records = append(out.items, uint64(len(payload))), nil
		for range random.IntN(2000) {
			stack := []uint64{random.Uint64N(1 << 40), 2, 3, 4}
			b.Sample(stack[:1+random.IntN(4)]...)
			out.items = append(out.items, stack[0])
		}
		_, err := w.Write(b.Records)
		must(err)
		must(w.FinishRound())
		out.flushed[int(w.Size())] = len(out.items)
		out.killed = append(out.killed, slices.Concat(file, stream.Bytes()))
	}
	must(w.Close())
	out.data = slices.Concat(file, stream.Bytes())
	return out
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	for _, l := range layouts {
		w := write(t, l, 1, 8)
		got, err := read(w.data)
		if err != nil || got.incomplete || !slices.Equal(got.items, w.items) {
			t.Errorf("%s: %d items of %d, incomplete %v, error %v", l.name, len(got.items), len(w.items), got.incomplete, err)
		}
		for _, data := range w.killed {
			got, err := read(data)
			if want := w.items[:w.flushed[len(data)]]; err != nil || !got.incomplete || !slices.Equal(got.items, want) || got.header.Hostname != "elsewhere" {
				t.Errorf("%s, killed: %d items of %d, incomplete %v, error %v", l.name, len(got.items), len(want), got.incomplete, err)
			}
		}
	}
}

func TestTruncationKeepsEveryFlushedRecord(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, l := range layouts {
		w := write(t, l, 2, 4)
		cuts := []int{len(w.data) - 1, len(w.data) - 9}
		for range 25 {
			cuts = append(cuts, random.IntN(len(w.data)), random.IntN(1000))
		}
		for _, cut := range cuts {
			var whole int
			for size, count := range w.flushed {
				if size <= cut {
					whole = max(whole, count)
				}
			}
			got, err := read(w.data[:cut])
			switch {
			case err != nil && whole > 0:
				t.Fatalf("%s cut at %d: %v", l.name, cut, err)
			case len(got.items) < whole || !slices.Equal(got.items, w.items[:len(got.items)]):
				t.Fatalf("%s cut at %d: %d items, want a prefix of at least %d", l.name, cut, len(got.items), whole)
			case err == nil && got.header.Native && !got.incomplete:
				t.Fatalf("%s cut at %d passes for complete", l.name, cut)
			}
		}
	}
}

func TestHeaderSurvives(t *testing.T) {
	manyIDs := make([]uint64, 10_000) // more than one record holds
	for i := range manyIDs {
		manyIDs[i] = uint64(i) + 10
	}
	attr := perffile.Attr{Size: 128, Type: perffile.TypeRaw, Config: 7, Period: 9, SampleType: perffile.SampleIdentifier, MaxStack: 3, ClockID: 1}
	want := &perffile.Header{
		Events: []*perffile.Event{
			{Attr: attr, Name: "leader", IDs: []uint64{1, 2}, GroupName: "g", GroupSize: 2},
			{Attr: attr, Name: "member", IDs: manyIDs, Index: 1},
		},
		Hostname: "host", OSRelease: "6.1", Version: "1", Arch: "aarch64", CPUsAvailable: 4, CPUsOnline: 3, CPUDesc: "cpu", CPUID: "id",
		TotalMemoryKB: 5, Cmdline: []string{"a", "", "b c"}, Clock: &perffile.ClockData{ClockID: 1, WallTimeNS: 2, ClockNS: 3},
		BuildIDs: []perffile.BuildID{{Mode: perffile.ModeUser, ID: []byte{1, 2, 3}, Path: "/bin/x"}},
		Features: map[perffile.Feature][]byte{perffile.FeatureTracingData: bytes.Repeat([]byte("8 bytes."), 20_000)},
	}
	var stream bytes.Buffer
	var file perffiletest.File
	_, streamErr := perffile.NewWriter(&stream, want, perffile.WriterOptions{})
	w, fileErr := perffile.NewFileWriter(&file, want, perffile.WriterOptions{})
	if streamErr != nil || fileErr != nil {
		t.Fatal(streamErr, fileErr)
	}
	killed := slices.Clone(file)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"pipe": stream.Bytes(), "killed": killed, "closed": file} {
		got, err := read(data)
		if err != nil {
			t.Fatal(name, err)
		}
		onlyTracingData := cmpopts.IgnoreMapEntries(func(f perffile.Feature, _ []byte) bool { return f != perffile.FeatureTracingData })
		if diff := cmp.Diff(want, got.header, onlyTracingData, cmpopts.IgnoreFields(perffile.Header{}, "Pipe", "Native", "DataOffset", "DataSize")); diff != "" {
			t.Errorf("%s: %.2000s", name, diff)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, l := range layouts {
		f.Add(write(f, l, 1, 0).data)
	}
	f.Add(bigEndianFile(false))
	f.Add(jumbled(f, rand.New(rand.NewPCG(1, 1)), 12))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := read(data)
		if err != nil {
			return
		}
		if len(got.header.Events) == 0 {
			t.Error("a recording without events was opened")
		}
		plain, sorted := samplesOf(t, data, false), samplesOf(t, data, true)
		slices.Sort(plain)
		if slices.Sort(sorted); !slices.Equal(plain, sorted) {
			t.Errorf("the Sorter's samples differ from the Reader's:\n%s", cmp.Diff(plain, sorted))
		}
	})
}
