package kernelsym

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/elfobj"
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
