package resolve

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

func TestTrackerAnswersForThePastUntilItForgets(t *testing.T) {
	b := newBuilder()
	b.Unload(1, b.Load(1, "gone", jit, 0x40))
	b.Load(2, "kept", jit, 0x40)
	reader := b.Open(t)
	tracker, err := NewTracker(reader.Header())
	if err != nil {
		t.Fatal(err)
	}
	sorter := perffile.NewSorter(reader)
	for rec := sorter.Next(); rec != nil; rec = sorter.Next() {
		if err := tracker.Apply(rec); err != nil {
			t.Fatal(err)
		}
	}
	loads := tracker.Loads()
	names := func() (names []string) {
		for _, load := range loads {
			if l := tracker.Location(jit+8, load.LoadedAt); l != nil {
				names = append(names, l.Object.Load.Name())
			}
		}
		return names
	}
	expect(t, names(), "gone", "kept")
	tracker.Forget(loads[1].LoadedAt + 1)
	expect(t, names(), "kept")
	if left := tracker.Loads(); len(left) != 1 || left[0] != loads[1] {
		t.Errorf("the loads that are left are %v", left)
	}
}
