package elfobj

import (
	"debug/dwarf"
	"errors"
	"io"
	"path"
	"slices"
	"sort"
)

// unit is a DWARF compilation unit.
type unit struct {
	entry   *dwarf.Entry
	decoded bool

	files     []*dwarf.LineFile
	sequences spans[[]row]
	functions spans[*scope]
}

// row gives the position of the instructions from its address to the next row's.
type row struct {
	addr uint64
	file *dwarf.LineFile
	line int
}

// scope is a function, or a copy of one inlined into another.
type scope struct {
	offset   dwarf.Offset
	callFile int64
	callLine int64
	ranges   [][2]uint64
	inlined  []*scope
	name     string // filled on first use
}

func (u *unit) decodeLines(data *dwarf.Data) error {
	r, err := data.LineReader(u.entry)
	if r == nil {
		return err
	}
	defer u.sequences.seal()
	var rows []row
	for entry := new(dwarf.LineEntry); ; {
		if err := r.Next(entry); err != nil {
			u.files = r.Files()
			u.mendPaths()
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if entry.EndSequence {
			if len(rows) > 0 {
				u.sequences.add([][2]uint64{{rows[0].addr, entry.Address}}, slices.Clone(rows))
			}
			rows = rows[:0]
			continue
		}
		if n := len(rows); n > 0 && rows[n-1].addr == entry.Address {
			rows = rows[:n-1] // of several rows at an address, the last holds
		}
		if n := len(rows); n == 0 || rows[n-1].file != entry.File || rows[n-1].line != entry.Line {
			rows = append(rows, row{entry.Address, entry.File, entry.Line})
		}
	}
}

// mendPaths makes up for debug/dwarf, which in DWARF 5 puts a directory before
// an absolute name, and leaves relative directories as they are.
func (u *unit) mendPaths() {
	dir, _ := u.entry.Val(dwarf.AttrCompDir).(string)
	name, _ := u.entry.Val(dwarf.AttrName).(string)
	for _, file := range u.files {
		switch {
		case file == nil:
		case path.IsAbs(name) && file.Name == path.Join(dir, name):
			file.Name = path.Clean(name)
		case path.IsAbs(dir) && !path.IsAbs(file.Name):
			file.Name = path.Join(dir, file.Name)
		}
	}
}

func (u *unit) decodeScopes(data *dwarf.Data) error {
	defer u.functions.seal()
	r := data.Reader()
	r.Seek(u.entry.Offset)
	var open []*scope // for each entry whose children are being read, the scope that they lie in
	for first := true; first || len(open) > 0; first = false {
		entry, err := r.Next()
		if entry == nil {
			return err
		}
		var current *scope
		if len(open) > 0 {
			current = open[len(open)-1]
		}
		switch entry.Tag {
		case 0:
			open = open[:len(open)-1]
			continue
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			if current, err = u.addScope(data, entry, current); err != nil {
				return err
			}
		case dwarf.TagEnumerationType, dwarf.TagSubroutineType, dwarf.TagArrayType, dwarf.TagCallSite:
			r.SkipChildren()
			continue
		}
		if entry.Children {
			open = append(open, current)
		}
	}
	return nil
}

// addScope returns nil for a function that has no code.
func (u *unit) addScope(data *dwarf.Data, entry *dwarf.Entry, parent *scope) (*scope, error) {
	if entry.AttrField(dwarf.AttrLowpc) == nil && entry.AttrField(dwarf.AttrRanges) == nil {
		return nil, nil
	}
	ranges, err := data.Ranges(entry)
	if err != nil {
		return nil, err
	}
	s := &scope{offset: entry.Offset, ranges: ranges}
	if entry.Tag == dwarf.TagSubprogram {
		u.functions.add(ranges, s)
	} else if parent != nil {
		var known bool
		if s.callFile, known = entry.Val(dwarf.AttrCallFile).(int64); !known {
			s.callFile = -1
		}
		s.callLine, _ = entry.Val(dwarf.AttrCallLine).(int64)
		parent.inlined = append(parent.inlined, s)
	}
	return s, nil
}

// inlinedAt returns the call directly inlined into s that holds addr, or nil.
func (s *scope) inlinedAt(addr uint64) *scope {
	for _, inner := range s.inlined {
		if slices.ContainsFunc(inner.ranges, func(r [2]uint64) bool { return r[0] <= addr && addr < r[1] }) {
			return inner
		}
	}
	return nil
}

func (u *unit) frames(addr uint64, nameOf func(dwarf.Offset) string) []Frame {
	var leaf Frame
	for rows := range u.sequences.covering(addr) {
		if i := sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr }); i > 0 && rows[i-1].file != nil {
			leaf.File, leaf.Line = rows[i-1].file.Name, rows[i-1].line
			break
		}
	}
	var s *scope
	for s = range u.functions.covering(addr) {
		break
	}
	if s == nil {
		if leaf.File == "" {
			return nil
		}
		return []Frame{leaf}
	}
	var frames []Frame
	for s != nil {
		if s.name == "" {
			s.name = nameOf(s.offset)
		}
		frame := Frame{s.name, leaf.File, leaf.Line}
		if s = s.inlinedAt(addr); len(frames) == maxInlineDepth {
			return nil
		} else if s != nil {
			frame.File, frame.Line = "", int(s.callLine)
			if uint64(s.callFile) < uint64(len(u.files)) && u.files[s.callFile] != nil {
				frame.File = u.files[s.callFile].Name
			}
		}
		frames = append(frames, frame)
	}
	slices.Reverse(frames)
	return frames
}
