package top

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/app/demo"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// readDemo makes a profile of the demo's recording. also, if set, makes a second reader of its samples.
func readDemo(t *testing.T, opts Options, also func(*Profile) func(*resolve.Sample)) *Profile {
	t.Helper()
	reader, err := perffile.NewReader(strings.NewReader(demo.Recording))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	session, err := resolve.NewSession(reader, resolve.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, second := New(session, opts), func(*resolve.Sample) {}
	if also != nil {
		second = also(p)
	}
	if err := session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error { p.Add(s); second(s); return nil }}); err != nil {
		t.Fatal(err)
	}
	p.Finish()
	return p
}

func named(t *testing.T, name string) *keys.Key {
	columns, err := hist.ParseColumns(name)
	if err != nil {
		t.Fatal(err)
	}
	return columns[0].Key
}

func TestReplayedRowsEqualThoseOfReport(t *testing.T) {
	for _, list := range []keys.List{
		{keys.Comm, keys.Object, keys.Symbol}, {named(t, "srcline")}, {named(t, "tid"), keys.CPU}, {keys.Program, keys.Symbol},
	} {
		for _, stacks := range []bool{false, true} {
			var direct *hist.Histogram
			p := readDemo(t, Options{Keys: list, Stacks: stacks, Children: stacks}, func(p *Profile) func(*resolve.Sample) {
				direct = hist.New(hist.Options{Reader: keys.NewReader(p.session, keys.Options{}), Keys: list, Children: stacks})
				return direct.Add
			})
			var got, want []string
			for _, row := range direct.Rows() {
				want = append(want, fmt.Sprint(row.Identity(), row.Self.Samples, row.Total.Samples, row.Total.Period))
			}
			for _, row := range p.Functions(Query{}).Rows {
				got = append(got, fmt.Sprint(row.row.Identity(), uint64(row.Self.Samples), uint64(row.Total.Samples), uint64(row.Total.Period)))
			}
			slices.Sort(got)
			if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("keys %v, stacks %v:\n%s\nwant\n%s", list, stacks, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	}
}

func TestAProgramCostsTheSameInEveryView(t *testing.T) {
	var direct *listing.Collector
	p := readDemo(t, Options{Keys: keys.List{keys.Symbol}}, func(p *Profile) func(*resolve.Sample) {
		direct = listing.NewCollector(p.session)
		return direct.Add
	})
	want, err := new(listing.Builder).Build(direct, direct.Find(demo.ProgramName)[0])
	if err != nil {
		t.Fatal(err)
	}
	row := p.Programs(Query{}, MergeAll).Rows[0]
	inProgram := Query{Zoom: Zoom{Program: row.Key}}
	var inLines float64
	for _, line := range row.Lines {
		inLines += line.Share.Samples
	}
	for view, samples := range map[string]float64{
		"programs": row.Total.Samples, "lines": inLines, "summary": p.Summary().Events[0].BPF.Samples,
		"functions": p.Functions(inProgram).Rows[0].Total.Samples, "flame": p.Flame(inProgram, nil, 80).Children[0].Total.Samples,
	} {
		if samples != float64(want.Total.Samples) || samples == 0 {
			t.Errorf("%s: %v samples, want %d", view, samples, want.Total.Samples)
		}
	}
	err = p.Annotate(inProgram, row.Code, nil, func(got *listing.Listing, _ bool) {
		sameCost := func(a, b *listing.Line) bool {
			return a.Position == b.Position && a.Total == b.Total && a.Self == b.Self
		}
		if !slices.EqualFunc(got.Lines, want.Lines, sameCost) || got.Recorded != want.Recorded {
			t.Error("the annotation differs from one of the samples themselves")
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestZoomedSharesAddUp(t *testing.T) {
	p := readDemo(t, Options{Keys: keys.List{keys.Object, keys.Symbol}}, nil)
	for relative, want := range map[bool]float64{true: 100, false: p.Summary().Events[0].Self.Percent} {
		var sum float64
		for _, row := range p.Functions(Query{Zoom: Zoom{Object: "[bpf]"}, Relative: relative}).Rows {
			sum += row.Self.Percent
		}
		if math.Abs(sum-want) > 1e-6 {
			t.Errorf("relative %v: the rows of [bpf] add up to %v, want %v", relative, sum, want)
		}
	}
}

func TestAnAnnotationIsAShareOfAllSamplesInAnyZoom(t *testing.T) {
	p := readDemo(t, Options{Keys: keys.List{keys.Symbol}}, nil)
	code := p.Programs(Query{}, MergeAll).Rows[0].Code
	err := p.Annotate(Query{Zoom: Zoom{Thread: Thread{Comm: "nobody", AnyTID: true}}}, code, nil, func(l *listing.Listing, _ bool) {
		if all := p.session.Totals().Event(p.session.Header().Events[0]).All; l.Total.Samples != 0 || l.Recorded != all {
			t.Errorf("%+v of %+v, want nothing of %+v", l.Total, l.Recorded, all)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestAKnownStackAllocatesNothing(t *testing.T) {
	checked := false
	readDemo(t, Options{Stacks: true}, func(p *Profile) func(*resolve.Sample) {
		return func(s *resolve.Sample) {
			if !checked && s.Load != nil {
				checked = true
				if n := testing.AllocsPerRun(10, func() { p.Add(s) }); n != 0 {
					t.Errorf("%v allocations", n)
				}
			}
		}
	})
	if !checked {
		t.Error("no sample was in BPF")
	}
}

func TestAHierarchyHasEachRowUnderItsSum(t *testing.T) {
	p := readDemo(t, Options{Keys: FunctionKeys, Hierarchy: true, PercentLimit: 20}, nil)
	var out strings.Builder
	if err := (&Log{Profile: p, Width: 200}).WriteText(&out, time.Time{}); err != nil {
		t.Fatal(err)
	}
	nested := regexp.MustCompile(`Shared Object / Symbol\n(?s:.*)29\.6%  \[bpf\]\n +2\d\.\d%     \[k\] bpf_prog_\w+_checksum\n`)
	if !nested.MatchString(out.String()) {
		t.Error(out.String())
	}
}

func TestWidthsCutNamesButNoFigures(t *testing.T) {
	p := readDemo(t, Options{Keys: FunctionKeys, Widths: []int{2, 4}}, nil)
	var out strings.Builder
	if err := (&Log{Profile: p, Width: 200}).WriteText(&out, time.Time{}); err != nil || !strings.Contains(out.String(), "%  [ke…  [k] ") {
		t.Error(out.String(), err)
	}
}
