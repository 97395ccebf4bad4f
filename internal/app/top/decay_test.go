package top

import (
	"math"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

var aSecond = spans{time.Second, time.Second}

// feed hands made-up samples to a live profile, one interval at a time.
type feed struct {
	*Profile
	thread *resolve.Thread
	serial uint32
}

func newFeed(t *testing.T) *feed {
	saved := readDemo(t, Options{}, nil)
	p := New(saved.session, Options{Keys: keys.List{keys.Symbol}})
	p.live = &Live{Profile: p}
	p.programs.serial = math.MaxUint32 // none of the recording's own
	return &feed{Profile: p, thread: &resolve.Thread{Comm: "feed", Serial: 1}}
}

// load returns the place of a new copy of a program.
func (f *feed) load(name string) *resolve.Location {
	f.serial++
	o := &resolve.Object{Kind: resolve.KindBPF, Load: &resolve.Load{ID: f.serial, Serial: f.serial, Tag: "0123456789abcdef"}}
	o.Load.Functions = []*resolve.Function{{Name: "bpf_prog_0123456789abcdef_" + name, Object: o}}
	return &resolve.Location{ID: f.serial, Object: o, Function: o.Load.Functions[0]}
}

func (f *feed) sample(at *resolve.Location, n int) {
	s := resolve.Sample{Thread: f.thread, Leaf: at, Load: at.Object.Load, Payer: at.Object.Load, Part: resolve.PartSelf}
	s.Event, s.Period = f.session.Header().Events[0], 1
	for range n {
		f.Add(&s)
	}
}

func (f *feed) samples(q Query) (sum float64) {
	for _, row := range f.Functions(q).Rows {
		sum += row.Self.Samples
	}
	return sum
}

func TestDecayZeroAndPause(t *testing.T) {
	f := newFeed(t)
	at := f.load("steady")
	for i, step := range []struct {
		samples         int
		paused          bool
		decayed, recent float64
	}{{64, false, 64, 64}, {8, false, 64, 8}, {1000, true, 64, 8}, {0, false, 56, 0}} {
		f.sample(at, step.samples)
		f.advance(aSecond, step.paused)
		if decayed, recent := f.samples(Query{}), f.samples(Query{Recent: true}); decayed != step.decayed || recent != step.recent {
			t.Errorf("interval %d: %v samples with decay and %v without, want %+v", i, decayed, recent, step)
		}
	}
	if trend := f.Programs(Query{}, MergeNone).Rows[0].Trend; len(trend) != 3 || trend[0] != 64 || trend[1] != 8 || trend[2] != 0 {
		t.Errorf("the trend is %v", trend)
	}
}

func TestWhatHasGoneIsMergedAndThenForgotten(t *testing.T) {
	const perInterval = 100
	f := newFeed(t)
	stays := f.load("brief")
	for range 100 {
		for range perInterval {
			at := f.load("brief")
			f.sample(at, 1)
			at.Object.Load.UnloadedAt = 1
		}
		f.sample(stays, 1)
		f.advance(aSecond, false)
		if n := len(f.programs.all); n > maxGone+2*perInterval+1 {
			t.Fatalf("%d programs are remembered", n)
		}
	}
	if rows := f.Programs(Query{}, MergeGone).Rows; len(rows) != 2 || !rows[0].Gone || rows[0].Total.Samples != perInterval || rows[1].Gone {
		t.Errorf("want a row for the copies that have gone, and one for the other: %d rows", len(rows))
	}
	for range 2 * trendLength {
		f.advance(aSecond, false)
	}
	if entries, programs := f.events[0].addresses.Len(), len(f.programs.byLoad); entries != 0 || programs != 1 {
		t.Errorf("%d stacks and %d programs are left, want only the loaded program", entries, programs)
	}
}

func TestRenumberingKeepsWhatHasNotFaded(t *testing.T) {
	f := newFeed(t)
	for range 50 {
		f.sample(f.load("brief"), 1)
	}
	stays := f.load("steady")
	for range 40 {
		f.sample(stays, 8)
		f.advance(aSecond, false)
	}
	store := f.events[0].addresses
	if len(store.Frames) != 1 || len(store.Contexts) != 1 {
		t.Errorf("%d frames and %d contexts are still held", len(store.Frames), len(store.Contexts))
	}
	if rows := f.Functions(Query{Recent: true}).Rows; len(rows) != 1 || rows[0].Frame.ShortName != "steady" || rows[0].Self.Samples != 8 {
		t.Errorf("the rows are %+v", rows)
	}
}
