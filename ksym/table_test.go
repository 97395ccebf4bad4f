package ksym

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

const (
	kallsyms = "ffffffff81000000 T _text\nffffffff81000100 T helper\nffffffff81000180 T _etext\n"
	helper   = perffiletest.KernelBase + 0x100
)

func TestTableTellsReusedMemoryApart(t *testing.T) {
	const jit = 0xffffffffc0001000
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	symbol := b.Load(1, "early", jit, 64)
	early := Program{ID: 1, Name: "early", Tag: "0101010101010101", LoadedAt: b.Time}
	b.Unload(1, symbol)
	early.UnloadedAt = b.Time
	b.Load(2, "late", jit, 32)
	late := Program{ID: 2, Name: "late", Tag: "0202020202020202", LoadedAt: b.Time}
	s := testenv.New(t)
	s.Write("perf.data", b.Bytes(t))
	s.Write("kallsyms", []byte(kallsyms))

	table, err := Open(s.Path("perf.data"), Options{Kallsyms: s.Path("kallsyms")})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Program{early, late}, table.Programs()); diff != "" {
		t.Error(diff)
	}
	for _, c := range []struct {
		addr, time uint64
		want       Symbol
	}{
		{jit + 8, early.LoadedAt, Symbol{Name: symbol.Name, Function: "early", Module: "bpf", Addr: jit, Size: 64, Program: &early}},
		{jit + 8, early.UnloadedAt, Symbol{}},
		{jit + 8, late.LoadedAt, Symbol{Name: "bpf_prog_0202020202020202_late", Function: "late", Module: "bpf", Addr: jit, Size: 32, Program: &late}},
		{jit + 40, late.LoadedAt, Symbol{}},
		{helper + 4, 0, Symbol{Name: "helper", Function: "helper", Addr: helper, Size: 0x80}},
	} {
		if got, ok := table.Lookup(c.addr, c.time); ok != (c.want.Name != "") || !cmp.Equal(got, c.want) {
			t.Errorf("%#x at %d: %v, %s", c.addr, c.time, ok, cmp.Diff(c.want, got))
		}
	}
}

func TestABundleBringsItsKallsyms(t *testing.T) {
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	b.Sample(helper)
	s := testenv.New(t)
	s.Write("perf.data", b.Bytes(t))
	s.Write("kallsyms", []byte(kallsyms))
	s.Bpfprof("archive", "--kallsyms", "kallsyms", "-o", "bundle")
	table, err := Open(s.Path("bundle"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if symbol, _ := table.Lookup(helper, b.Time); symbol.Name != "helper" {
		t.Errorf("got %+v", symbol)
	}
}
