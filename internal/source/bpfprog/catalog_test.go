package bpfprog

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf/btf"
	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/payload"
)

func symbols(p *Program) (names []string) {
	for _, f := range p.Funcs {
		names = append(names, f.Symbol)
	}
	return names
}

func TestFullNamesFromSharedBTF(t *testing.T) {
	for _, order := range []binary.ByteOrder{le, binary.BigEndian} {
		names := []string{"a_long_common_prefix_one", "a_long_common_prefix_two"}
		types, ids := sampleBTF(t, 9, order, function(names[0]), function(names[1]), function("shared"))
		var c Catalog
		for i, name := range names {
			s := sample{id: uint32(i + 1), btfID: 9, name: name, order: order, typeIDs: []uint32{ids[i], ids[2]}}
			must(t, c.AddInfoSection(s.section(), order))
		}
		early := c.ByID(1) // handed out before its BTF arrives
		count, _ := binary.Append(nil, order, uint32(1))
		must(t, c.AddBTFSection(types.AppendEntry(count), order))
		for i, p := range []*Program{early, c.ByID(2)} {
			// The main function has the program's tag, not its own.
			want := []string{"bpf_prog_ee00000000000000_" + names[i], "bpf_prog_a100000000000000_shared"}
			if p.Name != names[i] || p.ShortName() != "a_long_common_p" || !slices.Equal(symbols(p), want) {
				t.Errorf("%v: %s has %v, want %v", order, p.Name, symbols(p), want)
			}
		}
	}
}

func TestNamelessProgramsWithEqualTags(t *testing.T) {
	var c Catalog
	for _, id := range []uint32{7, 3} {
		must(t, c.AddInfoSection(sample{id: id, typeIDs: []uint32{0, 0}}.section(), le))
	}
	all := c.All()
	want := []string{"bpf_prog_ee00000000000000", "bpf_prog_a100000000000000_F"}
	if len(all) != 2 || all[0].ID != 3 || all[1].ID != 7 || !slices.Equal(symbols(all[0]), want) {
		t.Errorf("got %+v", all)
	}
}

func bound(t *testing.T, s sample) *Program {
	t.Helper()
	types, ids := sampleBTF(t, 1, le, function("f"))
	for i := range s.typeIDs {
		s.typeIDs[i] = ids[0]
	}
	p := newProgram(s.linear())
	p.bind(types)
	return p
}

func checkLines(t *testing.T, p *Program, want map[uint64]int) {
	t.Helper()
	for offset, number := range want {
		if line, ok := p.LineAt(sampleBase + offset); line.Number != number || ok != (number != 0) {
			t.Errorf("offset %d is on line %d (%v), want %d", offset, line.Number, ok, number)
		}
	}
}

func TestLineAt(t *testing.T) {
	p := bound(t, sample{typeIDs: make([]uint32, 3), lines: [][3]uint32{{1, 4, 10}, {2, 8, 0}, {3, 12, 11}, {5, 20, 30}}})
	checkLines(t, p, map[uint64]int{
		0: 0, 3: 0, // before the first line
		4: 10, 7: 10, 8: 0, 15: 11,
		16: 0, // not the last line of the function before
		20: 30, 31: 30,
		32: 0, 48: 0, // a function without lines, and no function
	})
}

func TestLinesThatBlindingShiftedAreNotUsed(t *testing.T) {
	// The subprogram starts at slot 4 and offset 16.
	p := bound(t, sample{typeIDs: make([]uint32, 2), lines: [][3]uint32{{0, 0, 10}, {3, 12, 11}, {6, 16, 30}}})
	if checkLines(t, p, map[uint64]int{0: 0, 12: 0, 16: 0}); !p.LinesShifted || p.Lines(0) != nil {
		t.Errorf("got %+v", p.Lines(0))
	}
}

func TestLinesThatCountFromTheCFIHash(t *testing.T) {
	// endbr64; nopl; movabs; movabs; movabs; ret
	code := []byte("\xf3\x0f\x1e\xfa\x0f\x1f\x44\x00\x00" + strings.Repeat("\x48\xb8\x01\x02\x03\x04\x05\x06\x07\x08", 3) + "\xc3")
	for _, skew := range []uint32{0, 5, 16} {
		p := bound(t, sample{code: code, typeIDs: make([]uint32, 1), lines: [][3]uint32{{0, 0, 1}, {1, 19 + skew, 2}, {2, 39 + skew, 3}}})
		checkLines(t, p, map[uint64]int{0: 1, 18: 1, 19: 2, 38: 2, 39: 3})
	}
}

func TestCountsWithNothingFilledIn(t *testing.T) {
	s := sample{id: 1, name: "hidden", typeIDs: []uint32{0}}
	zeroed, nulled := s.linear(), s.section()
	clear(zeroed.arrays[arrayJIT])
	clear(zeroed.arrays[arrayAddrs])
	for _, array := range []int{arrayJIT, arrayAddrs} {
		// perf turns a null pointer into an offset like any other.
		le.PutUint64(nulled[4+linearHeaderSize+arrayLayouts[array].pointer:], 1<<64-0x55d0c0de0000)
	}
	for _, section := range [][]byte{zeroed.appendTo([]byte{1, 0, 0, 0}, perfInfoSize), nulled} {
		var c, again Catalog
		must(t, c.AddInfoSection(section, le))
		must(t, again.AddProgram(c.ByID(1).Payload()))
		for _, p := range []*Program{c.ByID(1), again.ByID(1)} {
			if !p.Hidden || p.Name != "hidden" || p.Funcs[0].Code != nil || p.Funcs[0].Addr != 0 {
				t.Errorf("got %+v", p)
			}
		}
	}
}

func richProgram() *Program {
	p := newProgram(sample{id: 5, btfID: 2, name: "rich", typeIDs: []uint32{1, 1}, lines: [][3]uint32{{0, 0, 1}}}.linear())
	p.addAttachPoint(AttachPoint{Hook: HookTracing, Target: "f"})
	p.SetOrigins(&Origins{SourceDirs: []string{"src"}, Lines: []LineOrigin{{File: "a.h", Inlines: []Inline{{"f", "a.c", 3}, {"g", "a.c", 9}}}, {}}})
	p.Owners = []Owner{{7, "loader"}}
	p.target = target{function: "f", trampoline: 1<<32 | kernelTargetBit | 77}
	p.callees, p.symbols = map[callee]string{{true, -8}: "kfunc"}, map[uint64]string{1 << 63: "thunk"}
	p.Maps = []Map{
		{ID: 1, Name: ".bss", Type: 2, KeySize: 4, ValueSize: 8, MaxEntries: 1, Memory: 4096, Variables: []Variable{{"v", 4, 4}}},
		{ID: 2, Name: "next", Type: mapTypeProgArray, TailCalls: []TailCall{{1, 6, "tail"}}},
	}
	return p
}

func TestPayloadKeepsEverythingAndWinsOverPerfsForm(t *testing.T) {
	want := richProgram()
	section := want.AppendInfoEntry([]byte{1, 0, 0, 0})
	var c Catalog
	must(t, c.AddInfoSection(section, le))
	got := c.ByID(5)
	withUnknownField := append(want.Payload(), 99, 2, 0, 0)
	must(t, c.AddProgram(withUnknownField))
	must(t, c.AddInfoSection(section, le))
	if diff := cmp.Diff([]any{want.Maps, want.Attach, want.Owners, want.storedOrigins, want.symbols, want.Bytecode}, []any{got.Maps, got.Attach, got.Owners, got.storedOrigins, got.symbols, got.Bytecode}); diff != "" {
		t.Error(diff)
	}
	if got.callees[callee{true, -8}] != "kfunc" {
		t.Errorf("callees: %v", got.callees)
	}
	for _, symbol := range []string{"bpf_trampoline_6442451021", "bpf_trampoline_6442451021_0"} {
		if name, _ := c.TrampolineTarget(symbol); name != "f" {
			t.Errorf("%s leads to %q", symbol, name)
		}
	}

	news := payload.New()
	encodeAttachPoint(&news, 5, AttachPoint{Hook: HookFexit, Target: "f"})
	encodeTailCalls(&news, 2, []TailCall{{0, 8, "later"}})
	must(t, c.AddProgram(news))
	if got.Attach != "fexit/f" || got.Map(2).TailCalls[0].Name != "later" {
		t.Errorf("after the news: %q, %+v", got.Attach, got.Map(2))
	}
}

func TestDamageIsAnError(t *testing.T) {
	section := sample{id: 1, typeIDs: []uint32{0}}.section()
	for n := range section {
		if err := new(Catalog).AddInfoSection(section[:n], le); err == nil {
			t.Fatalf("no error for the first %d bytes", n)
		}
	}
	if err := new(Catalog).AddProgram([]byte{2}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer payload gives %v", err)
	}
}

// It follows the writer's rule: BTF is sent only if it was not used lately.
func TestForgettingKeepsMemoryFlatAndSharedBTF(t *testing.T) {
	var c Catalog
	var sent recentIDs
	for id := uint32(1); id < 2000; id++ {
		btfID := id
		if id%10 == 0 {
			btfID = 1
		}
		types, ids := sampleBTF(t, btfID, le, function(fmt.Sprint("f", btfID)))
		if !slices.Contains(sent, btfID) {
			must(t, c.AddBTF(types.Payload()))
		}
		sent.use(btfID, writerBTFWindow)
		must(t, c.AddProgram(newProgram(sample{id: id, btfID: btfID, typeIDs: ids}.linear()).Payload()))
		p := c.ByID(id)
		if c.Forget(id); p.Signature(0) != fmt.Sprintf("int f%d()", btfID) || c.ByID(id) != nil {
			t.Fatalf("program %d is %q", id, p.Signature(0))
		}
	}
	if len(c.programs) > 0 || len(c.btfs) > readerBTFWindow {
		t.Errorf("%d programs and %d BTF objects are left", len(c.programs), len(c.btfs))
	}
}

func TestSignature(t *testing.T) {
	loop := &btf.Pointer{}
	loop.Target = loop
	types, ids := sampleBTF(t, 1, le,
		&btf.Func{Name: "f", Type: &btf.FuncProto{Return: &btf.Void{}, Params: []btf.FuncParam{
			{Name: "skb", Type: &btf.Pointer{Target: &btf.Const{Type: &btf.Struct{Name: "sk_buff"}}}}, {Name: "n", Type: intType},
		}}},
		&btf.Func{Name: "cyclic", Type: &btf.FuncProto{Return: loop}})
	if got := types.signature(ids[0]); got != "void f(const struct sk_buff * skb, int n)" {
		t.Errorf("got %q", got)
	}
	if got := types.signature(ids[1]); !strings.HasSuffix(got, "cyclic()") {
		t.Errorf("got %q", got)
	}
}

func FuzzCatalog(f *testing.F) {
	types, _ := sampleBTF(f, 2, le, function("f"), &btf.Datasec{Name: ".maps", Vars: []btf.VarSecinfo{{Type: &btf.Var{Name: "m", Type: intType}}}})
	f.Add(richProgram().Payload(), types.Payload())
	f.Add(richProgram().AppendInfoEntry([]byte{1, 0, 0, 0}), types.AppendEntry([]byte{1, 0, 0, 0}))
	f.Add(RunIntervalsPayload(RunInterval{1, 2, map[uint32]RunStats{5: {1, 2, 3}}}), []byte{})
	f.Fuzz(func(t *testing.T, program, types []byte) {
		var c Catalog
		_, _, _ = c.AddInfoSection(program, le), c.AddProgram(program), c.AddRunStats(program)
		_, _ = c.AddBTFSection(types, le), c.AddBTF(types)
		c.Reaches()
		for _, p := range c.All() {
			c.RunSeries(p.ID).Between(1, 0)
			for i, fn := range p.Funcs {
				p.Signature(i)
				p.Lines(i)
				line, _ := p.LineAt(fn.Addr + 1)
				p.Inlines(line)
				p.MapUseAt(disasm.AMD64, fn.Addr+1)
				for in := range p.FuncInsns(&fn) {
					p.InsnText(in)
					p.InsnBytes(in)
				}
			}
			p.btf.variables(p.btf.section(".maps"))
			if err := new(Catalog).AddProgram(p.Payload()); err != nil {
				t.Errorf("what was read cannot be read back: %v", err)
			}
			c.Forget(p.ID)
		}
	})
}
