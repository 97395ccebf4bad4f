package elfobj

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// smallLibrary builds a library of a few kilobytes that has a little of everything.
func smallLibrary(t testing.TB, command string) []byte {
	testenv.NeedLinux(t)
	s, words := testenv.New(t), strings.Fields(command)
	s.Write("a.c", []byte(`int elsewhere(int);
static inline int twice(int n) { return n ? elsewhere(n) * 2 : elsewhere(7) + 1; }
int entry(int n) { return twice(n) + twice(n + 1); }`))
	s.Output(testenv.Tool(t, words[0]), append(words[1:], "-O2", "-g", "-shared", "-fPIC", "-nostdlib", "-o", "a.so", "a.c",
		"-Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=4096")...) // with -c, it stays unlinked
	data, err := os.ReadFile(s.Path("a.so"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// askEverything returns how many addresses have an inlined frame.
func askEverything(data []byte) (inlined int, f *File) {
	f, err := Parse("test", data)
	if err != nil {
		return 0, nil
	}
	f.DebugLink()
	f.SharedDebugLink()
	f.EHFrame()
	f.DebugFrame()
	symbols, lines := NewSymbols(nil, f, f.MiniDebugInfo()), NewLineTable(nil, f, f)
	symbols.AddressOf("entry")
	for _, function := range f.UnlinkedFunctions() {
		for offset := range min(function.Size, 64) {
			if len(lines.Lookup(function.Addr+offset)) > 1 {
				inlined++
			}
		}
	}
	for offset := uint64(0); offset < 0x600; offset += 8 {
		addr, _ := f.Address(offset)
		symbols.Lookup(addr)
		f.GoLines(addr)
		f.GoFrame(addr)
		_, _ = f.Code(addr, 1<<40)
		if len(lines.Lookup(addr)) > 1 {
			inlined++
		}
	}
	return inlined, f
}

var builds = []string{"gcc -gdwarf-4", "gcc -gz", "gcc -c", "clang -fuse-ld=lld", "aarch64-linux-gnu-gcc"}

func TestDamagedFilesAreSurvived(t *testing.T) {
	for _, command := range builds {
		whole := smallLibrary(t, command)
		if inlined, f := askEverything(whole); inlined == 0 || f.Damage() != nil {
			t.Fatalf("%s: %d addresses with inlined frames, damage %v", command, inlined, f.Damage())
		}
		rapid.Check(t, func(t *rapid.T) {
			data := slices.Clone(whole)
			for range rapid.IntRange(1, 20).Draw(t, "writes") {
				at := rapid.Uint64().Draw(t, "at") * 0x9e3779b97f4a7c15 >> 32 % uint64(len(data))
				copy(data[at:], rapid.SampledFrom([]string{"\x00", "\x7f", "\x80", "\xff\xff\xff\xff\x0f"}).Draw(t, "bytes"))
			}
			askEverything(data)
		})
	}
}

func TestCutOffFileKeepsItsBuildIDAndCode(t *testing.T) {
	whole := smallLibrary(t, "gcc")
	before, _ := Parse("whole", whole)
	after, err := Parse("cut", whole[:len(whole)-100])
	if err != nil || !after.BuildID().Matches(before.BuildID()) {
		t.Fatalf("got %v", err)
	}
	if frame, _ := after.EHFrame(); len(frame.Data) == 0 {
		t.Error("no .eh_frame")
	}
}

func TestClaimedSizesAreRefused(t *testing.T) {
	data := smallLibrary(t, "gcc -gz")
	file, _ := elf.NewFile(bytes.NewReader(data))
	binary.LittleEndian.PutUint64(data[file.Section(".debug_info").Offset+8:], 1<<29)
	if inlined, f := askEverything(data); inlined > 0 || !strings.Contains(f.Damage().Error(), "over the limit") {
		t.Errorf("damage: %v", f.Damage())
	}

	var bomb bytes.Buffer
	w := gzip.NewWriter(&bomb)
	_, _ = w.Write(append([]byte(elf.ELFMAG), make([]byte, 32<<20)...))
	w.Close()
	if _, err := unpackFile(bomb.Bytes(), bytes.NewReader(bomb.Bytes())); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func FuzzELF(f *testing.F) {
	for _, command := range builds {
		f.Add(smallLibrary(f, command))
	}
	f.Fuzz(func(_ *testing.T, data []byte) { askEverything(data) })
}

func FuzzUnpackFile(f *testing.F) {
	want := []byte(elf.ELFMAG + strings.Repeat("abc", 100))
	for _, newWriter := range []func(io.Writer) (io.WriteCloser, error){
		func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
		func(w io.Writer) (io.WriteCloser, error) { return xz.WriterConfig{DictCap: 4096}.NewWriter(w) },
		func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
	} {
		var packed bytes.Buffer
		w, err := newWriter(&packed)
		if err != nil {
			f.Fatal(err)
		}
		_, _ = w.Write(want) // a buffer takes everything
		w.Close()
		if got, err := unpackFile(packed.Bytes(), bytes.NewReader(packed.Bytes())); !bytes.Equal(got, want) {
			f.Errorf("got %q, %v", got, err)
		}
		f.Add(packed.Bytes())
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		if data, err := unpackFile(packed, bytes.NewReader(packed)); err == nil && !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
			t.Errorf("%q was taken for an ELF file", data)
		}
	})
}

// FuzzGoTable looks up addresses in a table alone, since no Go program is small enough to be a seed.
func FuzzGoTable(f *testing.F) {
	const text, name, file = 0x1000, "main.f", "f.go"
	order := binary.LittleEndian
	seed := append(order.AppendUint32(nil, go120), 0, 0, 1, 8)
	for _, word := range []uint64{1, 1, text, 72, 80, 84, 92, 100} { // the counts, and where each part starts
		seed = order.AppendUint64(seed, word)
	}
	seed = append(seed, name+"\x00\x00"+"\x00\x00\x00\x00"+file+"\x00\x00\x00\x00"+"\x00\x02\x10\x00\x10\x10\x00\x00"...)
	for _, field := range []uint32{0, 12, 16, 0, 0, 0, 0, 1, 1, 4, 0, 0, 0, 0} { // the index, and the function's record
		seed = order.AppendUint32(seed, field)
	}
	lines := func(data []byte, addr uint64) []Frame {
		binary := &File{elf: &elf.File{FileHeader: elf.FileHeader{Class: elf.ELFCLASS64, ByteOrder: order}}}
		table := binary.parseGoTable(data)
		if table != nil && table.hasOffsets() {
			table.funcData = data
		}
		binary.goTable = func() *goTable { return table }
		binary.goSymbol(addr)
		binary.GoFrame(addr)
		return binary.GoLines(addr)
	}
	if got := lines(seed, text+1); !slices.Equal(got, []Frame{{Function: name, File: file, Line: 7}}) {
		f.Errorf("the seed gives %v", got)
	}
	f.Add(seed, uint64(text+1))
	f.Fuzz(func(t *testing.T, data []byte, addr uint64) {
		if frames := lines(data, addr); len(frames) > maxInlineDepth {
			t.Errorf("%d frames", len(frames))
		}
	})
}
