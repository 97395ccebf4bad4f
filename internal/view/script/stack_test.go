package script

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAppendAddressIsPercent16x(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 10_000 {
		addr := random.Uint64() >> (i % 65)
		if got, want := string(appendAddress(nil, addr)), fmt.Sprintf("%16x", addr); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestStackLinesAreWhatPrintfGives(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var f stackFormatter
	for length := range 300 {
		f.addPiece(strings.Repeat(string(rune('g'+length%20)), length))
	}
	var table lineTable
	for range 2000 {
		var frames []outputFrame
		var want string
		for id := range random.Uint32N(6) {
			ip, line := random.Uint64()>>random.IntN(65), stackLine{random.Uint32N(40), random.Uint32N(300), random.Uint32() >> random.IntN(33)}
			frame := outputFrame{ip, id, random.Uint32N(2) * random.Uint32N(1<<20)}
			offset := fmt.Sprintf("%x", cmp.Or(frame.offset, line.offset))
			if id == 3 || line.offset == noOffset {
				line.offset, offset = noOffset, ""
			}
			*table.At(id), frames = line, append(frames, frame)
			want += fmt.Sprintf("\t%16x%s%s%s", ip, f.texts[line.head], offset, f.texts[line.tail])
		}
		if got := f.appendStack(make([]byte, 0, random.IntN(200)), &table, frames); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
