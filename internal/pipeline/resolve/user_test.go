package resolve

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

func TestForkedProcessIsNamedByItsOwnPerfMap(t *testing.T) {
	symfs := t.TempDir()
	if err := os.CopyFS(symfs, fstest.MapFS{
		"tmp/perf-100.map": {Data: []byte("8000 10 before\n8010 10 parents\n")},
		"tmp/perf-101.map": {Data: []byte("8010 10 childs\n")},
	}); err != nil {
		t.Fatal(err)
	}
	const withoutMap = 1 << 30
	b := newBuilder()
	b.Add(mapFile(100, 0x8000, 0x1000, 0, "//anon"))
	for _, child := range []int32{101, withoutMap} {
		b.Add(perffile.Task{PID: child, TID: child, ParentPID: 100, ParentTID: 100})
	}
	for _, b.PID = range []int32{100, 101, withoutMap} {
		b.Sample(0x8008)
		b.Sample(0x8018)
	}
	got, _ := run(t, b, Options{User: usym.Options{Symfs: symfs}}, func(s *Sample) string {
		return fmt.Sprint(leafName(s), len(s.Leaf.Object.GeneratedFiles()))
	})
	expect(t, got, "before1", "parents1", "before2", "childs2", "before1", "parents1")
}

func TestAnonymousMemoryOverAFile(t *testing.T) {
	b := newBuilder()
	b.Add(mapFile(100, 0x100000, 0x40000, 0, "/none/app"), mapFile(100, 0x200000, 0x40000, 0, "/none/lib.so"))
	for _, anonymous := range [][2]uint64{
		{0x101000, 0x1000},  // in the program, which cannot have been unloaded
		{0x201000, 0x1000},  // where a library was
		{0x210000, 0x10000}, // a large page in a library
		{0x230000, 0x20000}, // past its end
	} {
		b.Add(mapFile(100, anonymous[0], anonymous[1], 0, "//anon"))
		b.Sample(anonymous[0])
	}
	got, _ := run(t, b, Options{}, func(s *Sample) string { return fmt.Sprintf("%s %x", s.Leaf.Object.Name, s.Leaf.Addr) })
	expect(t, got, "app 1000", "[JIT] tid 100 201000", "lib.so 10000", "[JIT] tid 100 230000")
}

func TestSharedMappingTreesStayApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 64
		trees := []*mappingTree{{}}
		models := [][size]uint64{{}}
		for step := range uint64(rapid.IntRange(1, 60).Draw(t, "steps")) {
			i := rapid.IntRange(0, len(trees)-1).Draw(t, "tree")
			if rapid.IntRange(0, 4).Draw(t, "fork") == 0 {
				trees = append(trees, new(trees[i].share()))
				models = append(models, models[i])
				continue
			}
			start := rapid.Uint64Range(0, size-1).Draw(t, "start")
			end := rapid.Uint64Range(start, size).Draw(t, "end")
			trees[i].add(mapping{start: start, size: end - start, bias: step + 1})
			for addr := start; addr < end; addr++ {
				models[i][addr] = step + 1
			}
		}
		for i, tree := range trees {
			var got [size]uint64
			for addr := range got {
				if m := tree.find(uint64(addr)); m != nil {
					got[addr] = m.bias
				}
			}
			if got != models[i] {
				t.Fatalf("tree %d holds %v, want %v", i, got, models[i])
			}
		}
	})
}

func TestForkCopiesFewMappings(t *testing.T) {
	var parent mappingTree
	for i := range uint64(20_000) {
		parent.add(mapping{start: 1<<40 - 2*i, size: 1})
	}
	copied := testing.AllocsPerRun(10, func() {
		child := parent.share()
		child.add(mapping{start: 1<<40 - 20_001, size: 1})
	})
	if copied > 200 {
		t.Errorf("one new mapping in a child takes %v allocations", copied)
	}
}
