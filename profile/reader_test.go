package profile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/ksym"
	"github.com/bpfprof/bpfprof/perfdata"
)

const known = "../testdata/known.data"

// kernelFunctions lists the innermost function of each sample in the kernel proper.
func kernelFunctions(t *testing.T, path string) (names []string) {
	r, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for s, err := range r.Samples() {
		if err != nil {
			t.Fatal(err)
		}
		if s.Stack[0].Kind == Kernel {
			names = append(names, s.Stack[0].Function)
		}
	}
	return names
}

func TestNamesAreThoseOfScript(t *testing.T) {
	s := testenv.New(t)
	path, _ := filepath.Abs(known)
	var want []string
	for line := range strings.Lines(s.Bpfprof("script", "-i", path, "-G", "-F", "ip,sym,dso")) {
		if fields := strings.Fields(line); fields[2] == "([kernel.kallsyms])" {
			want = append(want, fields[1])
		}
	}
	s.Bpfprof("archive", "-i", path, "-o", "bundle")
	for _, input := range []string{path, s.Path("bundle")} {
		if diff := cmp.Diff(want, kernelFunctions(t, input)); diff != "" || len(want) == 0 {
			t.Errorf("%s, %d samples: %s", input, len(want), diff)
		}
	}
}

func TestSamplesCanBeLeftButNotRepeated(t *testing.T) {
	r, err := Open(known, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var errs []error
	for range 2 {
		for _, err := range r.Samples() {
			errs = append(errs, err)
			break
		}
	}
	if !slices.Equal(errs, []error{nil, errStarted}) {
		t.Errorf("the loops gave %v", errs)
	}
}

func TestCloseEndsALoopThatWaits(t *testing.T) {
	var start bytes.Buffer
	w, err := perfdata.NewWriter(&start, &perfdata.Header{Events: []*perfdata.Event{{}}}, perfdata.WriterOptions{})
	if err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	silent, writer := io.Pipe()
	defer writer.Close()
	r, err := NewReader(io.MultiReader(&start, silent), Options{Live: true})
	if err != nil {
		t.Fatal(err)
	}
	go r.Close()
	for _, err = range r.Samples() {
		continue
	}
	if err == nil {
		t.Error("an interrupted loop ended as if the recording had")
	}
}

func TestAContextEndsEveryWait(t *testing.T) {
	var header bytes.Buffer
	w, err := perfdata.NewWriter(&header, &perfdata.Header{Events: []*perfdata.Event{{}}}, perfdata.WriterOptions{})
	if err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	for _, sent := range [][]byte{nil, header.Bytes()} {
		silent, writer := io.Pipe()
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		r, err := NewReaderContext(ctx, io.MultiReader(bytes.NewReader(sent), silent), Options{})
		if err == nil {
			for _, err = range r.Samples() {
				continue
			}
			r.Close()
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %d bytes: %v", len(sent), err)
		}
		cancel()
		writer.Close()
	}
}

func TestAContextEndsTheLoop(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := OpenContext(ctx, known, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var errs []error
	for _, err := range r.Samples() {
		errs = append(errs, err)
		cancel()
	}
	if !slices.Equal(errs, []error{nil, context.Canceled}) {
		t.Errorf("the loop gave %v", errs)
	}
}

func TestRunStatsAreTheKernels(t *testing.T) {
	r, err := Open("../test/report/testdata/probes.data.zst", Options{NoStacks: true})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for _, err := range r.Samples() {
		if err != nil {
			t.Fatal(err)
		}
	}
	runs := map[string]uint64{}
	for _, stats := range r.RunStats() {
		runs[stats.Program.Attach] = stats.Runs
	}
	want := map[string]uint64{"kprobe/vfs_read": 28402, "kretprobe/vfs_read": 28351, "tracepoint/sched_switch": 12964}
	if diff := cmp.Diff(want, runs); diff != "" {
		t.Error(diff)
	}
}

func TestInlinedFramesBuildIDsAndCgroups(t *testing.T) {
	testenv.NeedLinux(t)
	s := testenv.New(t)
	s.Write("a.c", []byte("static inline __attribute__((always_inline)) void inner(void) { __asm__(\"nop\"); }\nvoid outer(void) { inner(); }"))
	s.Output(testenv.Tool(t, "gcc"), "-g", "-O1", "-fcf-protection=none", "-nostdlib", "-shared",
		"-Wl,--build-id=0xfeedface01,-Ttext=0x1000,-z,max-page-size=4096", "-o", "app", "a.c")
	b := perffiletest.New()
	b.Event.Attr.SampleType |= perffile.SampleCgroup
	b.Add(perffile.Cgroup{Path: "/web"}, perffile.Mmap{
		Mode: perffile.ModeUser, PID: 100, TID: 100, Addr: 0x400000, Len: 0x2000, Prot: perffile.ProtExec,
		Path: "/app", BuildID: []byte{0xfe, 0xed, 0xfa, 0xce, 1},
	})
	b.Sample(0x401000)
	r, err := NewReader(bytes.NewReader(b.Bytes(t)), Options{Symfs: s.Dir, Inline: true})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var got []string
	for sample, err := range r.Samples() {
		if err != nil {
			t.Fatal(err)
		}
		for _, frame := range sample.Stack {
			line, _ := frame.Line()
			got = append(got, fmt.Sprint(sample.Cgroup, " ", frame.Function, ":", line.Number, " ", frame.Inlined, " ", frame.BuildID()))
		}
	}
	if diff := cmp.Diff([]string{"/web inner:1 true feedface01", "/web outer:2 false feedface01"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(text, []byte("this is no recording at all"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(text, Options{}); err == nil || !strings.Contains(err.Error(), text+": not a perf.data recording") {
		t.Errorf("a text file: %v", err)
	}
	if _, err := Open(text+".absent", Options{}); !os.IsNotExist(err) {
		t.Errorf("an absent file: %v", err)
	}
	if _, err := Open(known, Options{Kallsyms: text + ".absent"}); err == nil {
		t.Error("an absent kallsyms was accepted")
	}
}

func TestFieldsAndNotes(t *testing.T) {
	testenv.NeedLinux(t)
	const program, trampoline, binary = 0xffffffffc0001000, 0xffffffffc0002000, 0x400000
	s := testenv.New(t)
	s.Write("kallsyms", []byte("ffffffff81000000 T _text\nffffffff81000100 T helper\nffffffff81000200 T _etext\n"))
	s.Write("a.c", []byte("void entry(void) {}"))
	s.Output(testenv.Tool(t, "gcc"), "-nostdlib", "-shared", "-Wl,--build-id=none,-Ttext=0x1000,-z,max-page-size=4096", "-o", "app", "a.c")
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	b.Add(perffile.Comm{PID: 100, TID: 100, Name: "app"},
		perffile.Mmap{Mode: perffile.ModeUser, PID: 100, TID: 100, Addr: binary, Len: 0x2000, Prot: perffile.ProtExec, Path: "/app"},
		perffile.Ksymbol{Addr: trampoline, Len: 64, Type: perffile.KsymbolBPF, Name: "bpf_trampoline_5"}, perffile.Lost{ID: 1, Count: 3})
	b.Load(7, "filter", program, 64)
	loaded := b.Time
	b.Sample(perffiletest.KernelBase+0x104, program+8, trampoline+8, binary+0x1002, 0x1234)

	r, err := NewReader(bytes.NewReader(b.Bytes(t)), Options{Kallsyms: s.Path("kallsyms"), Symfs: s.Dir})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var got []Sample
	for sample, err := range r.Samples() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, *sample)
	}
	want := []Sample{{
		Event: "cpu-clock", Time: b.Time, Period: 1000, PID: 100, TID: 100, CPU: 0, Comm: "app", Unit: "nanoseconds",
		Program: &ksym.Program{ID: 7, Name: "filter", Tag: "0707070707070707", LoadedAt: loaded},
		Stack: []Frame{
			{IP: perffiletest.KernelBase + 0x104, Function: "helper", Object: "[kernel.kallsyms]", Kind: Kernel},
			{IP: program + 8, Function: "filter", Object: "[bpf]", Kind: BPF},
			{IP: trampoline + 8, Function: "bpf_trampoline_5", Object: "[bpf]", Kind: Trampoline},
			{IP: binary + 0x1002, Function: "entry", Object: "/app", Kind: User},
			{IP: 0x1234, Object: "[unknown]", Kind: Unknown},
		},
	}}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Frame{})); diff != "" {
		t.Error(diff)
	}
	for i, frame := range got[0].Stack {
		if offset, ok := frame.FileOffset(); ok != (frame.Kind == User) || ok && offset != 0x1002 || frame.BuildID() != "" {
			t.Errorf("frame %d has the offset %#x, %t, and the build id %q", i, offset, ok, frame.BuildID())
		}
	}
	if notes := strings.Join(r.Notes(), "\n"); !strings.Contains(notes, "3 ") || !strings.Contains(notes, "lost") {
		t.Errorf("the notes do not tell of the lost records: %s", notes)
	}
}
