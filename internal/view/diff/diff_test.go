package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func sideOf(t *testing.T, b *perffiletest.Builder, filter resolve.Filter, opts Options) *Side {
	t.Helper()
	session, err := resolve.NewSession(b.Open(t), resolve.Options{Filter: filter})
	if err != nil {
		t.Fatal(err)
	}
	side, err := opts.Read("test", session, filter, session.Run)
	if err != nil {
		t.Fatal(err)
	}
	return side
}

// recordingOf has 1,000 samples, which go round the programs, whose ids start at firstID.
func recordingOf(firstID byte, programs ...string) *perffiletest.Builder {
	b := perffiletest.New()
	address := func(i int) uint64 { return 0xffffffffc0000000 + uint64(int(firstID)+i)<<12 }
	for i, name := range programs {
		b.Load(firstID+byte(i), name, address(i), 64)
	}
	for i := range 1000 {
		b.Sample(address(i % len(programs)))
	}
	return b
}

func TestRows(t *testing.T) {
	for name, c := range map[string]struct {
		old, current []string
		filter       []string
		relative     bool
		want         string
	}{
		"other ids and tags": {old: []string{"a", "b"}, current: []string{"b", "a"}, want: "a 50 50 noise, b 50 50 noise"},
		"copies are one row": {old: []string{"a", "b"}, current: []string{"a", "a", "a", "b"}, want: "a 50 75 grew, b 50 25 shrank"},
		"come and gone":      {old: []string{"a", "b"}, current: []string{"a", "c"}, want: "a 50 50 noise, b 50 0 shrank, c 0 50 grew"},
		"without names":      {old: []string{"", "b"}, current: []string{"", "b"}, want: "[unnamed] 50 50 noise, b 50 50 noise"},
		"filtered":           {old: []string{"a", "b"}, current: []string{"a", "b", "b", "b"}, filter: []string{"a"}, want: "a 50 25 shrank"},
		"relative":           {old: []string{"a", "b"}, current: []string{"a", "b", "b", "b"}, filter: []string{"a"}, relative: true, want: "a 100 100 noise"},
		"only in one":        {old: []string{"b"}, current: []string{"a", "b"}, filter: []string{"a"}, want: "a 0 50 grew"},
	} {
		filter := resolve.Filter{Programs: c.filter}
		comparison, err := Compare(sideOf(t, recordingOf(1, c.old...), filter, Options{Relative: c.relative}), sideOf(t, recordingOf(9, c.current...), filter, Options{Relative: c.relative}), Options{Relative: c.relative})
		if err != nil {
			t.Fatal(name, err)
		}
		for _, level := range []Level{ByFunction, ByProgram, ByLine} {
			var rows []string
			for _, r := range comparison.Rows(level) {
				rows = append(rows, fmt.Sprintf("%v %g %g %s", r, r.Old.Percent, r.New.Percent, r.Verdict()))
			}
			if slices.Sort(rows); strings.Join(rows, ", ") != c.want {
				t.Errorf("%s, by %v: got %q, want %s", name, level, rows, c.want)
			}
		}
	}
}

func TestHelpersMayDriftFurtherThanOwnCode(t *testing.T) {
	const own, caller, other, helper = 0xffffffffc0001000, 0xffffffffc0002000, 0xffffffffc0003000, perffiletest.KernelBase + 0x100
	record := func(percent int) *Side {
		b := perffiletest.New()
		b.Load(1, "own", own, 64)
		b.Load(2, "caller", caller, 64)
		b.Load(3, "other", other, 64)
		for i := range 20_000 {
			switch at := i * 37 % 100; {
			case at < percent:
				b.Sample(own)
			case at < 2*percent:
				b.Sample(helper, caller+8)
			default:
				b.Sample(other)
			}
		}
		return sideOf(t, b, resolve.Filter{}, Options{})
	}
	for percent, want := range map[int]string{19: "caller noise, own grew", 25: "caller grew, own grew"} {
		comparison, err := Compare(record(14), record(percent), Options{Drift: DefaultDrift})
		if err != nil {
			t.Fatal(err)
		}
		var rows []string
		for _, r := range comparison.Rows(ByProgram) {
			if r.Program.Name != "other" {
				rows = append(rows, fmt.Sprint(r, " ", r.Verdict()))
			}
		}
		if slices.Sort(rows); strings.Join(rows, ", ") != want {
			t.Errorf("from 14%% to %d%%: got %q, want %s", percent, rows, want)
		}
	}
}

func TestEventsMustBeComparable(t *testing.T) {
	against := func(name string, typ uint32, config uint64) (*Comparison, error) {
		b := recordingOf(1, "a")
		b.Event.Name, b.Event.Attr.Type, b.Event.Attr.Config = name, typ, config
		return Compare(sideOf(t, recordingOf(1, "a"), resolve.Filter{}, Options{}), sideOf(t, b, resolve.Filter{}, Options{}), Options{})
	}
	warned := func(c *Comparison) bool { return strings.Contains(strings.Join(c.Notes, " "), "sample differently") }
	if c, err := against("cpu-clock:pppH", perffile.TypeSoftware, 0); err != nil || warned(c) {
		t.Errorf("another spelling: %v, %v", c, err)
	}
	if c, err := against("cycles", perffile.TypeHardware, 0); err != nil || !warned(c) {
		t.Errorf("cycles: %v, %v", c, err)
	}
	if _, err := against("page-faults", perffile.TypeSoftware, 2); err == nil || !strings.Contains(err.Error(), "no event in common") {
		t.Errorf("page faults: %v", err)
	}
}

func TestALongRecordingKeepsItsSharesAndItsBursts(t *testing.T) {
	const steady, bursty, samples = 0xffffffffc0001000, 0xffffffffc0002000, 300_000
	record := func(isBursty func(i int) bool) *Side {
		b := perffiletest.New()
		b.Load(1, "steady", steady, 64)
		b.Load(2, "bursty", bursty, 64)
		for i := range samples {
			if isBursty(i) {
				b.Sample(bursty)
			} else {
				b.Sample(steady)
			}
		}
		return sideOf(t, b, resolve.Filter{}, Options{})
	}
	even := record(func(i int) bool { return i%10 == 0 })
	if kept := even.course(0).latest.Len(); kept >= exactSamples {
		t.Errorf("%d samples are kept one by one", kept)
	}
	for want, isBursty := range map[Verdict]func(int) bool{
		Grew:  func(i int) bool { return i%8 == 0 },
		Noise: func(i int) bool { return i%100_000 < 12_500 },
	} {
		comparison, err := Compare(even, record(isBursty), Options{})
		if err != nil {
			t.Fatal(err)
		}
		rows := comparison.Rows(ByProgram)
		row := rows[slices.IndexFunc(rows, func(r *Row) bool { return r.Program.Name == "bursty" })]
		if row.Old.Samples != samples/10 || row.New.Samples != samples/8 || row.Verdict() != want {
			t.Errorf("%+v is %s, want %s", row, row.Verdict(), want)
		}
	}
}
