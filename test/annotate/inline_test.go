package annotate_test

import (
	"bytes"
	"debug/elf"
	"os"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

const inlinedFrame = "known_inlined"

func wantInlinedFrames(t *testing.T, s *testenv.Sandbox, flags ...string) {
	t.Helper()
	wantAll(t, s.Bpfprof(append([]string{"annotate", "known"}, flags...)...), "in known_inlined, inlined at")
	wantAll(t, s.Bpfprof(append([]string{"report", "--stdio", "--inline", "--prog", "known"}, flags...)...), inlinedFrame)
}

func TestWaysToAnObject(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	s.Write("known.o", programs.Known.ELF())
	s.Write("rebuilt.o", programs.Rebuilt.ELF())
	s.Write("load.sh", []byte(loader(t)+" known.o"))
	hidden := []string{"--", testenv.Tool(t, "sh"), "load.sh"}

	s.Bpfprof(append([]string{"record", "-N", "-g"}, hidden...)...)
	wantNone(t, s.Bpfprof("report", "--stdio", "--inline", "--prog", "known"), inlinedFrame)
	wantInlinedFrames(t, s, "--bpf-object", "rebuilt.o", "--bpf-object", "known.o")
	wrong := s.TryBpfprof("report", "--stdio", "--inline", "--prog", "known", "--bpf-object", "rebuilt.o")
	wantAll(t, wrong.Stderr, "rebuilt.o is not the object that known")
	wantNone(t, wrong.Stdout, inlinedFrame)

	s.Bpfprof(append([]string{"record", "-N", "-g", "--bpf-object", "known.o"}, hidden...)...)
	if err := os.Rename(s.Path("known.o"), s.Path("moved.o")); err != nil {
		t.Fatal(err)
	}
	wantInlinedFrames(t, s)

	s.Bpfprof("record", "-N", "-g", "--", loader(t), "moved.o")
	wantInlinedFrames(t, s)

	unused := s.TryBpfprof("record", "-N", "--bpf-object", s.Write("other.o", readFile(t, mapsObject(t, s))), "--", loader(t), "-each", "0", "moved.o")
	wantAll(t, unused.Stderr, "other.o")
}

// Older clang gives included lines the outer file in BTF. This object is edited to be as wrong.
func TestDWARFsFileWins(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	s.Write("inner.h", []byte("\nSPIN(x, 300); // included\n"))
	source := s.Write("outer.c", []byte(`#include "common.h"
SEC("tc") int mixer(void *ctx) {
	__u64 x = bpf_get_prandom_u32();
#include "inner.h"
	return x & 1;
}`))
	object := readFile(t, compileBPF(t, s, source))
	file, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		t.Fatal(err)
	}
	section := file.Section(".BTF")
	btf := object[section.Offset:][:section.Size]
	copy(btf, bytes.ReplaceAll(btf, []byte("inner.h"), []byte("outer.c")))
	s.Bpfprof("record", "-N", "--", loader(t), s.Write("edited.o", object))
	if hottest := annotated(t, s, "mixer").Lines[0]; hottest.position() != "inner.h:2" || !strings.Contains(hottest.Text, "included") {
		t.Errorf("the hottest line is %s, %q", hottest.position(), hottest.Text)
	}
	wantAll(t, s.Bpfprof("report", "--stdio", "--sort", "srcline", "--prog", "mixer"), "inner.h:2")
}
