package ksym

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func TestFollowerNamesCodeAtItsTime(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	earlier := s.StartWorkload("hold", "-n", "1", "-for", "0").Loaded()[0]
	later := s.StartWorkload("known", "-wait", "-runs", "1", "-linger")
	f, err := Follow()
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if symbol, _ := f.Lookup(earlier.Addrs[0], Now()); symbol.Name != earlier.Symbol() || symbol.Program.ID != earlier.ID || symbol.Program.LoadedAt != 0 {
		t.Errorf("a program that was there before is %+v", symbol)
	}
	text, _ := f.static.table.Address("schedule")
	if symbol, _ := f.Lookup(text+4, Now()); symbol.Name != "schedule" || symbol.Program != nil || symbol.Module != "" {
		t.Errorf("schedule+4 is %+v", symbol)
	}

	before := Now()
	later.Release()
	during, known := Now(), later.Loaded()[0]
	if symbol, _ := f.Lookup(known.Addrs[1], during); symbol.Function != "known_sub" || symbol.Program.ID != known.ID || symbol.Module != "bpf" {
		t.Errorf("a subprogram that was just loaded is %+v", symbol)
	}
	later.Stop()
	brief := programs.ParseLoaded(s.Output(testenv.Workload(t), "brief", "-n", "20", "-life", "20ms"))
	all := f.Programs()
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}

	var lines []int
	for offset := range uint64(known.Sizes[0]) {
		if symbol, _ := f.Lookup(known.Addrs[0]+offset, during); path.Base(symbol.Line.File) == programs.Known.File() {
			lines = append(lines, symbol.Line.Number)
		}
	}
	if !slices.Contains(lines, programs.Known.Line("hot")) {
		t.Errorf("an unloaded program has the lines %v", slices.Compact(lines))
	}
	if symbol, _ := f.Lookup(known.Addrs[0], before); symbol.Program != nil && symbol.Program.ID == known.ID {
		t.Errorf("a program is found before its load: %+v", symbol)
	}
	for _, want := range brief { // they reuse each other's memory
		i := slices.IndexFunc(all, func(p Program) bool { return p.ID == want.ID })
		if i < 0 {
			t.Fatalf("%s is not among the programs", want.Program)
		}
		if symbol, _ := f.Lookup(want.Addrs[0], all[i].LoadedAt); symbol.Name != want.Symbol() || !strings.HasSuffix(symbol.Name, symbol.Program.Name) {
			t.Errorf("%s is %+v", want.Program, symbol)
		}
	}
	if symbol, ok := f.Lookup(earlier.Addrs[0], Now()); ok {
		t.Errorf("a closed Follower claims to know the present: %+v", symbol)
	}
}
