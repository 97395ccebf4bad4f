//go:build linux

package recorder

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

func TestPagesAreGivenBackWithTheirCode(t *testing.T) {
	const page = 0xffffffffc0001000
	b := perffiletest.New()
	s := newState(b.Event, false)
	want := func(first, second bool) {
		t.Helper()
		s.applyRecords(b.Records)
		if b.Records = nil; s.jitPages.hold(page) != first || s.jitPages.hold(page+smallestPage) != second {
			t.Errorf("got %x, want the pages held: %v, %v", s.jitPages, first, second)
		}
	}
	short, straddling := b.Load(1, "short", page, 64), b.Load(2, "straddling", page+smallestPage-32, 64)
	b.Add(short) // announced again after a loss
	want(true, true)
	b.Unload(2, straddling)
	b.Add(perffile.Ksymbol{Addr: page + 128, Len: 8, Unregister: true}) // never announced
	want(true, false)
	b.Unload(1, short)
	want(false, false)
}
