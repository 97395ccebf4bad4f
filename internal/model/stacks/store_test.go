package stacks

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

func add(store *Store, s *resolve.Sample) { store.Add(s, s.Stack, Mark{}) }

func TestStoreSumsUpEqualStacks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store := Store{Detail: rapid.SampledFrom([]Detail{ByAddress, ByFunction}).Draw(t, "detail")}
		describe := func(thread *resolve.Thread, stack []*resolve.Location) string {
			text := thread.Comm
			for _, l := range stack {
				if text += l.Name(); store.Detail == ByAddress {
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
			if n == 100 {
				store.frames.forgetSession()
			}
			add(&store, sampleOf(thread, stack...))
			sum := want[describe(thread, stack)]
			want[describe(thread, stack)] = resolve.Weight{Samples: sum.Samples + 1, Period: sum.Period + 3}
		}
		store.Flush()
		for _, e := range store.All() {
			var stack []*resolve.Location
			for _, frame := range store.AppendStack(nil, e) {
				stack = append(stack, store.Frames[frame])
			}
			got[describe(store.Contexts[e.Context].Thread, stack)] = e.Weight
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
		var store Store
		s := sampleOf(&resolve.Thread{}, l[0], l[2])
		s.Leaf = c.leaf
		add(&store, s)
		store.Flush()
		got := ""
		for _, frame := range store.AppendStack(nil, store.At(0)) {
			got += fmt.Sprint(store.Frames[frame].Addr, " ")
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestKnownStackAllocatesNothing(t *testing.T) {
	var store Store
	l := newLocations()
	a, b := sampleOf(&resolve.Thread{}, l...), sampleOf(&resolve.Thread{}, l[2:]...)
	if n := testing.AllocsPerRun(10, func() { add(&store, a); add(&store, b); store.Flush() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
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
			ticks.SortByTime()
			slices.SortStableFunc(want, func(a, b Tick) int { return cmp.Compare(a.Time, b.Time) })
		}
	})
}
