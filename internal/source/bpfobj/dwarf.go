package bpfobj

import (
	"cmp"
	"debug/elf"
	"path"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/dwarfline"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// inlinesAt returns the inlined calls around a slot, innermost first.
func (f *function) inlinesAt(slot int) []bpfprog.Inline {
	offset := uint64(slot) * insnSize
	var chain []bpfprog.Inline
	for _, call := range slices.Backward(f.inlined) {
		if slices.ContainsFunc(call.Ranges, func(r [2]uint64) bool { return offset >= r[0] && offset < r[1] }) {
			chain = append(chain, bpfprog.Inline{Function: call.Function, CallFile: call.File, CallLine: call.Line})
		}
	}
	return chain[:min(len(chain), bpfprog.MaxInlineDepth)]
}

// readDWARF leaves out the relocations: clang makes them relative to a section, with the addend in place.
func (o *Object) readDWARF(file *elf.File) error {
	if o.HasDWARF = file.Section(".debug_info") != nil; !o.HasDWARF {
		return nil
	}
	var unreadable error
	open := func(name string) dwarfline.Section {
		var data []byte
		if section := file.Section(name); section != nil && unreadable == nil {
			data, unreadable = section.Data()
		}
		return func(uint64) []byte { return data }
	}
	noLinkageNames := func(string) string { return "" } // BTF has the names in the source
	table := dwarfline.NewTable(dwarfline.NewFile(open, file.ByteOrder, nil), noLinkageNames)
	inlining, err := table.Inlining()
	for name, namesakes := range o.functions {
		if len(namesakes) == 1 {
			namesakes[0].inlined = inlining.Calls[name]
		}
		for _, f := range namesakes {
			f.findWrongFiles(table)
		}
	}
	o.SourceDirs = inlining.Dirs
	return cmp.Or(unreadable, err)
}

// findWrongFiles notes the lines that DWARF puts in another file than BTF does.
// Older clang gives code that is included within a function the outer file in BTF.
func (f *function) findWrongFiles(table *dwarfline.Table) {
	f.trueFiles = map[int]string{}
	for entry, line := range f.lines {
		files := table.FilesAt(uint64(line.Offset)*insnSize, int(line.Line.LineNumber()))
		agrees := func(file string) bool { return path.Base(file) == path.Base(line.Line.FileName()) }
		if len(slices.Compact(files)) == 1 && !agrees(files[0]) && line.Line.LineNumber() != 0 {
			f.trueFiles[entry] = files[0]
		}
	}
}

// NoDWARFNote says what an object without DWARF cannot tell.
func NoDWARFNote(path string) string {
	return path + " has no DWARF, so inlined functions are not named; use the objects as clang -g wrote them, before stripping or linking"
}
