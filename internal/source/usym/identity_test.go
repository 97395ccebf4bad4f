package usym

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNamesakesAreToldApart(t *testing.T) {
	f := newFixture(t)
	const static = "static int parse(int n) { return n; }\nint (*USER)(int) = parse;\n"
	sources := map[string]string{
		"a.c":        strings.ReplaceAll(static, "USER", "a"),
		"net/util.c": strings.ReplaceAll(static, "USER", "b"),
		"fs/util.c":  strings.ReplaceAll(static, "USER", "c"),
		"main.cc":    "void convert(int) {}\nvoid convert(double) {}\nint main() {}\n",
	}
	args := []string{"-g", "-Wl,--build-id", "-o", "app"}
	for name, text := range sources {
		if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(f.Path(name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, name)
	}
	f.tool("gcc", args...)
	o := f.open(f.ref(f.Path("app")))

	file, err := elf.Open(f.Path("app"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	var got []string
	for _, s := range symbols {
		if s.Name == "parse" || strings.Contains(s.Name, "convert") {
			offset, _ := o.Offset(s.Value)
			got = append(got, o.StoredName(offset)+"|"+o.Signature(offset)+"|"+o.SourceFile(offset))
		}
	}
	slices.Sort(got)
	want := []string{
		"_Z7convertd|convert(double)|", "_Z7converti|convert(int)|",
		"parse|parse|a.c", "parse|parse|fs/util.c", "parse|parse|net/util.c",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSignatureOfRustGenerics(t *testing.T) {
	for name, want := range map[string]string{
		"_ZN3app4work17h0123456789abcdefE": "app::work::h0123456789abcdef",
		"_RINvCs1234_3app4workmEB2_":       "app::work::<u32>",
	} {
		if got := Signature(name); got != want {
			t.Errorf("Signature(%s) = %q, want %q", name, got, want)
		}
	}
}
