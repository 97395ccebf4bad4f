package resolve

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

// waitBuilder has a timer and a second software event. Each record takes a millisecond.
type waitBuilder struct {
	*perffiletest.Builder
	clock, waits *perffile.Event
}

func newWaitBuilder(name string, config uint64) waitBuilder {
	b := perffiletest.New()
	events := b.Events("cpu-clock", name)
	events[0].Attr.Type = perffile.TypeSoftware
	events[1].Attr.Type = perffile.TypeSoftware
	events[1].Attr.Config = config
	return waitBuilder{b, events[0], events[1]}
}

func (b waitBuilder) switched(misc uint16) {
	b.Time += 1e6
	rec := perffile.Record{Type: perffile.RecordSwitch, Misc: misc}
	b.Records = rec.AppendWithID(b.Records, b.clock, perffile.SampleID{PID: b.PID, TID: b.PID, Time: b.Time})
}

// leave starts a wait. If the thread then switches in at once, it has waited for 2 ms.
func (b waitBuilder) leave(misc uint16) {
	b.Event = b.waits
	b.Sample(perffiletest.KernelBase, 0x1000)
	b.Event = b.clock
	b.switched(perffile.MiscSwitchOut | misc)
}

func (b waitBuilder) read(t *testing.T, opts Options) (string, *Session) {
	s, err := NewSession(b.Open(t), opts)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	err = s.Run(Handler{Sample: func(sample *Sample) error {
		got = append(got, fmt.Sprint(sample.Event.Name, " ", sample.Leaf.Object.Name, " ", time.Duration(sample.Period)))
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(got, ", "), s
}

func TestWaits(t *testing.T) {
	b := newWaitBuilder(perffile.OffCPUSwitches, perffile.SoftwareContextSwitches)
	start := b.Time
	b.switched(0) // of a wait that began before the recording
	b.leave(0)
	b.Time += 8e6
	b.switched(0)
	b.leave(perffile.MiscSwitchPreempted)
	b.switched(0)
	b.Time += 3e6
	b.Sample(0x1000)
	b.leave(0) // whose end is lost
	b.leave(0) // and one that outlasts the recording
	b.Time += 18e6
	b.Add(perffile.Comm{PID: 7, TID: 7})

	for want, opts := range map[string]Options{
		"offcpu-time [blocked] 10ms, offcpu-time [preempted] 2ms, cpu-clock [unknown] 1µs, offcpu-time [blocked] 20ms": {NoStacks: true},
		"wall-clock [blocked] 10ms, wall-clock [preempted] 2ms, wall-clock [unknown] 5ms, wall-clock [blocked] 20ms":   {Wall: true},
		"offcpu-time [blocked] 3ms": {Filter: Filter{Times: []TimeRange{{start + 5e6, start + 8e6}}}},
	} {
		got, s := b.read(t, opts)
		if notes := s.TimeNotes(); got != want || len(notes) != 1 || !strings.HasPrefix(notes[0], "1 wait is left out") {
			t.Errorf("got %s %q\nwant %s", got, notes, want)
		}
	}
}

// perf writes its sums last, with made-up times, when their process may be long gone.
func TestWaitsSummedByPerf(t *testing.T) {
	for _, inRawData := range []bool{false, true} {
		b := newWaitBuilder(perffile.OffCPUTime, perffile.SoftwareBPFOutput)
		b.Add(perffile.Mmap{Mode: perffile.ModeUser, PID: b.PID, TID: b.PID, Addr: 0x1000, Len: 0x1000, Prot: perffile.ProtExec, Path: "/gone"},
			perffile.Task{Exit: true, PID: b.PID, TID: b.PID})
		for range 5 {
			b.Time += 10e9
			b.Add(perffile.Comm{PID: 7, TID: 7})
			b.Round()
		}
		end := b.Time
		sum := perffile.Sample{Event: b.waits, Misc: uint16(perffile.ModeUser), SampleID: perffile.SampleID{ID: 2, Time: perffile.OffCPUSumsTime}}
		var raw []byte
		if inRawData {
			b.waits.Attr.SampleType |= perffile.SampleRaw
			raw = binary.LittleEndian.AppendUint32(nil, 6*8+4)
			raw, _ = binary.Append(raw, binary.LittleEndian, []uint64{uint64(b.PID) * (1<<32 + 1), 3e9, 2, perffile.ContextUser, 0x1010, 0})
			raw = append(raw, 0, 0, 0, 0)
		} else {
			sum.PID = b.PID
			sum.TID = b.PID
			sum.IP = 0x1010
			sum.Period = 3e9
		}
		rec, _, _ := perffile.SplitRecord(sum.Append(nil))
		rec.Body = append(rec.Body, raw...)
		b.Records = rec.Append(b.Records)

		if got, s := b.read(t, Options{}); got != "offcpu-time gone 3s" || s.Totals().Last != end {
			t.Errorf("got %s, with the last sample at %d", got, s.Totals().Last)
		}
		if got, _ := b.read(t, Options{Wall: true}); got != "wall-clock [blocked] 3s" {
			t.Errorf("by the wall clock, got %s", got)
		}
	}
}

func TestScale(t *testing.T) {
	const second = uint64(time.Second)
	for name, c := range map[string]struct {
		account CPUTime
		want    float64
	}{
		"every tick came":             {CPUTime{Reported: second, Sampled: second, ticking: 2 * second, ticked: 2 * second}, 1},
		"idle ticks were dropped":     {CPUTime{Reported: second, Sampled: second, ticking: 2 * second, ticked: second}, 1},
		"work passed for idling":      {CPUTime{Reported: second, Sampled: second / 2, ticking: 2 * second, ticked: 2 * second}, 1},
		"a busy CPU had one in ten":   {CPUTime{Reported: second, Sampled: second / 10, ticking: 2 * second, ticked: second + second/10}, 10},
		"too little to be sure about": {CPUTime{Reported: 15e6, Sampled: 1e6, ticking: 15e6, ticked: 1e6}, 1},
	} {
		c.account.period = 250_000
		if got := c.account.Scale(); got != c.want {
			t.Errorf("%s: the scale is %v, want %v", name, got, c.want)
		}
	}
}

// FuzzWaits reads any records as those of a recording with waits, made by us or by perf.
func FuzzWaits(f *testing.F) {
	seed := newWaitBuilder(perffile.OffCPUSwitches, perffile.SoftwareContextSwitches)
	seed.leave(0)
	seed.Add(perffile.Namespaces{PID: 1}, perffile.Ksymbol{Name: "name"}, perffile.Mmap{BuildID: []byte{1, 2}})
	seed.switched(0)
	seed.Sample(0x1000)
	f.Add(seed.Records, false, true)
	f.Add(seed.Records, true, false)
	f.Fuzz(func(t *testing.T, records []byte, byPerf, wall bool) {
		b := newWaitBuilder(perffile.OffCPUSwitches, perffile.SoftwareContextSwitches)
		if byPerf {
			b = newWaitBuilder(perffile.OffCPUTime, perffile.SoftwareBPFOutput)
			b.waits.Attr.SampleType |= perffile.SampleRaw
		}
		b.Records = records
		s, err := NewSession(b.Open(t), Options{Wall: wall})
		if err != nil {
			return
		}
		_ = s.Run(Handler{ // damage may be an error
			Record: func(rec *perffile.Record) error {
				_, _ = rec.Namespaces()
				return nil
			},
			Sample: func(sample *Sample) error {
				if IsWaits(sample.Event) && !byPerf && !wall && !sample.Leaf.IsWait() {
					t.Errorf("a wait has the leaf %s", sample.Leaf.Name())
				}
				return nil
			},
		})
	})
}
