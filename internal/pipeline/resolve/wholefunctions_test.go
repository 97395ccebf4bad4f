//go:build linux

package resolve

import (
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// Functions of odd sizes that touch, leave gaps, nest, overlap, or have labels or no size.
const awkwardFunctions = `
.macro function name, size
	.type \name, %function
	\name: .size \name, \size
.endm
.text
function first, 300;    .skip 300, 0xe8
function touching, 77;  .skip 77
function exact, 200;    .skip 231
function outer, 400;    .skip 130
function inner, 90;     .skip 270
function early, 150;    .skip 100
function late, 150;     .skip 150
function labelled, 200; .skip 80
label:                  .skip 160
function sizeless, 0;   .skip 120
function last, 500;     .skip 500
`

func TestWholeFunctionsChangeNoName(t *testing.T) {
	box := testenv.New(t)
	box.Write("code.s", []byte(awkwardFunctions))
	box.Output(testenv.Tool(t, "gcc"), "-shared", "-nostdlib", "-Wl,--build-id=0x0102030405060708", "-o", "code.so", "code.s")
	file, err := elf.Open(box.Path("code.so"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	const base = 0x400000
	text, b := file.Section(".text"), newBuilder()
	b.Add(perffile.Mmap{
		Mode: perffile.ModeUser, PID: b.PID, TID: b.PID, Addr: base, Len: 1 << 20, Prot: perffile.ProtExec,
		Path: box.Path("code.so"), BuildID: []byte{1, 2, 3, 4, 5, 6, 7, 8},
	})
	offsets := rand.New(rand.NewPCG(1, 2)).Perm(int(text.Size))
	for _, offset := range append(offsets, offsets...) {
		b.Sample(base+text.Offset+uint64(offset), base+text.Offset+uint64(offset))
	}

	locations := map[uint32]bool{}
	describe := func(s *Sample) (names string) {
		id, _ := s.LeafID()
		locations[id] = true
		for _, frame := range append(s.Stack, Frame{Location: s.Leaf}) {
			if names += frame.Name() + " "; frame.Name() == "exact" {
				names += fmt.Sprint(frame.Addr, frame.Return, " ")
			}
			if frame.LocationID() != frame.ID || id != s.Leaf.ID {
				t.Fatalf("the ids at hand are not those of %s", frame.Name())
			}
		}
		return names
	}
	want, _ := run(t, b, Options{}, describe)
	clear(locations)
	got, _ := run(t, b, Options{Whole: func(f *Function) bool { return f.Name != "exact" }}, describe)
	if !slices.Equal(got, want) || !strings.Contains(strings.Join(got, ""), "inner") {
		t.Errorf("got %.500q\nwant %.500q", got, want)
	}
	if merged := len(offsets) - len(locations); merged < 800 {
		t.Errorf("only %d addresses share a Location, of those in first, touching and last", merged)
	}
}
