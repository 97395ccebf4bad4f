package resolve

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestCutStacksGetOneMarkedRoot(t *testing.T) {
	b := newBuilder()
	for _, depth := range []int{126, 127, 127} {
		b.Sample(slices.Repeat([]uint64{helper}, depth)...)
	}
	root := func(s *Sample) string {
		root := s.Stack[len(s.Stack)-1]
		return fmt.Sprint(len(s.Stack), root.Name(), root.IsCut())
	}
	got, s := run(t, b, Options{}, root)
	expect(t, got, "126helperfalse", "128[stack cut]true", "128[stack cut]true")
	if note := s.cutStacksNote(); !strings.HasPrefix(note, "2 stacks were cut") || !strings.Contains(note, "perf_event_max_stack") {
		t.Errorf("the note is %q", note)
	}
	got, _ = run(t, b, Options{AsRecorded: true}, root)
	expect(t, got, "126helperfalse", "127helperfalse", "127helperfalse")
}

func TestWalkInACircleIsNoCutStack(t *testing.T) {
	const unmapped = 0x7f0000001000
	b := newBuilder()
	b.Sample(append([]uint64{helper}, slices.Repeat([]uint64{unmapped}, 126)...)...)
	got, s := run(t, b, Options{}, func(s *Sample) string { return fmt.Sprint(len(s.Stack)) })
	expect(t, append(got, s.cutStacksNote()), "127", "")
}

func TestDefaultDepthIsNoLimitOnceAStackExceedsIt(t *testing.T) {
	b := newBuilder()
	for _, depth := range []int{300, 127} {
		b.Sample(slices.Repeat([]uint64{helper}, depth)...)
	}
	got, _ := run(t, b, Options{}, func(s *Sample) string { return fmt.Sprint(len(s.Stack)) })
	expect(t, got, "300", "127")
}
