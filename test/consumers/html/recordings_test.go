package html_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// The recordings. Those that a guest made come first.
const (
	known   = "<old>.data" // a program with a subprogram and a tail call, under hostile names
	rebuilt = "new.data"   // the same with one line doubled, on a slower machine
	probes  = "probes.data.zst"
	untimed = "probes-untimed.data.zst"
	hooks   = "hooks.data"  // a program on each kind of hook
	others  = "others.data" // classic filters, in three processes of one name
	two     = "two.data"
	idle    = "idle.data"
	waits   = "waits.data"
	spread  = "spread.data"
	struck  = "struck.data"
	crowd   = "crowd.data"
)

// pages makes each page once, for all browsers.
type pages struct {
	*testenv.Sandbox
	made map[string]string
}

func newPages(t *testing.T) *pages {
	s := testenv.New(t)
	s.Write(known, fixtures.Hostile(t, programs.Known))
	s.Write(rebuilt, fixtures.Hostile(t, programs.Rebuilt))
	for _, name := range []string{probes, untimed} {
		recording, err := os.ReadFile(testenv.Root(t, "test", "report", "testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		s.Write(name, recording)
	}
	s.Output(testenv.Tool(t, "tar"), "--zstd", "-xf", testenv.Root(t, "test", "bill", "testdata", "6.12-amd64.tar.zst"), hooks, others)
	s.Write(two, fixtures.TwoEvents(t))
	s.Write(idle, idleRecording(t))
	s.Write(waits, waitsRecording(t))
	s.Write(spread, spreadRecording(t))
	s.Write(struck, struckRecording(t))
	s.Write(crowd, crowdRecording(t))
	return &pages{s, map[string]string{}}
}

func (p *pages) make(command, outputFlag string, args []string) string {
	key := fmt.Sprint(command, args)
	if p.made[key] == "" {
		p.made[key] = p.Path(fmt.Sprint(len(p.made), ".html"))
		p.Bpfprof(append([]string{command, outputFlag, p.made[key]}, args...)...)
	}
	return p.made[key]
}

func (p *pages) export(args ...string) string { return p.make("export", "-o", args) }
func (p *pages) diff(args ...string) string   { return p.make("diff", "--html", args) }

// idleRecording is of four CPUs, of which three do nothing, and lacks the kernel's symbols.
func idleRecording(t testing.TB) []byte {
	b := perffiletest.New()
	b.Header.CPUsOnline = 4
	b.Event.Attr.Period = 4e6 // the builder takes a millisecond for each CPU's sample
	b.Kernel(perffiletest.KernelBase)
	for range 300 {
		b.PID = 0
		for range 3 {
			b.Sample(perffiletest.KernelBase + 0x100)
		}
		b.PID = 100
		b.Sample(perffiletest.KernelBase + 0x200)
	}
	return b.Bytes(t)
}

const firstFunction = 0xffffffffc0000000

// addFunctions announces kernel functions, and returns an address in each.
func addFunctions(b *perffiletest.Builder, names ...string) (addrs []uint64) {
	for i, name := range names {
		start := firstFunction + uint64(i)<<8
		b.Add(perffile.Ksymbol{Addr: start, Len: 1 << 8, Name: name})
		addrs = append(addrs, start+1)
	}
	return addrs
}

// waitsRecording has a thread that works for 100 ms, waits for 300, and works for 100 more.
func waitsRecording(t testing.TB) []byte {
	b := perffiletest.New()
	events := b.Events("cpu-clock", perffile.OffCPUSwitches)
	clock, switches := events[0], events[1]
	clock.Attr.Type = perffile.TypeSoftware
	clock.Attr.Period = 1e6
	switches.Attr.Type = perffile.TypeSoftware
	switches.Attr.Config = perffile.SoftwareContextSwitches
	switched := func(misc uint16) {
		record := perffile.Record{Type: perffile.RecordSwitch, Misc: misc}
		b.Records = record.AppendWithID(b.Records, clock, perffile.SampleID{PID: b.PID, TID: b.PID, Time: b.Time})
	}
	at := addFunctions(b, "work", "nap")
	work := func() {
		for range 100 {
			b.Sample(at[0])
		}
	}
	work()
	b.Event = switches
	b.Sample(at[1])
	b.Event = clock
	switched(perffile.MiscSwitchOut)
	b.Time += 300e6
	switched(0)
	work()
	return b.Bytes(t)
}

// spreadRecording has 2,000 samples. Half are in "spread" or in "leaf", which it calls, from 500
// callers. Ten have a stack as deep as the kernel's limit.
func spreadRecording(t testing.TB) []byte {
	b := perffiletest.New()
	names := []string{"root", "spread", "leaf"}
	for i := range 500 {
		names = append(names, fmt.Sprint("caller_", i))
	}
	at := addFunctions(b, names...)
	for _, caller := range at[3:] {
		b.Sample(at[1], caller, at[0])
		b.Sample(at[2], at[1], caller, at[0])
	}
	for range 990 {
		b.Sample(at[0])
	}
	for range 10 {
		b.Sample(at[3 : 3+127]...)
	}
	return b.Bytes(t)
}

// struckRecording has 232 samples in a program, and 10 in an interrupt that struck it.
func struckRecording(t testing.TB) []byte {
	const program = 0xffffffffc0100000
	b := perffiletest.New()
	at := addFunctions(b, "caller", "asm_sysvec_apic_timer_interrupt")
	b.Load(1, "prog", program, 64)
	for range 232 {
		b.Sample(program+8, at[0])
	}
	for range 10 {
		b.Sample(at[1], program+8, at[0])
	}
	return b.Bytes(t)
}

// crowdRecording has 200 processes of one name, with a sample each.
func crowdRecording(t testing.TB) []byte {
	b := perffiletest.New()
	at := addFunctions(b, "compile")
	for range 200 {
		b.PID++
		b.Add(perffile.Comm{PID: b.PID, TID: b.PID, Name: "cc1"})
		b.Sample(at[0])
	}
	return b.Bytes(t)
}
