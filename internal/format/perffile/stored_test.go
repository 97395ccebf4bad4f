package perffile_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// withoutStackMemory returns nil for a recording that cannot be rewritten.
func withoutStackMemory(t *testing.T, data []byte) []byte {
	out, err := files.Scratch("copy")
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	stored := perffile.Stored{Main: files.Whole(bytes.NewReader(data))}
	if stored.DropStackMemory(out, func(*perffile.Sample) []uint64 { return nil }, nil) != nil {
		return nil
	}
	copied, _ := io.ReadAll(files.Whole(out))
	return copied
}

func TestTheCorpusSurvivesPackingAndRewriting(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus"), "*.data"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil || len(data) > 1<<20 {
			continue
		}
		want := samplesOf(t, data, false)
		if !slices.Equal(samplesOf(t, zstd.EncodeTo(nil, data), false), want) {
			t.Errorf("%s has other samples when it is compressed", path)
		}
		if copied := withoutStackMemory(t, data); copied != nil && !slices.Equal(samplesOf(t, copied, false), want) {
			t.Errorf("%s has other samples when it is rewritten", path)
		}
	}
}

func FuzzStored(f *testing.F) {
	const secret = 0x7465726365730000
	b := perffiletest.New()
	b.Event.Attr.SampleType = perffile.SampleIP | perffile.SampleCallchain | perffile.SampleUserRegs | perffile.SampleUserStack
	b.Event.Attr.UserRegs = 1
	b.Raw(perffile.RecordSample, 0x1000, 1, 0x1000, 2, secret, 8, secret, 8)
	f.Add(b.Bytes(f))
	f.Add(bigEndianFile(false))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, input := range [][]byte{zstd.EncodeTo(nil, data), withoutStackMemory(t, data)} {
			r, err := perffile.NewReader(bytes.NewReader(input))
			if err != nil {
				continue
			}
			var s perffile.Sample
			rewritten := files.CompressionOf(input) == files.Plain
			for rec := r.Next(); rec != nil; rec = r.Next() {
				parsed := rec.Type == perffile.RecordSample && rec.Event != nil && rec.Event.ParseSample(rec, &s) == nil
				if parsed && rewritten && len(s.UserStack) > 0 {
					t.Errorf("a sample still has %q", s.UserStack)
				}
			}
			r.Close()
		}
	})
}
