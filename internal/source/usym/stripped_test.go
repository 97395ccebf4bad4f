package usym

import (
	"regexp"
	"strconv"
	"testing"
)

func TestNamesWithoutSectionHeaders(t *testing.T) {
	for _, command := range []string{"gcc -Wl,--hash-style=gnu", "gcc -Wl,--hash-style=sysv", "clang -fuse-ld=lld", "aarch64-linux-gnu-gcc"} {
		t.Run(command, func(t *testing.T) {
			f := newFixture(t)
			path := f.compile("sample", command)
			hidden := locate(t, path, "hidden")
			named := []Symbol{locate(t, path, "exported"), locate(t, path, "main")}
			stub := regexp.MustCompile(`(?m)^([0-9a-f]+) <puts@plt>:`).FindStringSubmatch(f.tool("llvm-objdump", "-d", path))
			f.tool("llvm-objcopy", "--strip-sections", path)

			o := f.open(f.ref(path))
			addr, _ := strconv.ParseUint(stub[1], 16, 64)
			offset, _ := o.Offset(addr)
			for _, want := range append(named, Symbol{"puts@plt", offset, 8}) {
				wantSymbol(t, o, want)
			}
			if sym, ok := o.Symbol(hidden.Start); ok {
				t.Errorf("a stripped function is called %q", sym.Name)
			}
		})
	}
}

func TestNamesFromWhatStrippingLeft(t *testing.T) {
	for name, steps := range map[string][][]string{
		"DWARF alone":                     {{"--strip-all", "--keep-section=.debug_*"}},
		"DWARF and one symbol":            {{"--strip-all", "--keep-symbol=main", "--keep-section=.debug_*"}},
		"global symbols and a debug file": {{"--only-keep-debug", "sample.debug"}, {"--discard-all"}, {"--strip-debug"}, {"--add-gnu-debuglink=sample.debug"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			path := f.compile("sample", "gcc")
			hidden := locate(t, path, "hidden")
			for _, step := range steps {
				f.tool("objcopy", append([]string{path}, step...)...)
			}
			wantSample(t, f.open(f.ref(path)), hidden)
		})
	}
}
