package timeline

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The model paints each byte of a small memory, and keeps a picture of every moment.
func TestAgreesWithPaintedMemory(t *testing.T) {
	const base, size = 1<<bucketShift - 32, 64 // across a bucket boundary
	random := rand.New(rand.NewPCG(3, 4))
	var table Table[int]
	var memory [size]int
	var history [][size]int
	erase := func(value int) {
		for i := range memory {
			if memory[i] == value {
				memory[i] = 0
			}
		}
	}
	for now := range uint64(400) {
		start := random.Uint64N(size)
		if value := memory[start]; random.IntN(3) == 0 {
			if table.End(base+start, now); start == 0 || memory[start-1] != value {
				erase(value)
			}
		} else {
			length := 1 + random.Uint64N(min(12, size-start))
			table.Add(base+start, length, now, false, int(now)+1)
			for i := start; i < start+length; i++ {
				erase(memory[i])
				memory[i] = int(now) + 1
			}
		}
		history = append(history, memory)
	}
	for addr := range size + 8 {
		held := addr < size && slices.ContainsFunc(history, func(memory [size]int) bool { return memory[addr] != 0 })
		if got := table.Ever(base + uint64(addr)); got != held {
			t.Fatalf("Ever(%d) = %v, want %v", addr, got, held)
		}
	}
	const forgotten = 100
	table.Forget(forgotten)
	for now := forgotten; now < len(history); now++ {
		for addr, want := range history[now] {
			if got := table.At(base+uint64(addr), uint64(now)); got != want {
				t.Fatalf("At(%d, %d) = %d, want %d", addr, now, got, want)
			}
		}
	}
}

func TestLooseSpansNeitherEvictNorShadow(t *testing.T) {
	var table Table[string]
	table.Add(0x1200, 0x100, 1, false, "before")
	table.Add(0x1000, 0x1000, 2, true, "trampoline")
	table.Add(0x1100, 0x80, 3, false, "after")
	table.End(0x1100, 4)
	for _, c := range []struct {
		addr, time uint64
		want       string
	}{{0x1010, 5, "trampoline"}, {0x1210, 5, "before"}, {0x1110, 3, "after"}, {0x1110, 5, ""}, {0x1400, 5, ""}} {
		if got := table.At(c.addr, c.time); got != c.want {
			t.Errorf("At(%#x, %d) = %q, want %q", c.addr, c.time, got, c.want)
		}
	}
}
