package listing_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/app/demo"
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// fixture is the demo's recording, read to its end. Tests make up their own samples in it.
type fixture struct {
	session *resolve.Session
	load    *resolve.Load
	helper  *resolve.Sample // a real one: in a helper that the main function called
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	reader, err := perffile.NewReader(strings.NewReader(demo.Recording))
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{}
	if f.session, err = resolve.NewSession(reader, resolve.Options{}); err != nil {
		t.Fatal(err)
	}
	err = f.session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		if s.Load != nil && s.Leaf.Object.Load == nil {
			f.load, f.helper = s.Load, &resolve.Sample{Leaf: s.Leaf, Load: s.Load, Stack: slices.Clone(s.Stack)}
			f.helper.Period = 1000
		}
		return nil
	}})
	if err != nil || f.load == nil {
		t.Fatalf("no sample in a helper: %v", err)
	}
	return f
}

func (f *fixture) sampleAt(function int, offset uint64) *resolve.Sample {
	s := &resolve.Sample{Leaf: f.session.KernelLocation(f.load.Functions[function].Start+offset, f.load.LoadedAt), Load: f.load}
	s.Period = 1000
	return s
}

func (f *fixture) listing(t testing.TB, c *listing.Collector) *listing.Listing {
	t.Helper()
	l, err := new(listing.Builder).Build(c, c.ForLoads(f.load)[0])
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestHelperIsChargedToItsCallButAnInterruptIsNot(t *testing.T) {
	f := newFixture(t)
	c := listing.NewCollector(f.session)
	c.Children = true
	c.Add(f.helper)
	entry := *f.helper.Leaf
	entry.ID, entry.Interrupt = 1<<30, true
	interrupted := *f.helper
	interrupted.Load, interrupted.Stack = nil, slices.Insert(slices.Clone(f.helper.Stack), 1, resolve.Frame{Location: &entry})
	c.Add(&interrupted)

	l := f.listing(t, c)
	if l.Total.Samples != 1 || l.Self.Samples != 0 || l.Recorded.Samples != 2 {
		t.Errorf("the program has %+v of %+v", l.Cost, l.Recorded)
	}
	hot := l.HottestInstructions()
	if len(hot) != 1 || hot[0].Flow != disasm.Call || hot[0].Callees[0].Name != f.helper.Leaf.Name() {
		t.Errorf("the sample is on %+v", hot)
	}
}

func TestAddDoesNotAllocateForKnownFrames(t *testing.T) {
	f := newFixture(t)
	c := listing.NewCollector(f.session)
	if n := testing.AllocsPerRun(100, func() { c.Add(f.helper) }); n != 0 {
		t.Errorf("%v allocations for a sample", n)
	}
}

func TestUpdateTakesInNewSamples(t *testing.T) {
	f := newFixture(t)
	c := listing.NewCollector(f.session)
	c.Add(f.helper)
	l := f.listing(t, c)
	c.Add(f.sampleAt(1, 0))
	c.Add(f.sampleAt(1, 0))
	if l.Update(c); l.Total.Samples != 3 || l.Lines[0].Function.Name != "checksum" || l.Lines[1].Total.Samples != 1 {
		t.Errorf("the total is %+v, and the hottest line %+v", l.Total, l.Lines[0])
	}
}

// However a listing is folded, its rows account for each instruction and sample once.
func TestRowsLoseNothing(t *testing.T) {
	f := newFixture(t)
	rapid.Check(t, func(rt *rapid.T) {
		c := listing.NewCollector(f.session)
		for range rapid.IntRange(0, 300).Draw(rt, "samples") {
			function := rapid.IntRange(0, 1).Draw(rt, "function")
			c.Add(f.sampleAt(function, rapid.Uint64Range(0, f.load.Functions[function].Size-1).Draw(rt, "offset")))
		}
		l := f.listing(t, c)
		view := listing.View{
			Levels: listing.Levels(rapid.IntRange(1, 7).Draw(rt, "levels")),
			Limit:  rapid.SampledFrom([]float64{0, 0.1, 5, 50}).Draw(rt, "limit"),
		}
		var samples uint64
		var insts int
		for _, row := range l.Rows(view) {
			heading := row.Kind == listing.SourceRow && row.Fold == listing.Fold{} && view.Levels != listing.SourceLevel
			if row.Kind != listing.FunctionRow && !heading {
				samples += row.Self.Samples
			}
			if insts += row.Fold.Insts; row.Kind == listing.MachineRow {
				insts++
			}
		}
		if samples != l.Self.Samples {
			rt.Errorf("the rows have %d of %d samples", samples, l.Self.Samples)
		}
		if all := len(l.Functions[0].Insts) + len(l.Functions[1].Insts); view.Levels&listing.MachineLevel != 0 && insts != all {
			rt.Errorf("the rows have %d of %d instructions", insts, all)
		}
	})
}

func FuzzProgramCode(f *testing.F) {
	p := newFixture(f).load.Program()
	f.Add(p.Payload(), p.BTF().Payload())
	f.Fuzz(func(t *testing.T, program, types []byte) {
		var c bpfprog.Catalog
		_, _ = c.AddProgram(program), c.AddBTF(types)
		for _, p := range c.All() {
			for i := range p.Funcs {
				for _, arch := range []disasm.Arch{0, disasm.AMD64, disasm.ARM64} {
					fn := (&listing.ProgramCode{Program: p, Arch: arch}).Function(i)
					left := len(fn.Bytecode) + len(fn.Insts)
					for _, block := range fn.Blocks {
						for _, step := range block.Steps {
							left -= len(step.Bytecode) + len(step.Insts)
						}
					}
					if left != 0 {
						t.Errorf("%d instructions are in no step", left)
					}
				}
			}
		}
	})
}
