package bpfobj

import (
	"bytes"
	"debug/elf"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// The object's two sections both start at address 0.
func TestInlinedCallsBelongToTheirFunction(t *testing.T) {
	o, err := read(bytes.NewReader(programs.Known.ELF()))
	if err != nil {
		t.Fatal(err)
	}
	inlinedLines := 0
	for name, namesakes := range o.functions {
		f := namesakes[0]
		for _, entry := range f.lines {
			chain, number := f.inlinesAt(int(entry.Offset)), int(entry.Line.LineNumber())
			switch {
			case number == programs.Known.Line("inlined"):
				inlinedLines++
				if len(chain) != 1 || chain[0].Function != "known_inlined" || path.Base(chain[0].CallFile) != "known.bpf.c" ||
					chain[0].CallLine != programs.Known.Line("call_inlined") {
					t.Errorf("the inlined line is in %+v", chain)
				}
			case number != 0 && len(chain) > 0:
				t.Errorf("line %d of %s is in %+v", number, name, chain)
			}
		}
	}
	if inlinedLines == 0 {
		t.Error("the inlined line has no code")
	}
}

func TestCallFilesAreSpeltAsLoaded(t *testing.T) {
	paths := loadedPaths{"/here/a/util.h": "/there/a/util.h", "main.c": "/there/main.c"}
	for file, want := range map[string]string{
		"/here/a/util.h": "/there/a/util.h", "a/util.h": "/there/a/util.h", "/here/main.c": "/there/main.c",
		"/here/b/util.h": "/here/b/util.h", // it has only calls, so BTF does not know it
	} {
		if got := paths.of(file); got != want {
			t.Errorf("%s became %s, want %s", file, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(programs.Known.ELF())
	f.Fuzz(func(t *testing.T, object []byte) {
		if o, err := read(bytes.NewReader(object)); (o == nil) == (err == nil) {
			t.Errorf("got %v and %v", o, err)
		}
	})
}

// Either would end the program, beyond the reach of recover, if a library got to see it.
func TestClaimedSizesAreRefused(t *testing.T) {
	file, err := elf.NewFile(bytes.NewReader(programs.Known.ELF()))
	if err != nil {
		t.Fatal(err)
	}
	const (
		directoryCount = 33 // in a line table of DWARF 5, after 13 opcodes and one column
		typesLength    = 12
	)
	for want, damage := range map[string]struct {
		section string
		at      uint64
		bytes   string
	}{
		"read DWARF: the line table": {".debug_line", directoryCount, "\x80\x80\x80\x80\x80\x80\x01"},
		"bytes of types; the limit":  {".BTF", typesLength, "\x00\x00\x40\x00"},
	} {
		object := slices.Clone(programs.Known.ELF())
		copy(object[file.Section(damage.section).Offset+damage.at:], damage.bytes)
		if _, err := read(bytes.NewReader(object)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzEmbedded(f *testing.F) {
	f.Add(programs.Known.ELF())
	f.Fuzz(func(t *testing.T, binary []byte) {
		for _, o := range embedded(bytes.NewReader(binary)) {
			if !o.HasDWARF {
				t.Error("an object without DWARF was kept")
			}
		}
	})
}

func TestHeadersAreFoundAcrossReads(t *testing.T) {
	header := programs.Known.ELF()[:headerSize]
	want := []int64{3, 256<<10 - 7, 512 << 10}
	data := make([]byte, 512<<10+headerSize)
	for _, at := range want {
		copy(data[at:], header)
	}
	if got := findHeaders(bytes.NewReader(data), 0, int64(len(data))); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
