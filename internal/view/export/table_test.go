package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// newLocations returns two locations in each of three functions, numbered as a new Session would.
func newLocations() []*resolve.Location {
	object := &resolve.Object{Name: "app", Kind: resolve.KindUser}
	var locations []*resolve.Location
	for _, name := range []string{"a", "b", "c"} {
		f := &resolve.Function{Name: name, Object: object}
		for range 2 {
			n := len(locations) + 1
			locations = append(locations, &resolve.Location{ID: uint32(n), Addr: uint64(n), Object: object, Function: f})
		}
	}
	return locations
}

func sampleOf(thread *resolve.Thread, stack ...*resolve.Location) *resolve.Sample {
	s := &resolve.Sample{Sample: perffile.Sample{Period: 3}, Thread: thread, Leaf: stack[0]}
	for _, l := range stack {
		s.Stack = append(s.Stack, resolve.Frame{Location: l})
	}
	return s
}

func TestTableSumsUpEqualStacks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := Table{Detail: Detail(rapid.IntRange(0, 1).Draw(t, "detail"))}
		describe := func(thread *resolve.Thread, stack []*resolve.Location) string {
			text := thread.Comm
			for _, l := range stack {
				if text += l.Name(); table.Detail == ByAddress {
					text += fmt.Sprintf("%p", l)
				}
			}
			return text
		}
		sessions, threads := [][]*resolve.Location{newLocations(), newLocations()}, []*resolve.Thread{{Comm: "x"}, {Comm: "y"}}
		want, got := map[string]resolve.Weight{}, map[string]resolve.Weight{}
		for n := range rapid.IntRange(0, 199).Draw(t, "samples") {
			locations, thread := sessions[n/100], threads[rapid.IntRange(0, 1).Draw(t, "thread")]
			var stack []*resolve.Location
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, 5), 1, 3).Draw(t, "stack") {
				stack = append(stack, locations[i])
			}
			table.Add(sampleOf(thread, stack...))
			sum := want[describe(thread, stack)]
			want[describe(thread, stack)] = resolve.Weight{Samples: sum.Samples + 1, Period: sum.Period + 3}
		}
		for _, e := range table.Entries.All() {
			var stack []*resolve.Location
			for _, frame := range table.AppendStack(nil, e) {
				stack = append(stack, table.Frames[frame])
			}
			got[describe(table.Contexts[e.Context].Thread, stack)] = e.Weight
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestStackStartsAtTheSampledAddress(t *testing.T) {
	l := newLocations()
	for _, c := range []struct {
		leaf *resolve.Location
		want string
	}{{l[0], "1 3 "}, {l[1], "2 3 "}, {l[4], "5 1 3 "}} {
		var table Table
		s := sampleOf(nil, l[0], l[2])
		s.Leaf = c.leaf
		got, entry := "", table.Add(s)
		for _, frame := range table.AppendStack(nil, table.Entries.At(entry)) {
			got += fmt.Sprint(table.Frames[frame].Addr, " ")
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestKnownStackAllocatesNothing(t *testing.T) {
	var table Table
	l := newLocations()
	a, b := sampleOf(&resolve.Thread{}, l...), sampleOf(&resolve.Thread{}, l[2:]...)
	if n := testing.AllocsPerRun(10, func() { table.Add(a); table.Add(b) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestFoldedWordIsNoSyntax(t *testing.T) {
	for name, want := range map[string]string{
		"f(int, char)": "f(int, char)", "a;b\nc": `a:b\x0ac`, "worker 12": "worker_12", "v 1.5 ": "v_1.5", "#1": "_#1", " ": "[unknown]",
	} {
		if got := foldedWord(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}

func TestPathsAreSummedAndOrdered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p Profile
		locations, threads := newLocations(), []*resolve.Thread{{PID: 1}, {PID: 0}}
		labelOf := func(l *resolve.Location) int32 { return int32(l.ID % 3) }
		want := map[string]uint64{}
		for range rapid.IntRange(0, 50).Draw(t, "samples") {
			thread, stack := rapid.SampledFrom(threads).Draw(t, "thread"), rapid.SliceOfN(rapid.SampledFrom(locations), 1, 4).Draw(t, "stack")
			p.Add(sampleOf(thread, stack...))
			path := []int32{thread.PID}
			for _, l := range slices.Backward(stack) {
				path = append(path, labelOf(l))
			}
			want[fmt.Sprint(path)]++
		}
		var rootLabels, frameLabels, previous []int32
		for _, c := range p.Contexts {
			rootLabels = append(rootLabels, c.Thread.PID)
		}
		for _, l := range p.Frames {
			frameLabels = append(frameLabels, labelOf(l))
		}
		got := map[string]uint64{}
		for path := range p.Paths(nil, rootLabels, frameLabels) {
			if slices.Compare(previous, path.Labels) >= 0 {
				t.Fatalf("%v follows %v", path.Labels, previous)
			}
			got[fmt.Sprint(path.Labels)], previous = path.Samples, slices.Clone(path.Labels)
		}
		if !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestTicksComeBackAsTheyWent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ticks Ticks
		want := rapid.SliceOf(rapid.Make[Tick]()).Draw(t, "ticks")
		for _, tick := range want {
			ticks.Append(tick)
		}
		for range 2 {
			var got []Tick
			for _, tick := range ticks.All() {
				got = append(got, tick)
			}
			if !slices.Equal(got, want) || ticks.Len() != len(want) {
				t.Fatalf("got %v, want %v", got, want)
			}
			ticks.sortByTime()
			slices.SortStableFunc(want, func(a, b Tick) int { return cmp.Compare(a.Time, b.Time) })
		}
	})
}
