package diff

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAlign(t *testing.T) {
	for name, c := range map[string]struct {
		old, current string
		want         []int
	}{
		"insertion":            {"a|b|c", "a|x|b|c", []int{0, 2, 3}},
		"deletion":             {"a|b|c", "a|c", []int{0, -1, 1}},
		"move":                 {"a|b|c|d", "d|a|b|c", []int{1, 2, 3, 0}},
		"edit beside new line": {"a|for (i = 0; i < 4; i++)|z", "a|n = count();|for (i = 0; i < 8; i++)|z", []int{0, 2, 3}},
		"rewrite in place":     {"a|x = 1;|z", "a|call(y);|z", []int{0, 1, 2}},
		"rewrite into two":     {"a|x = 1;|z", "a|call(y);|other();|z", []int{0, -1, 3}},
		"repeated lines":       {"if (a)|return 0;|if (b)|return 0;", "if (c)|return 0;|if (a)|return 0;|if (b)|return 0;", []int{2, 3, 4, 5}},
		"twin loops":           {"for (i < N)|x ^= 1|for (i < N)|x ^= 2", "for (i < N)|x ^= 1|for (i < 2 * N)|x ^= 2", []int{0, 1, 2, 3}},
		"first twin edited":    {"for (i < N)|x ^= 1|for (i < N)|x ^= 2", "for (i < 2 * N)|x ^= 1|for (i < N)|x ^= 2", []int{0, 1, 2, 3}},
		"edit after a move":    {"a|m|spin(x, 400)|z|y", "a|new()|spin(x, 800)|z|m|y", []int{0, 4, 2, 3, 5}},
	} {
		if got := align(strings.Split(c.old, "|"), strings.Split(c.current, "|")); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAlignPairsEachLineAtMostOnce(t *testing.T) {
	lines := rapid.SliceOfN(rapid.SampledFrom([]string{"", "}", "a", "a b", "a b c", "b c", "d", "e", "f"}), 0, 12)
	rapid.Check(t, func(t *rapid.T) {
		old, current := lines.Draw(t, "old"), lines.Draw(t, "new")
		for _, pairs := range [][]int{align(old, current), alignInOrder(old, current)} {
			taken := map[int]bool{}
			for _, j := range pairs {
				if j != unmatched && (taken[j] || j >= len(current)) {
					t.Fatalf("got %v", pairs)
				}
				taken[j] = true
			}
		}
	})
}

func TestAlignLongRuns(t *testing.T) {
	old := slices.Repeat([]string{"x += a;"}, 4*maxRun)
	if got := align(old, append(slices.Clone(old), "done")); slices.Contains(got, unmatched) {
		t.Error("some lines have no partner")
	}
}

func TestPairRenamed(t *testing.T) {
	of := func(text string) contents {
		c := contents{}
		for line := range strings.SplitSeq(text, "|") {
			for _, item := range strings.Fields(line)[1:] {
				c.add(strings.Fields(line)[0], item)
			}
		}
		return c
	}
	got := pairRenamed(of("libz.so.2 inflate crc|sh main|libc.so memcpy|cat memcpy"), of("libz.so.1 inflate deflate crc|ls main|libc.so memcpy"))
	if want := map[string]string{"libz.so.2": "libz.so.1"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
