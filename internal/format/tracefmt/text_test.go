package tracefmt

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

const exampleFields = `name: example
ID: 7
format:
	field:unsigned short common_type;	offset:0;	size:2;	signed:0;
	field:short small;	offset:2;	size:2;	signed:1;
	field:int error;	offset:4;	size:4;	signed:1;
	field:void * caller;	offset:8;	size:8;	signed:0;
	field:char comm[8];	offset:16;	size:8;	signed:0;
	field:__u8 addr[16];	offset:24;	size:16;	signed:0;
	field:u16 pair[2];	offset:40;	size:4;	signed:0;
	field:__data_loc char[] path;	offset:44;	size:4;	signed:0;
	field:__rel_loc unsigned long[] cpus;	offset:48;	size:4;	signed:0;

print fmt: `

const exampleFallback = "small=-2 error=-22 caller=0xffffffff81000010 comm=cat " +
	"addr=[32,1,13,184,0,0,0,0,0,0,0,0,0,0,0,1] pair=[5,6] path=/etc cpus=[4294967567]"

func exampleRaw(order binary.AppendByteOrder) []byte {
	raw := order.AppendUint16(order.AppendUint16(nil, 7), 0xfffe)
	raw = order.AppendUint64(order.AppendUint32(raw, 0xffffffea), 0xffffffff81000010)
	raw = append(raw, "cat\x00junk\x20\x01\x0d\xb8\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01"...)
	raw = order.AppendUint16(order.AppendUint16(raw, 5), 6)
	raw = order.AppendUint32(order.AppendUint32(raw, 5<<16|60), 8<<16)
	return append(order.AppendUint64(raw, 0x10000010f), "/etc\x00"...)
}

// exampleData lays the tracing data out independently of Collect, in either byte order.
func exampleData(order binary.AppendByteOrder, format string) []byte {
	data := append([]byte(magic+"0.5\x00"), order.AppendUint16(nil, 1)[1], 8)
	data = order.AppendUint32(data, 4096)
	data = order.AppendUint64(append(data, "header_page\x00"...), 0)
	data = order.AppendUint64(append(data, "header_event\x00"...), 0)
	data = append(order.AppendUint32(order.AppendUint32(data, 0), 1), "test\x00"...)
	data = append(order.AppendUint64(order.AppendUint32(data, 1), uint64(len(format))), format...)
	const constants = "0xffffffff81000010 : \"a constant\\n\"\n"
	return append(order.AppendUint32(order.AppendUint32(data, 0), uint32(len(constants))), constants...)
}

func example(t interface{ Fatal(...any) }, order binary.AppendByteOrder, printFmt string) *Format {
	set, err := Parse(exampleData(order, exampleFields+printFmt))
	if err != nil {
		t.Fatal(err)
	}
	return set.ByID(7)
}

func exampleSymbols(addr uint64) (string, uint64, bool) {
	return "start", addr - 0xffffffff81000000, addr >= 0xffffffff81000000
}

var textCases = []struct{ printFmt, want string }{
	{`"%d %u %hx %ld%%", REC->error, REC->error, REC->error, REC->small`, "-22 4294967274 ffea -2%"},
	{`"[%5d|%-5d|%05d|%.3d|%#x|%#o|%*d]", 42, 42, -42, 7, 0, 8, -3, 1`, "[   42|42   |-0042|007|0|010|1  ]"},
	{`"%s %-5s|%.2s " "%s", REC->comm, REC->comm, REC->comm, __get_str(path)`, "cat cat  |ca /etc"},
	{`"%ps %pS %pS %p %p", REC->caller, REC->caller, 16, REC->caller, 0`, "start start+0x10 0x10 0xffffffff81000010 (nil)"},
	{`"%s", REC->caller`, "a constant"},
	{`"%s%c", REC->error < 0 ? "failed" : "ok", REC->small ? '!' : ' '`, "failed!"},
	{`"%d %d %d", 1 + 2 * 3 << 1, 6 & (1 | 2), 1 / (REC->error + 22)`, "14 2 0"},
	{`"%d %llu", (unsigned char)(REC)->error, (u64) -1 / sizeof(u64)`, "234 2305843009213693951"},
	{`"%s", __print_flags(REC->pair[0] | 64, "|", { 1, "A" }, { (( gfp_t)2u), "B" }, { 1 << 2, "C" }, {})`, "A|C|0x40"},
	{`"%s %s", __print_symbolic(REC->error, { -22, "EINVAL" }), __print_symbolic(0, { AN_ENUM, "wrong" })`, "EINVAL 0x0"},
	{`"%pI4 %pi4 %pI6c %pM", REC->addr, REC->addr, REC->addr, REC->addr`, "32.1.13.184 032.001.013.184 2001:db8::1 20:01:0d:b8:00:00"},
	{`"%pU %pUL", REC->addr, REC->addr`, "20010db8-0000-0000-0000-000000000001 B80D0120-0000-0000-0000-000000000001"},
	{`"%s %s %*phD", __print_hex(REC->addr, 2), __print_hex_str(REC->addr, 2), 2, &REC->addr[2]`, "20 01 2001 0d-b8"},
	{`"%s %u", __print_array(REC->pair, 99, sizeof(u16)), REC->pair[99]`, "{0x5,0x6} 0"},
	{`"%s %s", __get_rel_cpumask(cpus), __get_rel_bitmask(cpus)`, "0-3,8,32 00000001,0000010f"},
	{`"%u", jiffies_to_msecs(REC->error)`, exampleFallback},
	{`"%u", REC->absent`, exampleFallback},
	{`"%d", ` + strings.Repeat("(", 5000) + "1" + strings.Repeat(")", 5000), exampleFallback},
}

func TestText(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		raw := exampleRaw(order)
		for _, c := range textCases {
			f := example(t, order, c.printFmt)
			text := f.AppendText(nil, raw, exampleSymbols)
			if string(text) != c.want {
				t.Errorf("%v: %.100s:\n got %s\nwant %s", order, c.printFmt, text, c.want)
			}
			if n := testing.AllocsPerRun(5, func() { text = f.AppendText(text[:0], raw, exampleSymbols) }); n > 0 {
				t.Errorf("%.100s: %v allocations for a sample", c.printFmt, n)
			}
		}
	}
}

func TestShortDataShowsOnlyTheFieldsThatItHolds(t *testing.T) {
	f := example(t, binary.LittleEndian, `"%p", REC->caller`)
	if got := f.AppendText(nil, exampleRaw(binary.LittleEndian)[:10], nil); string(got) != "small=-2 error=-22" {
		t.Errorf("got %q", got)
	}
}

func TestIntegersAgreeWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		conversion := rapid.StringMatching(`%[-0]?\+?([1-9][0-9]?)?`).Draw(t, "layout")
		v := rapid.Int32().Draw(t, "v")
		raw := exampleRaw(binary.LittleEndian)
		binary.LittleEndian.PutUint32(raw[4:], uint32(v))
		got := example(t, binary.LittleEndian, `"`+conversion+`d", REC->error`).AppendText(nil, raw, nil)
		if want := fmt.Sprintf(conversion+"d", v); string(got) != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data := exampleData(binary.LittleEndian, exampleFields+`""`)
	for n := range data {
		if _, err := Parse(data[:n]); err == nil {
			t.Errorf("no error with %d of %d bytes", n, len(data))
		}
	}
}

func TestCollect(t *testing.T) {
	tracefs := fstest.MapFS{
		"events/header_page":         {},
		"events/header_event":        {},
		"events/test/example/format": {Data: []byte(exampleFields + `""`)},
	}
	data, err := Collect(tracefs, []string{"test:example", "test:example"})
	if err != nil {
		t.Fatal(err)
	}
	if set, err := Parse(data); err != nil || set.ByID(7).System != "test" || set.ByID(7).Name != "example" {
		t.Errorf("read back %+v, %v", set.ByID(7), err)
	}
	if _, err := Collect(tracefs, []string{"test:absent"}); err == nil || !strings.Contains(err.Error(), "test:absent") {
		t.Errorf("an absent tracepoint gave %v", err)
	}
}

func FuzzParse(f *testing.F) {
	raw := exampleRaw(binary.LittleEndian)
	f.Add(exampleData(binary.LittleEndian, exampleFields+textCases[2].printFmt), raw)
	f.Add(exampleData(binary.BigEndian, exampleFields+"none"), raw)
	f.Fuzz(func(_ *testing.T, data, raw []byte) {
		set, _ := Parse(data)
		for _, format := range set.byID {
			format.AppendText(nil, raw, exampleSymbols)
			format.appendFields(nil, raw, maxText)
		}
	})
}

func FuzzPrintFmt(f *testing.F) {
	for _, c := range textCases[:len(textCases)-1] {
		f.Add(c.printFmt, exampleRaw(binary.LittleEndian))
	}
	f.Fuzz(func(t *testing.T, printFmt string, raw []byte) {
		example(t, binary.LittleEndian, printFmt[:min(len(printFmt), maxFormatSize/2)]).AppendText(nil, raw, exampleSymbols)
	})
}

func BenchmarkAppendText(b *testing.B) {
	raw := exampleRaw(binary.LittleEndian)
	f := example(b, binary.LittleEndian, `"comm=%s pid=%d state=%s", REC->comm, REC->error, __print_flags(REC->pair[0], "|", { 1, "S" }, { 4, "T" })`)
	var text []byte
	for b.Loop() {
		text = f.AppendText(text[:0], raw, nil)
	}
}
