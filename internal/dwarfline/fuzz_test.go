package dwarfline

import (
	"debug/elf"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// sectionNames gives the order of a fuzz input's sections.
var sectionNames = strings.Fields("info abbrev line str line_str str_offsets addr ranges rnglists aranges")

const sectionSeparator = "<next>"

// countInlined returns how many addresses have an inlined frame. Nothing recovers from a panic here.
func countInlined(sections string) (count int) {
	parts := strings.Split(sections, sectionSeparator)
	open := func(name string) Section {
		var data []byte
		if i := slices.Index(sectionNames, strings.TrimPrefix(name, ".debug_")); i < len(parts) {
			data = []byte(parts[i])
		}
		return func(size uint64) []byte { return data[:min(size, uint64(len(data)))] }
	}
	table := NewTable(NewFile(open, binary.LittleEndian, NewFile(open, binary.LittleEndian, nil)), strings.Clone)
	for addr := uint64(0x8000); addr < 0x8060; addr += 3 {
		if frames := table.Lookup(addr); len(frames) == 2 && frames[0] == (Frame{"twice", "/src/a.c", 2}) && frames[1] == (Frame{"entry", "/src/a.c", 3}) {
			count++
		}
	}
	_, _ = NewTable(NewFile(open, binary.LittleEndian, nil), strings.Clone).Inlining() // an error is a fine answer to damage
	return count
}

func FuzzLookup(f *testing.F) {
	testenv.NeedLinux(f)
	for _, command := range []string{"gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf-5 -flto", "gcc -m32 -fno-pic", "clang -gdwarf-5 -ffunction-sections"} {
		s, words := testenv.New(f), strings.Fields(command)
		s.Write("a.c", []byte(`int elsewhere(int);
static inline int twice(int n) { return n ? elsewhere(n) * 2 : elsewhere(7) + 1; }
int entry(int n) { return twice(n) + twice(n + 1); }`))
		if words[1] == "-m32" && runtime.GOARCH != "amd64" {
			continue
		}
		s.Output(testenv.Tool(f, words[0]), append(words[1:], "-O2", "-g", "-shared", "-nostdlib", "-o", "a.so", "a.c",
			"-fdebug-prefix-map="+s.Dir+"=/src", "-Wl,-Ttext=0x8000,-z,notext")...)
		file, err := elf.Open(s.Path("a.so"))
		if err != nil {
			f.Fatal(err)
		}
		defer file.Close()
		var parts []string
		for _, name := range sectionNames {
			var data []byte
			if section := file.Section(".debug_" + name); section != nil {
				data, _ = section.Data()
			}
			parts = append(parts, string(data))
		}
		seed := strings.Join(parts, sectionSeparator)
		if countInlined(seed) == 0 {
			f.Errorf("%s: no address is in twice at a.c:2, called at a.c:3", command)
		}
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, sections string) { countInlined(sections) })
}
