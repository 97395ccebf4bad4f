//go:build linux

package recorder

import (
	"bytes"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Blocks are used again as soon as they are freed, so one that is freed too early changes.
func TestHistoryKeepsItsSamplesWhileBlocksAreReused(t *testing.T) {
	const blockSize = 64
	rapid.Check(t, func(t *rapid.T) {
		h := &history{length: rapid.SampledFrom([]time.Duration{0, 3, 100}).Draw(t, "length"), before: newState(testEvent, false)}
		want := map[*batch][]byte{}
		for round := range 20 {
			b := &batch{time: time.Unix(0, int64(round))}
			for _, size := range rapid.SliceOfN(rapid.IntRange(1, blockSize), 0, 4).Draw(t, "sizes") {
				block := b.samples.withRoom(size, blockSize)
				*block = append(*block, bytes.Repeat([]byte{byte(round)}, size)...)
			}
			want[b] = bytes.Join(b.samples, nil)
			h.add(b)
			for _, kept := range append([]*batch{b}, h.batches...) {
				if got := bytes.Join(kept.samples, nil); !bytes.Equal(got, want[kept]) {
					t.Fatalf("after round %d, a batch has %v in place of %v", round, got, want[kept])
				}
			}
		}
	})
}
