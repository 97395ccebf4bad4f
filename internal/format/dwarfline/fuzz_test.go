package dwarfline

import (
	"debug/elf"
	"encoding/binary"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// sectionNames gives the order of a fuzz input's sections.
var sectionNames = strings.Fields("info abbrev line str line_str str_offsets addr ranges rnglists aranges " +
	"info.dwo abbrev.dwo str.dwo line_str.dwo str_offsets.dwo rnglists.dwo cu_index")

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
	table.UseSplitFiles(func(string) iter.Seq[Sections] { return slices.Values([]Sections{open}) })
	for addr := uint64(0x8000); addr < 0x8060; addr += 3 {
		if frames := table.Lookup(addr); len(frames) == 2 && frames[0] == (Frame{"twice", "/src/a.c", 2}) && frames[1] == (Frame{"entry", "/src/a.c", 3}) {
			count++
		}
	}
	_, _ = NewTable(NewFile(open, binary.LittleEndian, nil), strings.Clone).Inlining() // an error is a fine answer to damage
	return count
}

// readSections fills in the parts that a file has.
func readSections(t testing.TB, path string, parts []string) {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for i, name := range sectionNames {
		if section := file.Section(".debug_" + name); section != nil {
			data, _ := section.Data()
			parts[i] = string(data)
		}
	}
}

func FuzzLookup(f *testing.F) {
	testenv.NeedLinux(f)
	for _, command := range []string{
		"gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf-5 -flto", "gcc -m32 -fno-pic", "clang -gdwarf-5 -ffunction-sections",
		"gcc -gsplit-dwarf -gdwarf-4",
	} {
		s, words := testenv.New(f), strings.Fields(command)
		s.Write("a.c", []byte(`int elsewhere(int);
static inline int twice(int n) { return n ? elsewhere(n) * 2 : elsewhere(7) + 1; }
int entry(int n) { return twice(n) + twice(n + 1); }`))
		if words[1] == "-m32" && runtime.GOARCH != "amd64" {
			continue
		}
		s.Output(testenv.Tool(f, words[0]), append(words[1:], "-O2", "-g", "-shared", "-nostdlib", "-o", "a.so", "a.c",
			"-fdebug-prefix-map="+s.Dir+"=/src", "-Wl,-Ttext=0x8000,-z,notext")...)
		parts := make([]string, len(sectionNames))
		readSections(f, s.Path("a.so"), parts)
		if words[1] == "-gsplit-dwarf" {
			s.Output("/bin/sh", "-c", `"$0" -o a.dwp *.dwo`, testenv.Tool(f, "dwp"))
			readSections(f, s.Path("a.dwp"), parts)
		}
		seed := strings.Join(parts, sectionSeparator)
		if countInlined(seed) == 0 {
			f.Errorf("%s: no address is in twice at a.c:2, called at a.c:3", command)
		}
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, sections string) { countInlined(sections) })
}
