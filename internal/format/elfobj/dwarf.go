package elfobj

import (
	"debug/elf"
	"iter"
	"maps"
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/dwarfline"
)

// Frame is a source position and the function that it lies in.
type Frame = dwarfline.Frame

// LineTable finds source lines in a file's DWARF.
type LineTable struct {
	file, shared *File

	mu    sync.Mutex
	table *dwarfline.Table
	split map[string]string // the path that served each name of a split file
}

// HasDWARF reports whether the file can give source lines from DWARF.
func (f *File) HasDWARF() bool {
	return f.section(".debug_info") != nil && f.section(".debug_line") != nil
}

// NewLineTable reads f's DWARF. shared is the file that f.SharedDebugLink
// names, or nil; without it, inlined functions may lack their names.
// Function names go through rename, if it is not nil.
func NewLineTable(rename func(string) string, f, shared *File) *LineTable {
	if rename == nil {
		rename = keepName
	}
	var common *dwarfline.File
	if shared != nil {
		common = dwarfline.NewFile(shared.lazySection, shared.elf.ByteOrder, nil)
	}
	file := dwarfline.NewFile(f.lazySection, f.elf.ByteOrder, common)
	return &LineTable{file: f, shared: shared, table: dwarfline.NewTable(file, rename)}
}

// UseSplitFiles gives the table inlined calls from .dwo and .dwp files. places
// returns the paths to try for the file that the compiler wrote under a name.
func (t *LineTable) UseSplitFiles(places func(name string) []string) {
	opened := map[string]dwarfline.Sections{} // a .dwp file serves many units
	t.split = map[string]string{}
	t.table.UseSplitFiles(func(name string) iter.Seq[dwarfline.Sections] {
		return func(yield func(dwarfline.Sections) bool) {
			for _, path := range places(name) {
				sections, tried := opened[path]
				if !tried {
					sections = openSections(path)
					opened[path] = sections
				}
				if sections != nil && !yield(sections) {
					t.split[name] = path
					return
				}
			}
		}
	})
}

// openSections returns nil for a file that cannot be used. It unpacks no section twice.
func openSections(path string) dwarfline.Sections {
	f, err := Open(path)
	if err != nil {
		return nil
	}
	sections := map[string]dwarfline.Section{}
	return func(name string) dwarfline.Section {
		if sections[name] == nil {
			sections[name] = f.lazySection(name)
		}
		return sections[name]
	}
}

// MissingSplitFile returns the name of the first .dwo file that a lookup lacked, or "".
func (t *LineTable) MissingSplitFile() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.table.MissingSplitFile()
}

// UsedSplitFiles returns the paths of the split files that lookups have used, by the names that the compiler gave them.
func (t *LineTable) UsedSplitFiles() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.split)
}

func keepName(name string) string { return name }

// Lookup returns the source position of a virtual address, and of each call
// that it was inlined through, innermost first. It returns nil if there is none.
func (t *LineTable) Lookup(addr uint64) (frames []Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.file.guard("DWARF", func() error {
		frames = t.table.Lookup(addr)
		return t.table.Err()
	})
	return frames
}

// Function returns the function that the DWARF has at a virtual address.
func (t *LineTable) Function(addr uint64) (sym Symbol, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.file.guard("DWARF", func() error {
		name, start, end := t.table.Function(addr)
		sym = Symbol{Name: name, Addr: start, Size: end - start}
		return t.table.Err()
	})
	return sym, sym.Name != ""
}

// lazySection gives a section for use inside guard.
func (f *File) lazySection(name string) dwarfline.Section {
	var read prefixReader
	return func(size uint64) []byte {
		if read == nil && f.elf.Type == elf.ET_REL {
			read = ready(f.relocated(f.section(name)))
		} else if read == nil {
			read = f.openSection(f.section(name))
		}
		data, err := read(size)
		if err != nil {
			f.noteDamage(name, err)
		}
		return data
	}
}
