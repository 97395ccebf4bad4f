package kernelsym

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"
)

const listing = `ffffffff81000000 T _text
ffffffff81000000 T startup
ffffffff81000100 t helper
ffffffff81000180 t $x
ffffffff81000200 T _etext
ffffffff82000000 D data
ffffffffc0002000 t bpf_prog_0101010101010101_late	[bpf]
ffffffffc0100000 t helper	[mod]
ffffffffc0100040 t last	[mod]
ffffffffc0001000 t ftrace_trampoline	[__builtin__ftrace]
ffffffffc0900000 t bpf_prog_0202020202020202_far	[bpf]
ffffffffc0000100 t bpf_prog_0303030303030303_early	[bpf]
`

func parse(t *testing.T, text string) *Table {
	t.Helper()
	table, err := ParseKallsyms(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestFieldsAreSplitAtBlanks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.SliceOf(rapid.SampledFrom([]byte("abc!\x7f\x80\xa0\xff \t\x00"))).Draw(t, "line")
		var got [][]byte
		for field, rest := nextField(line); len(field) > 0; field, rest = nextField(rest) {
			got = append(got, field)
		}
		want := bytes.FieldsFunc(line, func(r rune) bool { return r <= ' ' })
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLookup(t *testing.T) {
	table := parse(t, listing)
	for addr, want := range map[uint64]string{
		0xffffffff80ffffff: "",
		0xffffffff81000010: "startup/", // the last alias, as in perf
		0xffffffff81000190: "helper/",  // not the mapping symbol
		0xffffffff81000210: "",         // past the end of the code
		0xffffffffc0000110: "bpf_prog_0303030303030303_early/bpf",
		0xffffffffc0001010: "ftrace_trampoline/__builtin__ftrace",
		0xffffffffc0002010: "bpf_prog_0101010101010101_late/bpf",
		0xffffffffc0050000: "", // a pseudo-module is not one range
		0xffffffffc0100010: "helper/mod",
		0xffffffffc0100050: "last/mod",
		0xffffffffc0180000: "", // far past the module's last symbol
		0xffffffffc0900010: "bpf_prog_0202020202020202_far/bpf",
		0xffffffffc0a00000: "",
	} {
		var got string
		if s, ok := table.Lookup(addr); ok {
			got = s.Name + "/" + s.Module
		}
		if got != want {
			t.Errorf("%#x is %q, want %q", addr, got, want)
		}
	}
}

func TestFormsThatPeopleSave(t *testing.T) {
	want := parse(t, listing)
	for name, text := range map[string]string{
		"CRLF":          strings.ReplaceAll(listing, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(listing, "\n", "\r"),
		"UTF-16":        "\xff\xfe" + strings.Join(strings.Split(listing, ""), "\x00") + "\x00",
		"zstd":          string(zstd.EncodeTo(nil, []byte(listing))),
		"BOM":           "\ufeff" + listing,
		"spaces":        strings.ReplaceAll(listing, "\t", "   "),
		"blank lines":   "\n" + strings.ReplaceAll(listing, "\n", " \n\n"),
		"0x":            strings.ReplaceAll(listing, "ffffffff", "0xFFFFFFFF"),
		"no line break": strings.TrimSpace(listing),
	} {
		if !reflect.DeepEqual(parse(t, text), want) {
			t.Errorf("%s changes the table", name)
		}
	}
	if table := parse(t, "$ sudo cat /proc/kallsyms\n"+listing); table.Rejected != 1 || table.FirstRejected != 1 {
		t.Errorf("a stray line was not reported: %d, %d", table.Rejected, table.FirstRejected)
	}
}

func TestUnusableFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "no symbols",
		"hello\n":                  "line 1",
		"\x7fELF":                  "--vmlinux",
		strings.Repeat("x", 1<<20): "longer than",
	} {
		if _, err := ParseKallsyms(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: error %v, want one with %q", text, err, want)
		}
	}
	if _, err := ParseKallsyms(strings.NewReader("0000000000000000 T a\n(null) T b\n")); !errors.Is(err, ErrHidden) {
		t.Errorf("all zeros: %v", err)
	}
}

func TestSaverPicksEachSymbolOnce(t *testing.T) {
	saver := NewSaver(parse(t, listing))
	var s saved
	for _, round := range [][]uint64{{0xffffffffc0100050, 0xffffffffc0002010}, {0xffffffff81000101, 0xffffffff81000102, 0xffffffffc0100051}} {
		for _, addr := range round {
			saver.Use(addr)
		}
		if err := s.addSymbols(EncodeSymbols(saver.Take())); err != nil {
			t.Fatal(err)
		}
		s.lookup(0)
	}
	want := []Symbol{{"helper", "", 0xffffffff81000100, 0x100}, {"last", "mod", 0xffffffffc0100040, 0x1fc0}}
	if !reflect.DeepEqual(s.symbols, want) {
		t.Errorf("saved %v, want %v", s.symbols, want)
	}
}

func FuzzKallsyms(f *testing.F) {
	f.Add(listing, uint64(0xffffffff81000101))
	f.Fuzz(func(t *testing.T, text string, addr uint64) {
		if table, err := ParseKallsyms(strings.NewReader(text)); err == nil {
			if s, ok := table.Lookup(addr); ok && (s.Addr > addr || !strings.Contains(text, s.Name)) {
				t.Errorf("%#x is in %+v", addr, s)
			}
		}
	})
}

func FuzzPayloads(f *testing.F) {
	f.Add(EncodeSymbols([]Symbol{{"b", "m", 20, 5}, {"a", "", 10, 5}}), uint64(12))
	f.Fuzz(func(t *testing.T, payload []byte, addr uint64) {
		var s saved
		_, _ = s.addSymbols(payload), s.addCode(payload) // what precedes damage is kept
		if sym, ok := s.lookup(addr); ok && sym.Addr > addr || len(s.codeAt(addr, 16, 0)) > 16 {
			t.Errorf("%#x is in %+v", addr, sym)
		}
	})
}
