package kernelsym

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

const (
	text  = 0xffffffff81000000
	slide = 0x1e00000
)

func newResolver(t *testing.T, opts Options, k Kernel) *Resolver {
	t.Helper()
	r, err := NewResolver(opts)
	if err != nil {
		t.Fatal(err)
	}
	r.SetKernel(k)
	return r
}

func nameAt(r *Resolver, addr uint64) string {
	if s, ok := r.Lookup(addr); ok {
		return s.Name
	}
	return ""
}

func TestKallsymsFromAnotherBoot(t *testing.T) {
	path := testenv.New(t).Write("kallsyms", []byte(listing))
	r := newResolver(t, Options{Kallsyms: path}, Kernel{Anchor: "_text", AnchorAddr: text + slide})
	r.AddModule(Module{Name: "mod", Start: 0xffffffffc0700000, End: 0xffffffffc0703000})
	r.AddModule(Module{Name: "other", Start: 0xffffffffc0100000, End: 0xffffffffc0103000})
	for addr, want := range map[uint64]string{
		text + slide + 0x110: "helper",
		text + 0x110:         "",
		0xffffffffc0700050:   "last",
		0xffffffffc0100050:   "", // the listing has mod there, and the recording another module
		0xffffffffc0002010:   "", // BPF programs do not move with the kernel
	} {
		if got := nameAt(r, addr); got != want {
			t.Errorf("%#x is %q, want %q", addr, got, want)
		}
	}
}

func TestThisMachineNeverNamesAnotherKernel(t *testing.T) {
	for _, k := range []Kernel{
		{Release: "1.0", Anchor: "_text", AnchorAddr: text},
		{BuildID: []byte("another build id...."), Anchor: "_text", AnchorAddr: text},
	} {
		r := newResolver(t, Options{}, k)
		if name := nameAt(r, text+0x200000); name != "" || !strings.Contains(r.Unnamed(), "--kallsyms") {
			t.Errorf("%+v: named %q, note %q", k, name, r.Unnamed())
		}
	}
}

func TestHiddenKallsymsIsAWarning(t *testing.T) {
	r := newResolver(t, Options{Kallsyms: testenv.New(t).Write("zeros", []byte("0000000000000000 T _text\n"))}, Kernel{})
	notes := strings.Join(r.Problems(), "\n")
	if name := nameAt(r, text); name != "" || len(r.Problems()) != 1 || !strings.Contains(notes, "kptr_restrict") || r.Unnamed() != "" {
		t.Errorf("named %q, notes %q and %q", name, notes, r.Unnamed())
	}
}

func TestCachedKallsyms(t *testing.T) {
	cache := t.TempDir()
	dir := filepath.Join(cache, "[kernel.kallsyms]", "abcdef01")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "kallsyms"), []byte(listing), 0o600); err != nil {
		t.Fatal(err)
	}
	r := newResolver(t, Options{CacheDirs: []string{cache}}, Kernel{BuildID: []byte{0xab, 0xcd, 0xef, 1}, Anchor: "_text", AnchorAddr: text})
	if got, stale := nameAt(r, text+0x110), nameAt(r, 0xffffffffc0002010); got != "helper" || stale != "" {
		t.Errorf("got %q, and %q for a program of another time", got, stale)
	}
}

func TestPrecedence(t *testing.T) {
	s := testenv.New(t)
	s.Write("k.s", []byte(".globl _text\n_text: .skip 0x100\n.type from_elf,@function\nfrom_elf: .skip 0x10, 0x90\n.size from_elf, 0x10\n.skip 0x100\n"))
	s.Output(testenv.Tool(t, "gcc"), "-nostdlib", "-static", "-Wl,-Ttext=0xffffffff81000000,-e,_text,--build-id=0x0102030405060708", "k.s", "-o", "vmlinux")
	vmlinux, kallsyms := s.Path("vmlinux"), s.Write("kallsyms", []byte(listing))
	kernel := Kernel{BuildID: elfobj.BuildID{1, 2, 3, 4, 5, 6, 7, 8}, Anchor: "_text", AnchorAddr: text + slide}
	savedSymbols := EncodeSymbols([]Symbol{{Name: "saved", Addr: text + slide + 0x100, Size: 8}})
	for _, c := range []struct {
		opts  Options
		saved bool
		want  string
	}{
		{Options{Vmlinux: vmlinux}, false, "from_elf"},
		{Options{Vmlinux: vmlinux}, true, "saved"},
		{Options{Vmlinux: vmlinux, Kallsyms: kallsyms}, true, "helper"},
		{Options{Vmlinux: vmlinux, Kallsyms: kallsyms, PreferVmlinux: true}, true, "from_elf"},
		{Options{Vmlinux: vmlinux, IgnoreVmlinux: true}, false, ""},
	} {
		r := newResolver(t, c.opts, kernel)
		if c.saved && r.AddSymbols(savedSymbols) != nil {
			t.Fatal("the payload was refused")
		}
		if got := nameAt(r, text+slide+0x104); got != c.want {
			t.Errorf("%+v, saved %v: got %q, want %q", c.opts, c.saved, got, c.want)
		}
	}
	r := newResolver(t, Options{Vmlinux: vmlinux}, kernel)
	if code, err := r.Code(text+slide+0x100, 2); string(code) != "\x90\x90" || nameAt(r, text+slide+0x120) == "from_elf" {
		t.Errorf("code %x, error %v, or the function's size was ignored", code, err)
	}
	kernel.BuildID = elfobj.BuildID{9, 9, 9, 9}
	r = newResolver(t, Options{Vmlinux: vmlinux}, kernel)
	if got := nameAt(r, text+slide+0x104); got != "" || len(r.Problems()) != 1 {
		t.Errorf("another build's vmlinux gave %q, with notes %q", got, r.Problems())
	}
}

// markedSource has each function in a section of its own, and its work on a known line.
const markedSource = `int elsewhere(int);
static inline int twice(int n) { return elsewhere(n) * 2; }
int first(int n) { return n + 1; }
__attribute__((section(".text.unlikely"))) int second(int n) { return twice(n) + 1; }
`

// linesIn returns the distinct positions of the 64 bytes at addr, as "inner:2 outer:4".
func linesIn(r *Resolver, addr uint64) map[string]bool {
	found := map[string]bool{}
	for offset := range uint64(64) {
		var frames []string
		for _, f := range r.Lines(addr + offset) {
			frames = append(frames, fmt.Sprintf("%s:%d", f.Function, f.Line))
		}
		found[strings.Join(frames, " ")] = true
	}
	return found
}

func TestModuleLines(t *testing.T) {
	const start = 0xffffffffc0700000
	for _, prefix := range []string{"x86_64-linux-gnu-", "aarch64-linux-gnu-"} {
		s := testenv.New(t)
		s.Write("m.c", []byte(markedSource))
		s.Output(testenv.Tool(t, prefix+"gcc"), "-O2", "-g", "-r", "-nostdlib", "-Wl,--build-id=0x0102030405060708", "m.c", "-o", "m.ko")
		const dir = "usr/lib/debug/lib/modules/1.0/kernel/net/"
		s.Output("/bin/mkdir", "-p", dir)
		s.Output(testenv.Tool(t, prefix+"objcopy"), "--only-keep-debug", "--compress-debug-sections", "m.ko", dir+"my-mod.ko.debug")
		for _, id := range []elfobj.BuildID{{1, 2, 3, 4, 5, 6, 7, 8}, {9, 9, 9, 9}} {
			r := newResolver(t, Options{Symfs: s.Dir}, Kernel{Release: "1.0"})
			r.AddModule(Module{Name: "my_mod", Start: start, End: start + 0x1000, BuildID: id})
			if err := r.AddSymbols(EncodeSymbols([]Symbol{{"second", "my_mod", start, 0x100}, {"first", "my_mod", start + 0x100, 0x100}})); err != nil {
				t.Fatal(err)
			}
			wantFirst, wantSecond := map[string]bool{"": true}, map[string]bool{"": true}
			if id[0] == 1 {
				wantFirst["first:3"], wantSecond["second:4"], wantSecond["twice:2 second:4"] = true, true, true
			}
			if first, second := linesIn(r, start+0x100), linesIn(r, start); !maps.Equal(first, wantFirst) || !maps.Equal(second, wantSecond) {
				t.Errorf("%s, build id %v: first has %v, and second %v", prefix, id, first, second)
			}
		}
	}
}

func TestVmlinuxWithCodeAndDWARFApart(t *testing.T) {
	s := testenv.New(t)
	s.Write("k.c", []byte("int _text(int n) { return n + 1; }\n"))
	s.Output(testenv.Tool(t, "gcc"), "-O2", "-g", "-nostdlib", "-static", "-Wl,-Ttext=0xffffffff81000000,-e,_text,--build-id=0x0102030405060708", "k.c", "-o", "whole")
	s.Output("/bin/mkdir", "-p", "boot", "usr/lib/debug/boot")
	const debug = "usr/lib/debug/boot/vmlinux-1.0.debug"
	s.Output(testenv.Tool(t, "objcopy"), "--only-keep-debug", "whole", debug)
	s.Output(testenv.Tool(t, "objcopy"), "--strip-debug", "whole", "boot/vmlinux-1.0")
	kernel := Kernel{Release: "1.0", BuildID: elfobj.BuildID{1, 2, 3, 4, 5, 6, 7, 8}, Anchor: "_text", AnchorAddr: text + slide}
	for _, given := range []string{"", s.Path(debug)} {
		r := newResolver(t, Options{Symfs: s.Dir, Vmlinux: given}, kernel)
		if code, err := r.Code(text+slide, 2); len(code) != 2 || !linesIn(r, text+slide)["_text:1"] {
			t.Errorf("given %q: code %x, error %v, lines %v", given, code, err, linesIn(r, text+slide))
		}
	}
	if _, err := newResolver(t, Options{Vmlinux: s.Path(debug)}, kernel).Code(text+slide, 2); err == nil || !strings.Contains(err.Error(), debug+": it is a debug file") {
		t.Errorf("with only the debug file: %v", err)
	}
	if _, err := NewResolver(Options{Vmlinux: s.Write("image", []byte("MZ and a packed kernel"))}); err == nil || !strings.Contains(err.Error(), "vmlinuz") {
		t.Errorf("with a boot image: %v", err)
	}
}

func TestKallsymsOfAnotherKernelIsDoubted(t *testing.T) {
	path := testenv.New(t).Write("kallsyms", []byte("ffffffff81000000 T _text\nffffffff81000100 T helper\nffffffff81010000 T _etext\nffffffff81020000 D _edata\n"))
	for _, test := range []struct {
		length  uint64
		saved   Symbol
		doubted bool
	}{
		{length: 0x10000}, {length: 0x20000}, {length: 1 << 30}, {},
		{length: 0x11000, doubted: true}, {length: 0x21000, doubted: true},
		{length: 0x10000, saved: Symbol{Addr: text + slide + 0x100, Size: 0x100, Name: "alias"}},
		{length: 0x10000, saved: Symbol{Addr: text + slide + 0x108, Size: 0x100, Name: "other"}, doubted: true},
	} {
		r := newResolver(t, Options{Kallsyms: path}, Kernel{Anchor: "_text", AnchorAddr: text + slide, Length: test.length})
		if err := r.AddSymbols(EncodeSymbols([]Symbol{test.saved})); err != nil {
			t.Fatal(err)
		}
		name := nameAt(r, text+slide+0x110)
		if doubted := strings.Contains(strings.Join(r.Problems(), "\n"), "does not fit"); name != "helper" || doubted != test.doubted {
			t.Errorf("%+v: got %q and %q", test, name, r.Problems())
		}
	}
}
