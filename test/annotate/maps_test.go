package annotate_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	model "github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

const mapsSource = "test/annotate/testdata/maps.bpf.c"

func mapsObject(t testing.TB, s *testenv.Sandbox) string {
	t.Helper()
	return compileBPF(t, s, testenv.Root(t, mapsSource), "-mcpu=v3")
}

func recordedProgram(t testing.TB, file, name string) (*bpfprog.Program, disasm.Arch) {
	t.Helper()
	recorded, archName := recordedPrograms(t, file)
	arch, _ := disasm.ParseArch(archName)
	for _, p := range slices.Backward(recorded) {
		if p.Name == name {
			return p, arch
		}
	}
	t.Fatalf("%s has no program %s", file, name)
	return nil, 0
}

func nameOfUse(use bpfprog.MapUse) string {
	switch {
	case use.Map == nil:
		return "?"
	case use.Inner:
		return use.Map.Name + "/inner"
	}
	return use.Map.Name
}

// checkMapUses compares the map of every byte of JIT code with the comment on its line.
func checkMapUses(t *testing.T, file string) {
	t.Helper()
	source := readFile(t, testenv.Root(t, mapsSource))
	want := map[int]string{}
	for i, line := range strings.Split(string(source), "\n") {
		if _, name, ok := strings.Cut(line, "// @uses "); ok {
			want[i+1] = name
		}
	}
	p, arch := recordedProgram(t, file, "uses_maps")
	got := map[int]string{}
	for _, f := range p.Funcs {
		for addr := f.Addr; f.Contains(addr); addr++ {
			if use, ok := p.MapUseAt(arch, addr); ok {
				line, _ := p.LineAt(addr)
				if name := nameOfUse(use); !strings.HasSuffix(got[line.Number], name) {
					got[line.Number] += name
				}
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the maps by line (-want +got):\n%s", diff)
	}
	for _, m := range p.Maps {
		if amount, unit := m.Capacity(); m.Name == "recent" && (amount != 1024 || unit != "entries" || m.Memory < 1024*8) {
			t.Errorf("got %+v", m)
		}
	}
}

func TestEachCallHasItsMap(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	s.Bpfprof("record", "-N", "-g", "--", loader(t), "-each", "20ms", mapsObject(t, s))
	checkMapUses(t, s.Path("perf.data"))
	checkHiddenAddresses(t, s.Path("perf.data"))
}

func TestMergedLoadsNameOnlySharedMaps(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	source := s.Write("twice.bpf.c", []byte(`#include "common.h"
struct { __uint(type, 1); __uint(max_entries, 8); __type(key, __u32); __type(value, __u32); } NAME SEC(".maps"), both SEC(".maps");
SEC("tc") int twice(void *ctx) {
	__u32 key = 1;
	return bpf_map_update_elem(&NAME, &key, &key, 0) + bpf_map_delete_elem(&both, &key);
}`))
	s.Write("left.o", readFile(t, compileBPF(t, s, source, "-DNAME=left")))
	s.Write("rite.o", readFile(t, compileBPF(t, s, source, "-DNAME=rite")))
	s.Bpfprof("record", "-N", "-g", "--", loader(t), "-each", "30ms", "left.o", "rite.o")
	l := annotated(t, s, "twice")
	if l.Program.Loads != 2 {
		t.Fatalf("the listing has %d loads", l.Program.Loads)
	}
	bytecode, machine := l.code()
	wantAll(t, bytecode, "map[id:*] ; each load's own map", "; map both")
	wantNone(t, bytecode+machine, "left", "rite", "0xffff8", "0xffff9")
	one, _ := annotated(t, s, idText(l.Program.IDs[0])).code()
	if !strings.Contains(one, "map left") && !strings.Contains(one, "map rite") {
		t.Errorf("one load does not name its map:\n%s", one)
	}
}

func checkReach(t *testing.T, s *testenv.Sandbox, loaded []programs.Loaded) {
	var got []string
	for _, reach := range recordedSession(t, s.Path("perf.data")).Catalog().Reaches() {
		if idText(reach.From) == idOf(t, loaded, "known") {
			got = append(got, idText(reach.To), reach.ToName, reach.Via)
		}
	}
	if want := []string{idOf(t, loaded, "known_tail"), "known_tail", "next_stage"}; !slices.Equal(got, want) {
		t.Errorf("known reaches %q, want %q", got, want)
	}
}

func checkHiddenAddresses(t *testing.T, file string) {
	t.Helper()
	session := recordedSession(t, file)
	collector := model.NewCollector(session)
	built, err := (&model.Builder{HideAddresses: true}).Build(collector, collector.Find("uses_maps")[0])
	if err != nil {
		t.Fatal(err)
	}
	var code string
	for _, in := range built.Functions[0].Insts {
		code += in.Text + " ; " + in.Comment + "\n"
	}
	wantAll(t, code, "map first")
	if address := regexp.MustCompile(`0xff[0-9a-f]{2}[0-9a-e][0-9a-f]{11}|0xffffffff[0-9a-e][0-9a-f]{7}|movk.*0x`).FindString(code); address != "" {
		t.Errorf("%s is in:\n%s", address, code)
	}
}
