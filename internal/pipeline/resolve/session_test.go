package resolve

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

const (
	kernelText = perffiletest.KernelBase
	helper     = kernelText + 0x110
	irqEntry   = kernelText + 0x210
	irqHandler = kernelText + 0x310
	jit        = 0xffffffffc0001000
)

const kallsyms = `ffffffff81000000 T _text
ffffffff81000100 T helper
ffffffff81000200 T asm_sysvec_apic_timer_interrupt
ffffffff81000300 T tick
ffffffff81000400 T ___bpf_prog_run
ffffffff81000500 T bpf_prog_load
ffffffff81000600 T bpf_check
ffffffff81000700 T perf_event_bpf_event
ffffffff81000800 T __seccomp_filter
ffffffff81000900 T _raw_spin_lock
ffffffff81000a00 T __bpf_prog_enter_recur
ffffffff81000b00 T __x64_sys_execve
ffffffff81000c00 T __x64_sys_read
ffffffff81000d00 T _etext
ffffffffc0001000 t bpf_prog_0202020202020202_B	[bpf]
ffffffffc0008000 t bpf_prog_0909090909090909_listed	[bpf]
`

func newBuilder() *perffiletest.Builder {
	b := perffiletest.New()
	b.Kernel(kernelText)
	return b
}

// run returns describe's account of each sample.
func run(t *testing.T, b *perffiletest.Builder, opts Options, describe func(*Sample) string) ([]string, *Session) {
	t.Helper()
	opts.Kernel.Kallsyms = filepath.Join(t.TempDir(), "kallsyms")
	if err := os.WriteFile(opts.Kernel.Kallsyms, []byte(kallsyms), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := NewSession(b.Open(t), opts)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	if err := s.Run(Handler{Sample: func(sample *Sample) error { got = append(got, describe(sample)); return nil }}); err != nil {
		t.Fatal(err)
	}
	return got, s
}

func leafName(s *Sample) string {
	if s.Leaf.Function == nil {
		return "?"
	}
	return s.Leaf.Function.ShortName()
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAddressMeansWhatWasThereAtTheTime(t *testing.T) {
	b := newBuilder()
	a := b.Load(1, "A", jit, 0x40)
	b.Sample(jit + 8)
	b.Unload(1, a)
	b.Sample(jit + 8) // kallsyms, read later, has B here
	loadedB := b.Load(2, "B", jit, 0x40)
	b.Sample(jit + 8)
	b.Load(3, "C", jit+0x20, 0x40) // B's unload was missed
	b.Sample(jit + 8)
	b.Load(4, "D", jit, 0x10)
	b.Unload(2, loadedB) // and turns up late
	b.Sample(jit + 8)
	b.Sample(jit + 0x28)
	b.Sample(0xffffffffc0008008)
	got, _ := run(t, b, Options{}, leafName)
	expect(t, got, "A", "?", "B", "?", "D", "C", "listed")
}

func TestTrampolineSharesItsPage(t *testing.T) {
	b := newBuilder()
	b.Load(1, "old", jit+0x200, 0x40)
	b.Add(perffile.Ksymbol{Addr: jit, Len: 0x1000, Type: perffile.KsymbolBPF, Name: "bpf_trampoline_7"})
	b.Load(2, "new", jit+0x100, 0x40)
	for _, offset := range []uint64{0x10, 0x110, 0x210} {
		b.Sample(jit + offset)
	}
	got, s := run(t, b, Options{}, func(s *Sample) string { return leafName(s) + " " + s.Leaf.Object.Name })
	expect(t, got, "bpf_trampoline_7 [bpf]", "new [bpf]", "old [bpf]")
	if totals := s.Totals().Event(b.Event); totals.InBPF.Samples != 2 || totals.Trampolines.Samples != 1 {
		t.Errorf("totals %+v", totals)
	}
}

func TestSamplesBelongToTheCallingProgram(t *testing.T) {
	b := newBuilder()
	sub := perffile.Ksymbol{Addr: jit, Len: 0x40, Type: perffile.KsymbolBPF, Name: "bpf_prog_ffffffffffffffff_sub"}
	main := perffile.Ksymbol{Addr: jit + 0x100, Len: 0x40, Type: perffile.KsymbolBPF, Name: "bpf_prog_eeeeeeeeeeeeeeee_main"}
	b.Add(main, sub, perffile.BPFEvent{Type: perffile.BPFLoad, ID: 5, Tag: [8]byte{7: 1}})
	b.Load(6, "on_tick", jit+0x200, 0x40)
	b.Sample(jit+8, jit+0x108, 0x400000)
	b.Sample(helper, jit+8, jit+0x108)
	b.Sample(irqHandler, irqEntry, jit+8, jit+0x108)
	b.Sample(helper, jit+0x208, irqHandler, irqEntry, jit+8)
	b.Sample(helper, 0x400000)
	for _, opts := range []Options{{}, {NoStacks: true}, {NoStacks: true, BPFStacks: true}} {
		got, s := run(t, b, opts, func(s *Sample) string {
			if s.Load == nil {
				return "-"
			}
			return fmt.Sprint(s.Load.Name(), s.Load.ID)
		})
		expect(t, got, "main5", "main5", "-", "on_tick6", "-")
		// perf makes up the main function's tag; the kernel uses the program's.
		expect(t, []string{s.Loads()[0].Functions[0].Name}, "bpf_prog_0000000000000001_main")
	}
}

func TestInterruptedFrameIsNoReturnAddress(t *testing.T) {
	b := newBuilder()
	b.Sample(irqHandler, irqEntry, helper, helper+1, 0x400000, 0x400001)
	got, _ := run(t, b, Options{}, func(s *Sample) (roles string) {
		for _, frame := range s.Stack {
			roles += map[bool]string{false: "x", true: "r"}[frame.Return]
		}
		return roles
	})
	expect(t, got, "xrxrxr")
}

func mapFile(pid int32, addr, size, offset uint64, path string) perffile.Mmap {
	return perffile.Mmap{Mode: perffile.ModeUser, PID: pid, TID: pid, Addr: addr, Len: size, Offset: offset, Prot: perffile.ProtExec, Path: path}
}

func TestMappingsFollowForkExecAndOverlap(t *testing.T) {
	b := newBuilder()
	parent, child := b.PID, b.PID+1
	b.Add(perffile.Comm{PID: parent, TID: parent, Name: "sh"}, mapFile(parent, 0x1000, 0x3000, 0x10000, "/none/a"),
		perffile.Task{PID: child, TID: child, ParentPID: parent, ParentTID: parent}, mapFile(parent, 0x2000, 0x1000, 0, "/none/b"))
	b.Sample(0x1010)
	b.Sample(0x2010)
	b.Sample(0x3010)
	b.PID = child
	b.Sample(0x2010)
	b.Add(perffile.Comm{PID: child, TID: child, Name: "ls", Exec: true})
	b.Sample(helper, 0x2010) // still inside exec
	b.Add(mapFile(child, 0x2000, 0x10, 0, "/none/c"))
	b.Sample(helper, 0x2008)                       // either program's
	b.Sample(irqHandler, irqEntry, helper, 0x2008) // an interrupt during exec
	b.Sample(irqHandler, irqEntry, 0x2008)         // one in the new program
	b.Sample(0x2010)
	got, _ := run(t, b, Options{}, func(s *Sample) string {
		last := s.Stack[len(s.Stack)-1]
		return fmt.Sprintf("%s %s+%x", s.Thread.Comm, last.Object.Name, last.Addr)
	})
	expect(t, got, "sh a+10010", "sh b+10", "sh a+12010", "sh a+11010", "ls a+11010", "ls [unknown]+2008", "ls [unknown]+2008", "ls c+8", "ls [unknown]+2010")
}

func TestAnotherSystemCallEndsAnExec(t *testing.T) {
	const inExecve, inRead = kernelText + 0xb10, kernelText + 0xc10
	b := newBuilder()
	b.Add(mapFile(b.PID, 0x2000, 0x1000, 0, "/none/old"), perffile.Comm{PID: b.PID, TID: b.PID, Name: "new", Exec: true},
		mapFile(b.PID, 0x2000, 0x1000, 0, "/none/new"))
	b.Sample(helper, inExecve, helper, 0x2008)
	b.Sample(helper, inRead, helper, 0x2008)
	got, _ := run(t, b, Options{}, func(s *Sample) string { return s.Stack[len(s.Stack)-1].Object.Name })
	expect(t, got, "[unknown]", "new")
}

func TestDeferredCallchains(t *testing.T) {
	b := newBuilder()
	b.Sample(helper, perffile.ContextUserDeferred, 77)
	b.Sample(irqHandler, perffile.ContextUserDeferred, 77)
	b.Raw(perffile.RecordCallchainDeferred, 77, 3, perffile.ContextUser, 0x1000, 0x2000)
	b.Sample(helper, perffile.ContextUserDeferred, 78) // its frames never come
	got, _ := run(t, b, Options{}, func(s *Sample) string {
		return fmt.Sprintf("%s %d %x", leafName(s), len(s.Stack), s.Stack[len(s.Stack)-1].IP)
	})
	expect(t, got, "helper 3 2000", "tick 3 2000", "helper 1 ffffffff81000110")
}

func TestFilters(t *testing.T) {
	b := newBuilder()
	b.Load(1, "prog", jit, 0x40)
	b.Sample(jit + 8)
	b.Sample(helper, jit+8)
	middle := b.Time
	b.PID++
	b.Sample(irqHandler)
	for _, c := range []struct {
		filter  Filter
		want    string
		counted uint64
	}{
		{Filter{Programs: []string{"prog"}}, "prog helper", 3},
		{Filter{Programs: []string{"1"}}, "prog helper", 3},
		{Filter{Objects: []string{"[bpf]"}}, "prog", 3},
		{Filter{Symbols: []string{"prog"}, AnyFrame: true}, "prog helper", 3},
		{Filter{PIDs: []int32{b.PID}}, "tick", 3},
		{Filter{Comms: []string{"nobody"}}, "", 3},
		{Filter{Times: []TimeRange{{middle, middle}}}, "helper", 1},
		{Filter{CPUs: []int32{1}}, "", 0},
	} {
		got, s := run(t, b, Options{Filter: c.filter}, leafName)
		if strings.Join(got, " ") != c.want || s.Totals().Samples() != c.counted {
			t.Errorf("%+v passes %q of %d samples, want %q of %d", c.filter, got, s.Totals().Samples(), c.want, c.counted)
		}
	}
}

func TestNotesNameCauseAndCure(t *testing.T) {
	b := newBuilder()
	b.Load(1, "prog", jit, 0x40)
	b.Sample(jit + 8)
	b.Sample(kernelText + 0x410)
	b.Sample(jit + 0x5000)
	b.Add(perffile.Lost{Count: 12})
	b.Raw(perffile.RecordThrottle, 0, 0, 0)
	b.Records = (&perffile.Record{Type: perffile.RecordSample}).Append(b.Records)
	_, s := run(t, b, Options{}, leafName)
	notes := s.Notes()
	want := []string{"SAMPLE record at offset", "lost 12 samples", "throttled", "does not describe", "such as prog", "bpf_jit_enable=1"}
	for i, part := range want {
		if len(notes) != len(want) || !strings.Contains(notes[i], part) {
			t.Fatalf("note %d lacks %q:\n%s", i, part, strings.Join(notes, "\n"))
		}
	}
}

func TestLiveSessionLetsGo(t *testing.T) {
	b := newBuilder()
	for i := range 250 {
		b.PID, b.Time = int32(1000+i), b.Time+1e9
		b.Add(mapFile(b.PID, 0x1000, 0x1000, 0, fmt.Sprint("/none/", i)))
		symbol := b.Load(byte(i+1), "brief", jit, 0x40)
		b.Sample(jit+8, 0x1008)
		b.Unload(byte(i+1), symbol)
		b.Add(perffile.Task{Exit: true, PID: b.PID, TID: b.PID})
		b.Round()
	}
	got, s := run(t, b, Options{Live: true}, leafName)
	if kept := max(len(s.tasks.threads), len(s.tasks.processes), len(s.Loads()), len(s.user.objects)); kept > 20 || len(slices.Compact(got)) != 1 {
		t.Errorf("a table still has %d entries; names %q", kept, slices.Compact(got))
	}
}

// FuzzSession covers the side-band records and private payloads, and what the tables make of them.
func FuzzSession(f *testing.F) {
	b := newBuilder()
	b.Add(perffile.Comm{PID: 100, TID: 100, Name: "sh", Exec: true}, mapFile(100, 0x1000, 0x3000, 0, "/none/a"), mapFile(100, 0x8000, 0x1000, 0, "//anon"),
		perffile.Task{PID: 101, TID: 101, ParentPID: 100, ParentTID: 100}, perffile.Lost{Count: 1}, perffile.Cgroup{ID: 1, Path: "/"})
	symbol := b.Load(1, "A", jit, 0x40)
	b.Sample(helper, jit+8, 0x1008, 0x8008)
	b.Round()
	b.Sample(helper, perffile.ContextUserDeferred, 77)
	b.Raw(perffile.RecordCallchainDeferred, 77, 1, 0x1000)
	b.Unload(1, symbol)
	f.Add(b.Bytes(f), true)
	if demo, err := os.ReadFile("../../app/demo/flows.data"); err == nil {
		f.Add(demo, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, live bool) {
		r, err := perffile.NewReader(bytes.NewReader(data))
		if err != nil {
			return
		}
		defer r.Close()
		opts := Options{Live: live, Inline: InlineAlways}
		opts.User.Symfs, opts.User.NoDebuginfod = "testdata/none", true
		s, err := NewSession(r, opts)
		if err != nil {
			t.Fatal(err)
		}
		_ = s.Run(Handler{Sample: func(sample *Sample) error { // an error is a fine answer to damage
			for _, frame := range sample.Frames() {
				if frame.Object == nil || frame.Name() == "" && frame.Function == nil {
					t.Fatalf("frame %+v", frame)
				}
				_, _ = frame.Object.Code(frame.Addr, 16)
			}
			s.AppendTrace(nil, sample)
			return nil
		}})
		s.Notes()
	})
}
