package bpfobj

import (
	"debug/dwarf"
	"debug/elf"
	"slices"
)

// Inline is one call that the compiler inlined.
type Inline struct {
	Function string
	CallFile string
	CallLine int
}

type inlinedCall struct {
	Inline
	ranges [][2]uint64 // in bytes from the section's start
}

// inlinesAt returns the inlined calls around a slot, innermost first.
func (f *function) inlinesAt(slot int) []Inline {
	offset := uint64(slot) * insnSize
	var chain []Inline
	for _, call := range slices.Backward(f.inlined) {
		if slices.ContainsFunc(call.ranges, func(r [2]uint64) bool { return offset >= r[0] && offset < r[1] }) {
			chain = append(chain, call.Inline)
		}
	}
	return chain
}

// loadDWARF stands in for elf.File.DWARF, which refuses BPF relocations. They
// can be left out: clang makes them relative to a section, with the addend in place.
func loadDWARF(file *elf.File) (*dwarf.Data, error) {
	var firstErr error
	read := func(name string) []byte {
		section := file.Section(".debug_" + name)
		if section == nil || firstErr != nil {
			return nil
		}
		var b []byte
		b, firstErr = section.Data()
		return b
	}
	data, err := dwarf.New(read("abbrev"), nil, nil, read("info"), read("line"), nil, read("ranges"), read("str"))
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		if err == nil {
			err = data.AddSection(".debug_"+name, read(name))
		}
	}
	if firstErr != nil {
		return nil, firstErr
	}
	return data, err
}

func (o *Object) readDWARF(file *elf.File) error {
	if file.Section(".debug_info") == nil {
		return nil
	}
	data, err := loadDWARF(file)
	if err != nil {
		return err
	}
	o.HasDWARF = true
	var files []*dwarf.LineFile
	var current *function
	for reader := data.Reader(); ; {
		entry, err := reader.Next()
		if entry == nil {
			return err
		}
		switch entry.Tag {
		case dwarf.TagCompileUnit:
			if files, err = unitFiles(data, entry); err != nil {
				return err
			}
			if dir, ok := entry.Val(dwarf.AttrCompDir).(string); ok {
				o.SourceDirs = append(o.SourceDirs, dir)
			}
		case dwarf.TagSubprogram:
			// Each section has its own addresses, so only the name tells functions apart.
			if current = nil; entry.Val(dwarf.AttrLowpc) != nil {
				current = o.functions[entryName(data, entry)]
			}
		case dwarf.TagInlinedSubroutine:
			if current != nil {
				current.inlined = append(current.inlined, readInlinedCall(data, entry, files))
			}
		}
	}
}

func unitFiles(data *dwarf.Data, unit *dwarf.Entry) ([]*dwarf.LineFile, error) {
	lines, err := data.LineReader(unit)
	if lines == nil {
		return nil, err
	}
	return lines.Files(), nil
}

func readInlinedCall(data *dwarf.Data, entry *dwarf.Entry, files []*dwarf.LineFile) inlinedCall {
	line, _ := entry.Val(dwarf.AttrCallLine).(int64)
	call := inlinedCall{Inline: Inline{Function: entryName(data, entry), CallLine: int(line)}}
	if i, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && uint64(i) < uint64(len(files)) && files[i] != nil {
		call.CallFile = files[i].Name
	}
	call.ranges, _ = data.Ranges(entry) // a call without ranges covers nothing
	return call
}

// entryName returns the name of an entry, or of the one that it is an instance of.
func entryName(data *dwarf.Data, entry *dwarf.Entry) string {
	if origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
		reader := data.Reader()
		reader.Seek(origin)
		if abstract, _ := reader.Next(); abstract != nil {
			entry = abstract
		}
	}
	name, _ := entry.Val(dwarf.AttrName).(string)
	return name
}
