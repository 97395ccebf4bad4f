package usym

import (
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// fixture builds binaries in a sandbox, and finds them with a cache of its own.
type fixture struct {
	*testenv.Sandbox
	t    testing.TB
	opts Options

	mu       sync.Mutex
	warnings []string
}

func newFixture(t testing.TB) *fixture {
	testenv.NeedLinux(t)
	f := &fixture{Sandbox: testenv.New(t), t: t}
	f.opts = Options{CacheDir: f.Path("cache"), NoDebuginfod: true, Warn: func(message string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.warnings = append(f.warnings, message)
	}}
	return f
}

func source(t testing.TB, name string) string {
	return testenv.Root(t, "internal/source/usym/testdata", name)
}

func (f *fixture) tool(name string, args ...string) string {
	f.t.Helper()
	return f.Output(testenv.Tool(f.t, name), args...)
}

// compile builds sample.c with a compiler and its flags.
func (f *fixture) compile(output, command string) string {
	f.t.Helper()
	words := strings.Fields(command)
	flags := []string{"-O1", "-g", "-rdynamic", "-Wl,--build-id", "-DVARIANT=0", "-o", output, source(f.t, "sample.c")}
	f.tool(words[0], append(flags, words[1:]...)...)
	return f.Path(output)
}

func (f *fixture) ref(path string) Ref {
	f.t.Helper()
	file, err := elfobj.Open(path)
	if err != nil {
		f.t.Fatal(err)
	}
	return Ref{Path: path, BuildID: file.BuildID(), Local: true}
}

func (f *fixture) open(ref Ref) *Object {
	f.t.Helper()
	o, err := NewFinder(f.opts).Open(ref)
	if err != nil {
		f.t.Fatal(err)
	}
	return o
}

func (f *fixture) wantMissing(ref Ref, want Cause) {
	f.t.Helper()
	_, err := NewFinder(f.opts).Open(ref)
	if missing, ok := errors.AsType[*MissingError](err); !ok || missing.Cause != want || !strings.Contains(err.Error(), ref.Path) {
		f.t.Fatalf("Open(%s) = %v, want cause %q and the path", ref.Path, err, causes[want].cause)
	}
}

func (f *fixture) move(from, to string) {
	f.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.Rename(from, to)); err != nil {
		f.t.Fatal(err)
	}
}

// locate returns where a function lies in the file, by another reading of its symbol table.
func locate(t testing.TB, path, name string) Symbol {
	t.Helper()
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("%s has no symbol %s", path, name)
	}
	section := file.Sections[symbols[i].Section]
	return Symbol{name, symbols[i].Value - section.Addr + section.Offset, symbols[i].Size}
}

func wantSymbol(t testing.TB, o *Object, want Symbol) {
	t.Helper()
	for offset := want.Start; offset < want.Start+want.Size; offset++ {
		if got, _ := o.Symbol(offset); got.Name != want.Name || got.Start != want.Start || got.Size < want.Size {
			t.Fatalf("Symbol(%#x) = %+v, want %+v", offset, got, want)
		}
	}
}

// wantInlined checks that some instruction of fn has these frames, each at the
// line of file that is marked with its name.
func wantInlined(t testing.TB, o *Object, fn Symbol, file string, names ...string) {
	t.Helper()
	text, err := os.ReadFile(source(t, file))
	if err != nil {
		t.Fatal(err)
	}
	var want, got []Frame
	for _, name := range names {
		before, _, _ := strings.Cut(string(text), "// @"+strings.TrimPrefix(name, "main."))
		want = append(want, Frame{Function: name, File: source(t, file), Line: strings.Count(before, "\n") + 1})
	}
	for offset := fn.Start; offset < fn.Start+fn.Size; offset++ {
		frames := o.Lines(offset)
		if slices.EqualFunc(frames, want, sameFrame) {
			return
		}
		if len(frames) > len(got) {
			got = frames
		}
	}
	t.Fatalf("the deepest frames in %s are %+v, want %+v", fn.Name, got, want)
}

// sameFrame allows for go build -trimpath.
func sameFrame(got, want Frame) bool {
	if rest, trimmed := strings.CutPrefix(got.File, "github.com/bpfprof/bpfprof"); trimmed && strings.HasSuffix(want.File, rest) {
		got.File = want.File
	}
	return got == want
}

func wantSample(t testing.TB, o *Object, hidden Symbol) {
	t.Helper()
	wantSymbol(t, o, hidden)
	wantInlined(t, o, hidden, "sample.c", "inner", "middle", "hidden")
}
