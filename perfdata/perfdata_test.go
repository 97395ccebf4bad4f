package perfdata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

const known = "../testdata/known.data"

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func drawBody(t *rapid.T) Body {
	text, number, flag := rapid.StringMatching(`[^\x00]{0,20}`).Draw(t, "text"), rapid.Uint64().Draw(t, "number"), rapid.Bool().Draw(t, "flag")
	stack := rapid.SliceOf(rapid.Uint64Max(1 << 63))
	return rapid.SampledFrom([]Body{
		&Sample{IP: number, Kernel: flag, Period: number / 3, KernelStack: stack.Draw(t, "kernel"), UserStack: stack.Draw(t, "user")},
		&Mmap{Addr: number, Len: number / 2, Offset: number / 3, Path: text, Executable: flag, BuildID: rapid.SliceOfN(rapid.Byte(), 0, 20).Draw(t, "id")},
		&Comm{Name: text, Exec: flag},
		&Fork{ParentPID: 5, ParentTID: 6},
		&Exit{},
		&Ksymbol{Addr: number, Len: uint32(number), Name: text, BPF: flag, Unregister: number%2 == 0},
		&BPFEvent{ID: uint32(number), Tag: [8]byte{7: byte(number)}, Unload: flag},
		&Lost{Count: number},
	}).Draw(t, "body")
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header := &Header{
			Events:   []*Event{{Name: "cpu-clock", Type: 1, Frequency: 99}, {Name: "faults", Type: 1, Config: 2, Period: 7}},
			Hostname: "host", OSRelease: "6.12", Arch: "x86_64", Cmdline: []string{"tool", "-x"},
		}
		var stream bytes.Buffer
		w, err := NewWriter(&stream, header, WriterOptions{Compression: rapid.IntRange(0, 1).Draw(t, "compression")})
		check(t, err)
		var written []*Record
		for i, body := range rapid.SliceOf(rapid.Custom(drawBody)).Draw(t, "bodies") {
			written = append(written, &Record{Event: header.Events[i%2], Time: uint64(i + 1), PID: i, TID: i + 1, CPU: i % 3, Body: body})
			check(t, w.Write(written[i]))
			if i%4 == 0 {
				check(t, w.Flush())
			}
		}
		check(t, w.Close())

		r, err := NewReader(&stream)
		check(t, err)
		defer r.Close()
		public := cmp.Options{cmpopts.IgnoreUnexported(Header{}, Event{}, Record{}), cmpopts.EquateEmpty()}
		if diff := cmp.Diff(header, r.Header(), public); diff != "" {
			t.Fatal(diff)
		}
		for rec, err := range r.Records() {
			check(t, err)
			if diff := cmp.Diff(written[0], rec, public); diff != "" {
				t.Fatal(diff)
			}
			written = written[1:]
		}
		if len(written) > 0 || len(r.Warnings()) > 0 {
			t.Fatalf("%d records are missing: %v", len(written), r.Warnings())
		}
	})
}

func TestRefusalsLeaveTheWriterUsable(t *testing.T) {
	var stream bytes.Buffer
	w, err := NewWriter(&stream, &Header{Events: []*Event{{}}}, WriterOptions{})
	check(t, err)
	for want, rec := range map[string]*Record{
		"<nil>":           {},
		"*perfdata.Other": {Body: &Other{Type: 99}},
		"at most 8000":    {Body: &Sample{UserStack: make([]uint64, 9000)}},
		"name or path":    {Body: &Mmap{Path: strings.Repeat("x", 70000)}},
		"no NUL":          {Body: &Comm{Name: "a\x00b"}},
		"build id":        {Body: &Mmap{BuildID: make([]byte, 32)}},
		"Writer's Header": {Event: &Event{}, Body: &Exit{}},
	} {
		if err := w.Write(rec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if w.Copy(&Record{Body: &Exit{}}) == nil {
		t.Error("a new record was copied")
	}
	check(t, w.Write(&Record{Time: 1, Body: &Sample{IP: 5, UserStack: make([]uint64, maxFrames)}}))
	check(t, w.Close())
	if w.Write(&Record{Body: &Exit{}}) == nil || w.Close() == nil {
		t.Error("a closed Writer still works")
	}
	r, err := NewReader(&stream)
	check(t, err)
	if got := countBodies(t, r); !cmp.Equal(got, map[string]int{"Sample": 1}) {
		t.Errorf("the recording has %v", got)
	}
}

// countBodies counts the decoded records by type, and closes r.
func countBodies(t *testing.T, r *Reader) map[string]int {
	defer r.Close()
	counts := map[string]int{}
	for rec, err := range r.Records() {
		check(t, err)
		counts[reflect.TypeOf(rec.Body).Elem().Name()]++
	}
	delete(counts, "Other")
	return counts
}

func copyFile(t *testing.T, from, to string, edit func(*Header)) {
	r, err := Open(from)
	check(t, err)
	defer r.Close()
	edit(r.Header())
	w, err := Create(to, r.Header(), WriterOptions{})
	check(t, err)
	for rec, err := range r.Records() {
		check(t, err)
		check(t, w.Copy(rec))
	}
	check(t, w.Close())
}

func TestACopySaysTheSame(t *testing.T) {
	s := testenv.New(t)
	original, _ := filepath.Abs(known)
	copyFile(t, known, s.Path("copy"), func(h *Header) { h.Cmdline = nil })
	for _, view := range [][]string{{"script", "-F", "+srcline", "--show-bpf-events"}, {"annotate", "--stdio", "known"}} {
		if diff := cmp.Diff(s.Bpfprof(append(view, "-i", original)...), s.Bpfprof(append(view, "-i", "copy")...)); diff != "" {
			t.Errorf("%s: %s", view[0], diff)
		}
	}
	if content, _ := os.ReadFile(s.Path("copy")); bytes.Contains(content, []byte("known.data")) {
		t.Error("the command line that was removed is in the copy")
	}
	perf := testenv.Perf61(t)
	if diff := cmp.Diff(s.Output(perf, "script", "-f", "-i", original), s.Output(perf, "script", "-i", "copy")); diff != "" {
		t.Errorf("perf: %s", diff)
	}
}

func TestPerfReadsANewRecording(t *testing.T) {
	s, perf := testenv.New(t), testenv.Perf61(t)
	w, err := Create(s.Path("perf.data"), &Header{Events: []*Event{{Type: 1, Frequency: 100}}}, WriterOptions{})
	check(t, err)
	check(t, w.Write(&Record{Time: 1, PID: 7, TID: 7, Body: &Comm{Name: "app"}}))
	check(t, w.Write(&Record{Time: 2, PID: 7, TID: 7, Body: &Mmap{Addr: 0x1000, Len: 0x1000, Path: "/no/app", Executable: true}}))
	check(t, w.Write(&Record{Time: 3, PID: 7, TID: 7, Body: &Sample{IP: 0x1234, Period: 55, UserStack: []uint64{0x1234}}}))
	check(t, w.Close())
	if got := strings.Fields(s.Output(perf, "script", "-G", "-F", "comm,pid,period,ip,dso")); strings.Join(got, " ") != "app 7 55 1234 (/no/app)" {
		t.Errorf("perf shows %q", got)
	}
}

func TestOthersRecordingsAreCopiedWhole(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus"), "*.data*"))
	if len(paths) == 0 {
		t.Fatal("the corpus is empty")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			original, err := Open(path)
			check(t, err)
			if want := countBodies(t, original); !original.Header().read.BigEndian {
				to := filepath.Join(t.TempDir(), "copy")
				copyFile(t, path, to, func(*Header) {})
				copied, err := Open(to)
				check(t, err)
				if diff := cmp.Diff(want, countBodies(t, copied)); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestTruncationIsAWarning(t *testing.T) {
	whole, err := os.ReadFile(known)
	check(t, err)
	r, err := NewReader(bytes.NewReader(whole[:len(whole)/2]))
	check(t, err)
	if countBodies(t, r); !strings.Contains(strings.Join(r.Warnings(), "\n"), "incomplete") {
		t.Errorf("warnings: %q", r.Warnings())
	}
}

func TestWhatIsNotDecodedCanOnlyBeCopied(t *testing.T) {
	b := perffiletest.New()
	b.Event.Attr.SampleType |= perffile.SampleAddr
	b.Raw(perffile.RecordThrottle, 7, 1, 1)
	b.Sample(0x1000)
	r, err := NewReader(bytes.NewReader(b.Bytes(t)))
	check(t, err)
	defer r.Close()
	w, err := NewWriter(io.Discard, r.Header(), WriterOptions{})
	check(t, err)
	var got []string
	for rec, err := range r.Records() {
		check(t, err)
		if other, ok := rec.Body.(*Other); ok && other.Type == uint32(perffile.RecordThrottle) {
			got = append(got, fmt.Sprint("throttled at ", binary.LittleEndian.Uint64(other.Data)))
		} else if !ok {
			got = append(got, fmt.Sprint(w.Write(rec)))
		}
		check(t, w.Copy(rec))
	}
	if want := []string{"throttled at 7", "samples with more than an address, a period and a stack can only be copied"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzCopy(f *testing.F) {
	b := perffiletest.New()
	b.Add(perffile.Comm{PID: 1, TID: 1, Name: "app"}, perffile.Task{PID: 2, TID: 2}, perffile.Lost{Count: 1})
	b.Kernel(perffiletest.KernelBase)
	b.Unload(1, b.Load(1, "brief", 0xffffffffc0001000, 64))
	b.Sample(perffiletest.KernelBase, 0x1000)
	f.Add(b.Bytes(f))
	f.Fuzz(func(t *testing.T, recording []byte) {
		r, err := NewReader(bytes.NewReader(recording))
		if err != nil {
			return
		}
		defer r.Close()
		var stream bytes.Buffer
		w, err := NewWriter(&stream, r.Header(), WriterOptions{})
		if err != nil {
			return
		}
		for rec, err := range r.Records() {
			if err != nil || w.Copy(rec) != nil {
				return
			}
		}
		check(t, w.Close())
		copied, err := NewReader(&stream)
		check(t, err)
		copied.Close()
	})
}
