package usym

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestSymbolsLinesAndPLT(t *testing.T) {
	for _, command := range []string{
		"gcc -gdwarf-5",
		"gcc -gdwarf-4 -no-pie -gz=zlib-gnu",
		"gcc -gdwarf64 -gz -fcf-protection -Wl,-z,ibtplt,-z,now",
		"gcc -flto -ffunction-sections -Wl,--gc-sections",
		"clang -gdwarf-5 -fuse-ld=lld", // its code is not at its file offset
		"clang -gdwarf-4 -fuse-ld=lld -Wl,--compress-debug-sections=zstd",
		"aarch64-linux-gnu-gcc", // has $x inside functions
		"aarch64-linux-gnu-gcc -no-pie -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt",
	} {
		t.Run(command, func(t *testing.T) {
			f := newFixture(t)
			path := f.compile("sample", command)
			o := f.open(f.ref(path))
			wantSample(t, o, locate(t, path, "hidden"))
			if !strings.Contains(command, "-flto") { // which makes the weak alias global
				wantSymbol(t, o, locate(t, path, "exported"))
			}

			objdump := "objdump"
			if strings.HasPrefix(command, "aarch64") {
				objdump = "aarch64-linux-gnu-objdump"
			}
			stubs := regexp.MustCompile(`(?m)^([0-9a-f]+) <(\w+@plt)>:`).FindAllStringSubmatch(f.tool(objdump, "-d", path), -1)
			if len(stubs) < 4 {
				t.Fatalf("objdump found only %q", stubs)
			}
			for _, stub := range stubs {
				addr, _ := strconv.ParseUint(stub[1], 16, 64)
				offset, _ := o.Offset(addr)
				wantSymbol(t, o, Symbol{stub[2], offset, 8})
			}
		})
	}
}

func TestCodeIsTheFilesBytes(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "clang -fuse-ld=lld")
	fn := locate(t, path, "hidden")
	file, _ := os.ReadFile(path)
	code, err := f.open(f.ref(path)).Code(fn.Start, fn.Size)
	if err != nil || !bytes.Equal(code, file[fn.Start:][:fn.Size]) {
		t.Errorf("Code = %x, %v", code, err)
	}
}

func TestStrippedBinaryNamesOnlyWhatItExports(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc")
	hidden, exported := locate(t, path, "hidden"), locate(t, path, "exported")
	f.tool("strip", path)
	o := f.open(f.ref(path))
	wantSymbol(t, o, exported)
	if sym, ok := o.Symbol(hidden.Start); ok {
		t.Errorf("a stripped function is called %q", sym.Name)
	}
}

// Every instruction of an optimised C++ program must have the frames that LLVM finds.
func TestLinesEqualLLVMs(t *testing.T) {
	for _, command := range []string{"g++ -gdwarf-4", "clang++ -gdwarf-5"} {
		t.Run(command, func(t *testing.T) {
			f := newFixture(t)
			words := strings.Fields(command)
			f.tool(words[0], words[1], "-O2", "-o", "cart", source(t, "sample.cc"))
			f.opts.NoDemangle = true
			o := f.open(f.ref(f.Path("cart")))
			const add = "_ZN4shop4CartIlE3addERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEl"
			var fn Symbol
			for offset := uint64(0); !strings.HasPrefix(fn.Name, add) && offset < 1<<16; offset++ {
				fn, _ = o.Symbol(offset)
			}
			args := []string{"--obj=cart", "--output-style=JSON", "--no-demangle"}
			for i := range fn.Size {
				addr, _ := o.Address(fn.Start + i)
				args = append(args, fmt.Sprintf("%#x", addr))
			}
			var answers []struct {
				Symbol []struct {
					FunctionName, FileName string
					Line                   int
				}
			}
			if err := json.Unmarshal([]byte(f.tool("llvm-symbolizer", args...)), &answers); err != nil || len(answers) < 30 {
				t.Fatalf("%d answers, %v", len(answers), err)
			}
			for i, answer := range answers {
				var want []Frame
				for _, s := range answer.Symbol {
					want = append(want, Frame{Function: s.FunctionName, File: filepath.Clean(s.FileName), Line: s.Line})
				}
				if got := o.Lines(fn.Start + uint64(i)); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("at +%#x: got %v\nwant %v", i, got, want)
				}
			}
			f.opts.NoDemangle = false
			fn.Name = "shop::Cart<long>::add"
			wantSymbol(t, f.open(f.ref(f.Path("cart"))), fn)
		})
	}
}

func TestStrippedGoHoweverLinked(t *testing.T) {
	for name, flags := range map[string][]string{
		"internal":     {"-ldflags=-w -linkmode=internal"},
		"external":     {"-ldflags=-w -linkmode=external"},
		"external pie": {"-ldflags=-w -linkmode=external", "-buildmode=pie"},
		"lld pie":      {"-ldflags=-w -linkmode=external -extld=" + testenv.Tool(t, "clang") + " -extldflags=-fuse-ld=lld", "-buildmode=pie"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			path := f.Path("sample")
			build := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), ".")...)
			build.Dir, build.Env = source(t, "sample-go"), append(os.Environ(), "CGO_ENABLED=1")
			if r := testenv.Run(t, build); r.Status != 0 {
				t.Fatal(r.Stderr)
			}
			hidden := locate(t, path, "main.hidden")
			for _, strip := range [][]string{
				{"--strip-all"},
				{"--rename-section=.gopclntab=.merged"}, // as older linkers left it
				{"--strip-sections"},
			} {
				f.tool("llvm-objcopy", append(strip, path)...)
				o := f.open(Ref{Path: path, Local: true})
				wantSymbol(t, o, hidden)
				wantInlined(t, o, hidden, "sample-go/main.go", "main.inner", "main.hidden")
			}
		})
	}
}

func TestVDSO(t *testing.T) {
	f := newFixture(t)
	o := f.open(Ref{Path: procfile.VDSO, Local: true})
	found := false
	for offset := range uint64(1 << 14) {
		sym, _ := o.Symbol(offset)
		found = found || strings.HasSuffix(sym.Name, "_clock_gettime")
	}
	if !found {
		t.Error("the vDSO has no clock_gettime")
	}
	f.wantMissing(Ref{Path: procfile.VDSO}, NotFound)
	f.wantMissing(Ref{Path: procfile.VDSO, BuildID: []byte("another kernel"), Local: true}, NotFound)
}

func TestLabelsNameOnlyWhatNoFunctionCovers(t *testing.T) {
	f := newFixture(t)
	f.Write("a.s", []byte(".type outer,%function\nouter: nop\ninside: nop; ret\n.size outer,.-outer\nalone: nop; ret\n"))
	f.tool("gcc", "-shared", "-nostdlib", "-o", "a.so", "a.s")
	o, alone := f.open(f.ref(f.Path("a.so"))), locate(t, f.Path("a.so"), "alone")
	wantSymbol(t, o, locate(t, f.Path("a.so"), "outer"))
	wantSymbol(t, o, Symbol{"alone", alone.Start, 2})
	if sym, ok := o.Symbol(alone.Start + 64); ok {
		t.Errorf("%s reaches past its section", sym.Name)
	}
}

func TestCallerOfReturnAddress(t *testing.T) {
	for compiler, call := range map[string]string{"x86_64-linux-gnu-gcc": "call", "aarch64-linux-gnu-gcc": "bl"} {
		f := newFixture(t)
		f.Write("a.s", []byte("first: nop; nop; nop; "+call+" first\nsecond: nop; nop; nop; nop; nop; nop; nop; ret\nplanted: ret\n"))
		f.tool(compiler, "-shared", "-nostdlib", "-o", "a.so", "a.s")
		o := f.open(f.ref(f.Path("a.so")))
		for next, want := range map[string]string{"second": "first", "planted": "planted"} {
			if got, _ := o.Caller(locate(t, f.Path("a.so"), next).Start); got.Name != want {
				t.Errorf("%s: a return to %s is from %q, want %s", compiler, next, got.Name, want)
			}
		}
	}
}
