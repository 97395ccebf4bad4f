package inflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math"
	"os"
	"testing"
	"time"

	library "github.com/klauspost/compress/flate"
	"pgregory.net/rapid"
)

func pack(data []byte, level int) []byte {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, level)
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

// binaryData is the end of this test's own binary, where its tables are.
func binaryData(t testing.TB) []byte {
	data, err := os.ReadFile(os.Args[0])
	if err != nil {
		t.Fatal(err)
	}
	return data[len(data)-2<<20:]
}

func TestUnpacksWhatWasPacked(t *testing.T) {
	source := binaryData(t)
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		for range rapid.IntRange(0, 5).Draw(t, "pieces") {
			piece := source[rapid.IntRange(0, 15).Draw(t, "start")<<16:][:rapid.IntRange(0, 1<<15).Draw(t, "size")]
			data = append(data, bytes.Repeat(piece, rapid.IntRange(1, 1+10000/(1+len(piece))).Draw(t, "times"))...)
		}
		packed := pack(data, rapid.IntRange(flate.HuffmanOnly, 6).Draw(t, "level"))
		d := New(packed, len(data))
		for _, n := range []uint64{rapid.Uint64Range(0, uint64(len(data))).Draw(t, "prefix"), math.MaxUint64} {
			if got, err := d.Prefix(n); err != nil || uint64(len(got)) < min(n, uint64(len(data))) || !bytes.HasPrefix(data, got) {
				t.Fatalf("Prefix(%d) gives %d bytes, %v", n, len(got), err)
			}
		}
		for _, d := range []*Decoder{New(packed, len(data)+1), New(packed[:len(packed)/2], len(data))} {
			if got, err := d.Prefix(math.MaxUint64); err == nil || !bytes.HasPrefix(data, got) {
				t.Fatalf("the wrong size or half the data gives %d bytes, %v", len(got), err)
			}
		}
	})
}

func FuzzAgainstTheStandardLibrary(f *testing.F) {
	for _, level := range []int{flate.NoCompression, flate.BestCompression} {
		f.Add(pack(binaryData(f)[:600], level))
		f.Add(pack([]byte("abcabcabcabcabcabc"), level))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		want, wantErr := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
		if got, err := New(packed, len(want)).Prefix(math.MaxUint64); wantErr == nil && (err != nil || !bytes.Equal(got, want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// BenchmarkInflate reports how many times as long the fastest library takes.
func BenchmarkInflate(b *testing.B) {
	data := binaryData(b)
	packed := pack(data, flate.DefaultCompression)
	var ours, theirs time.Duration
	for b.Loop() {
		start := time.Now()
		_, _ = New(packed, len(data)).Prefix(math.MaxUint64)
		middle := time.Now()
		_, _ = io.ReadFull(library.NewReader(bytes.NewReader(packed)), make([]byte, len(data)))
		ours, theirs = ours+middle.Sub(start), theirs+time.Since(middle)
	}
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "x-library")
}
