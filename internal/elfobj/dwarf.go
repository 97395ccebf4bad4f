package elfobj

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"sync"
)

// Frame is a source position and the function that it lies in.
type Frame struct {
	Function string // as stored, so perhaps mangled; "" if unknown
	File     string
	Line     int
}

// LineTable finds source lines in a file's DWARF. It decodes a compilation unit
// when an address first falls in it.
type LineTable struct {
	file, shared *File

	mu         sync.Mutex
	loaded     bool
	data       *dwarf.Data
	ranges     spans[*unit]
	sharedData *dwarf.Data
	sharedStr  []byte
}

// HasDWARF reports whether the file can give source lines from DWARF.
func (f *File) HasDWARF() bool {
	return f.section(".debug_info") != nil && f.section(".debug_line") != nil
}

// NewLineTable reads f's DWARF. shared is the file that f.SharedDebugLink
// names, or nil; without it, inlined functions may lack their names.
func NewLineTable(f, shared *File) *LineTable { return &LineTable{file: f, shared: shared} }

// Lookup returns the source position of a virtual address, and of each call
// that it was inlined through, innermost first. It returns nil if there is none.
func (t *LineTable) Lookup(addr uint64) (frames []Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.loaded {
		t.loaded = true
		t.file.guard("DWARF", t.indexUnits)
		if t.shared != nil {
			t.shared.guard("DWARF", t.loadShared)
		}
	}
	for u := range t.ranges.covering(addr) {
		if !u.decoded {
			u.decoded = true
			t.file.guard("DWARF", func() error { return errors.Join(u.decodeLines(t.data), u.decodeScopes(t.data)) })
		}
		t.file.guard("DWARF", func() error {
			frames = u.frames(addr, t.functionName)
			return nil
		})
		if frames != nil {
			break
		}
	}
	return frames
}

// loadDWARF returns the DWARF data and its string section. Compressed sections
// are unpacked side by side.
func (f *File) loadDWARF() (*dwarf.Data, []byte, error) {
	const abbrev, info, line, ranges, str = 0, 1, 2, 3, 4
	names := []string{".debug_abbrev", ".debug_info", ".debug_line", ".debug_ranges", ".debug_str",
		".debug_addr", ".debug_line_str", ".debug_str_offsets", ".debug_rnglists"}
	sections, errs := make([][]byte, len(names)), make([]error, len(names))
	var wg sync.WaitGroup
	for i, name := range names {
		wg.Go(func() {
			errs[i] = f.protect(func() (err error) {
				sections[i], err = f.contents(f.section(name))
				return err
			})
		})
	}
	wg.Wait()
	if err := cmp.Or(errs...); err != nil || sections[info] == nil {
		return nil, sections[str], err
	}
	data, err := dwarf.New(sections[abbrev], nil, nil, sections[info], sections[line], nil, sections[ranges], sections[str])
	for i := str + 1; i < len(names) && err == nil; i++ {
		err = data.AddSection(names[i], sections[i])
	}
	return data, sections[str], err
}

func (t *LineTable) loadShared() (err error) {
	t.sharedData, t.sharedStr, err = t.shared.loadDWARF()
	return err
}

func (t *LineTable) indexUnits() (err error) {
	if t.data, _, err = t.file.loadDWARF(); t.data == nil {
		return err
	}
	defer t.ranges.seal()
	for r := t.data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil {
			return err
		}
		if entry.Tag != dwarf.TagCompileUnit && entry.Tag != dwarf.TagSkeletonUnit {
			continue
		}
		ranges, err := t.data.Ranges(entry)
		if err != nil {
			return err
		}
		t.ranges.add(ranges, &unit{entry: entry})
	}
}

// functionName follows an entry's references to the one that has its name. It
// prefers the linkage name, which is qualified.
func (t *LineTable) functionName(offset dwarf.Offset) (name string) {
	const maxReferences = 8
	data := t.data
	for range maxReferences {
		r := data.Reader()
		r.Seek(offset)
		entry, _ := r.Next()
		if entry == nil {
			break
		}
		const attrMIPSLinkageName = 0x2007 // what DWARF 2 and 3 compilers use
		if linkage := t.stringOf(cmp.Or(entry.AttrField(dwarf.AttrLinkageName), entry.AttrField(attrMIPSLinkageName))); linkage != "" {
			return linkage
		}
		name = cmp.Or(name, t.stringOf(entry.AttrField(dwarf.AttrName)))
		origin := cmp.Or(entry.AttrField(dwarf.AttrAbstractOrigin), entry.AttrField(dwarf.AttrSpecification))
		if origin == nil {
			break
		}
		if next, ok := origin.Val.(dwarf.Offset); ok {
			offset = next
		} else if next, ok := sharedOffset(origin, dwarf.ClassReferenceAlt); ok && t.sharedData != nil {
			data, offset = t.sharedData, dwarf.Offset(next)
		} else {
			break
		}
	}
	return name
}

func (t *LineTable) stringOf(field *dwarf.Field) string {
	if field == nil {
		return ""
	}
	if offset, ok := sharedOffset(field, dwarf.ClassStringAlt); ok {
		return cString(t.sharedStr, offset)
	}
	s, _ := field.Val.(string)
	return s
}

func sharedOffset(field *dwarf.Field, class dwarf.Class) (uint64, bool) {
	offset, ok := field.Val.(int64)
	return uint64(offset), ok && field.Class == class
}
