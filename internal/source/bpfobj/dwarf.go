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

// readDWARF leaves out most relocations: clang makes them relative to a section, with the addend in place.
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
		if name == ".debug_line" {
			placeSequences(file, data)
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

// sectionAddr gives each section addresses of its own, where all start at 0.
func sectionAddr(section elf.SectionIndex) uint64 { return uint64(section) << 32 }

// placeSequences moves the code addresses in a line table to those of their sections.
func placeSequences(file *elf.File, lines []byte) {
	const relocationSize, absolute64, oldAbsolute64 = 16, 2, 1
	section := file.Section(".rel.debug_line")
	if section == nil {
		return
	}
	// Without these, no line is found, and BTF is believed.
	relocations, _ := section.Data()
	symbols, _ := file.Symbols()
	order := file.ByteOrder
	for ; len(relocations) >= relocationSize; relocations = relocations[relocationSize:] {
		at := order.Uint64(relocations)
		info := order.Uint64(relocations[8:])
		index := uint64(elf.R_SYM64(info)) - 1 // Symbols leaves out the first
		isAddress := elf.R_TYPE64(info) == absolute64 || elf.R_TYPE64(info) == oldAbsolute64
		if isAddress && index < uint64(len(symbols)) && len(lines) >= 8 && at <= uint64(len(lines)-8) {
			symbol := symbols[index]
			order.PutUint64(lines[at:], order.Uint64(lines[at:])+symbol.Value+sectionAddr(symbol.Section))
		}
	}
}

// findWrongFiles notes the lines that DWARF puts in another file than BTF does.
// Older clang gives code that is included within a function the outer file in BTF.
func (f *function) findWrongFiles(table *dwarfline.Table) {
	f.trueFiles = map[int]string{}
	for entry, line := range f.lines {
		file, number := table.LineAt(f.sectionAddr + uint64(line.Offset)*insnSize)
		if number != 0 && number == int(line.Line.LineNumber()) && path.Base(file) != path.Base(line.Line.FileName()) {
			f.trueFiles[entry] = file
		}
	}
}

// NoDWARFNote says what an object without DWARF cannot tell.
func NoDWARFNote(path string) string {
	return path + " has no DWARF, so inlined functions are not named; use the objects as clang -g wrote them, before stripping or linking"
}
