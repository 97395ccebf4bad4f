package perffile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

var le, be = binary.LittleEndian, binary.BigEndian

// bigEndianFile is laid out by hand, as perf on s390x or 32-bit PowerPC would write it.
func bigEndianFile(narrowLongs bool) []byte {
	words := func(values ...uint64) (b []byte) {
		for _, v := range values {
			b = be.AppendUint64(b, v)
		}
		return b
	}
	record := func(typ, misc uint64, body ...[]byte) []byte {
		joined := slices.Concat(body...)
		return append(words(typ<<32|misc<<16|uint64(8+len(joined))), joined...)
	}
	const task = 7<<32 | 8 // pid and tid
	const disabled, sampleIDAll = 1 << 63, 1 << (63 - 18)
	attr := slices.Concat(words(1<<32|112, 0, 1000, 0x127, 0, disabled|sampleIDAll), make([]byte, 112-48), words(0, 0))
	data := slices.Concat(
		record(3, 0, words(task), []byte("big\x00\x00\x00\x00\x00"), words(task, 1e9)),
		record(1, 2, words(task, 0x1000, 0x1000, 0x3000), []byte("/lib/be.so\x00\x00\x00\x00\x00\x00"), words(task, 2e9)),
		record(9, 2, words(0x1234, task, 3e9, 42, 3, perffile.ContextUser, 0x1234, 0x1500)),
	)
	features := uint64(1) << perffile.FeatureHostname
	if narrowLongs {
		features <<= 32
	}
	start := uint64(104 + len(attr))
	end := start + uint64(len(data))
	header := words(0x32454c4946524550, 104, uint64(len(attr)), 104, uint64(len(attr)), start, uint64(len(data)), 0, 0, features, 0, 0, 0)
	return slices.Concat(header, attr, data, words(end+16, 12), []byte("\x00\x00\x00\x08s390\x00\x00\x00\x00"))
}

func TestBigEndian(t *testing.T) {
	for _, narrow := range []bool{false, true} {
		got, err := read(bigEndianFile(narrow))
		if err != nil || !slices.Equal(got.items, []uint64{0x1234}) || got.header.Hostname != "s390" ||
			got.header.Events[0].Attr.Flags != perffile.FlagDisabled|perffile.FlagSampleIDAll {
			t.Errorf("32-bit longs %v: %+v, error %v", narrow, got, err)
		}
	}
}

func TestBigEndianAgreesWithPerf(t *testing.T) {
	s := testenv.New(t)
	s.Write("perf.data", bigEndianFile(false))
	want := s.Output(testenv.Perf612(t), "script", "-i", "perf.data", "-F", "+pid")
	if got := s.Bpfprof("script", "-F", "+pid"); got != want || !strings.Contains(got, "1500 [unknown] (/lib/be.so)") {
		t.Errorf("got:\n%s\nperf:\n%s", got, want)
	}
}

// foreignFile returns a file with three samples and none of bpfprof's own records.
func foreignFile(t *testing.T) (head, records []byte) {
	b := perffiletest.New()
	for ip := range uint64(3) {
		b.Sample(ip + 1)
	}
	file := b.Bytes(t)
	head = file[:le.Uint64(file[40:])]
	le.PutUint64(head[48:], uint64(len(b.Records)))
	clear(head[72:104])
	return head, b.Records
}

func TestDataSizeOfZero(t *testing.T) {
	head, records := foreignFile(t)
	clear(head[48:56])
	head[72] = 0xff // perf sets the feature bits before it has written the sections
	got, err := read(slices.Concat(head, records, records[:13]))
	if err != nil || len(got.items) != 3 || !got.incomplete {
		t.Errorf("%+v, error %v", got, err)
	}
}

func TestDataPast4GiB(t *testing.T) {
	const offset = 5 << 30
	head, records := foreignFile(t)
	le.PutUint64(head[40:], offset)
	f, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	_, headErr := f.WriteAt(head, 0)
	_, recordsErr := f.WriteAt(records, offset)
	r, err := perffile.Open(f.Name())
	if err := errors.Join(headErr, recordsErr, err); err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if rec := r.Next(); rec == nil || rec.Type != perffile.RecordSample || r.Offset() != offset {
		t.Errorf("first record %+v at offset %d", rec, r.Offset())
	}
}

func TestBuildIDSectionEndingInEmptyEntry(t *testing.T) {
	head, records := foreignFile(t)
	head[72] = 1 << perffile.FeatureBuildID
	entry := slices.Concat([]byte{0, 0, 0, 0, 2, 0, 44, 0, 0xff, 0xff, 0xff, 0xff}, bytes.Repeat([]byte{7}, 24), []byte("/bin/a\x00\x00"))
	section := append(entry, make([]byte, 44)...)
	table := le.AppendUint64(le.AppendUint64(nil, uint64(len(head)+len(records)+16)), uint64(len(section)))
	r, err := perffile.NewReader(bytes.NewReader(slices.Concat(head, records, table, section)))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if ids := r.Header().BuildIDs; len(ids) != 1 || ids[0].Path != "/bin/a" || len(r.Warnings()) != 1 || r.Next() == nil {
		t.Errorf("build ids %v, warnings %q", ids, r.Warnings())
	}
}

func TestImpossibleClaimsAreRefused(t *testing.T) {
	head, records := foreignFile(t)
	for field, offset := range map[string]int{"header size": 8, "attribute size": 16, "attributes": 24, "attributes' size": 32, "data": 40} {
		for _, value := range []uint64{1, 1 << 40, 1<<64 - 1} {
			file := slices.Concat(head, records)
			le.PutUint64(file[offset:], value)
			if got, err := read(file); err == nil && len(got.items) != 3 && !got.incomplete {
				t.Errorf("%s = %#x gives %+v without complaint", field, value, got)
			}
		}
	}
}

func TestCompressedDataIsReadHoweverWellItPacks(t *testing.T) {
	head, records := foreignFile(t)
	var packed bytes.Buffer
	encoder, err := zstd.NewWriter(&packed)
	if err != nil {
		t.Fatal(err)
	}
	block := bytes.Repeat([]byte{0xf8}, 1<<20) // records of type 0xf8f8f8f8 and size 0xf8f8
	for range 200 {
		if _, err := encoder.Write(block); err != nil {
			t.Fatal(err)
		}
	}
	if err := encoder.Close(); err != nil {
		t.Fatal(err)
	}
	bomb := (&perffile.Record{Type: perffile.RecordCompressed, Body: packed.Bytes()}).Append(nil)
	r, err := perffile.NewReader(bytes.NewReader(slices.Concat(head, records, bomb)))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for r.Next() != nil {
		continue
	}
	if r.Counts()[0xf8f8f8f8] != 200<<20/0xf8f8 || r.Counts()[perffile.RecordSample] != 3 {
		t.Errorf("incomplete: %q, counts %v", r.Incomplete(), r.Counts())
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	file := perffiletest.New().Bytes(t)
	begin := bytes.Index(file, []byte("\x01\x00\x00\x00\x08\x00\x00\x00\x00\x00\x00\x00\x08\x00\x00\x00"))
	file[begin+16] = perffile.FormatVersion + 1
	if _, err := read(file); err == nil || !strings.Contains(err.Error(), "use a newer one") {
		t.Errorf("error %v", err)
	}
}
