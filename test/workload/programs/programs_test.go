package programs_test

import (
	"bytes"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf/btf"
)

var objects = []programs.Object{
	programs.Known, programs.Rebuilt, programs.Split, programs.Brief, programs.Big, programs.Hooks,
}

func TestMarkersAgreeWithTheBTF(t *testing.T) {
	for _, object := range objects {
		spec, err := object.Spec()
		if err != nil {
			t.Fatal(err)
		}
		lines := map[string]int{}
		for _, program := range spec.Programs {
			for _, ins := range program.Instructions {
				if line, ok := ins.Source().(*btf.Line); ok && path.Base(line.FileName()) == object.File() {
					_, marker, _ := strings.Cut(line.Line(), "// @")
					lines[marker] = int(line.LineNumber())
				}
			}
		}
		source, err := os.ReadFile(object.File())
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`// @(\w+)`).FindAllStringSubmatch(string(source), -1) {
			marker := match[1]
			if marker == "call_inlined" {
				continue // only the DWARF has an inlined call's site
			}
			if got := object.Line(marker); got != lines[marker] {
				t.Errorf("%s: marker %s is on line %d, but the BTF says %d", object, marker, got, lines[marker])
			}
		}
	}
}

func TestObjectsAreCurrent(t *testing.T) {
	testenv.Tool(t, "clang-19")
	if _, err := os.Stat("/usr/include/bpf/bpf_helpers.h"); err != nil {
		testenv.Missing(t, "needs libbpf's headers: %v", err)
	}
	s := testenv.New(t)
	s.Output(testenv.Root(t, "test/workload/programs/compile"), s.Dir)
	for _, object := range objects {
		built, err := os.ReadFile(s.Path(string(object) + ".bpf.o"))
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(built, object.ELF()) {
			t.Errorf("%s.bpf.o is not what its source compiles to: run go generate", object)
		}
	}
}
