package bpfobj

import (
	"cmp"
	"debug/elf"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/dwarfline"
)

// Inline is one call that the compiler inlined.
type Inline struct {
	Function string
	CallFile string
	CallLine int
}

// inlinesAt returns the inlined calls around a slot, innermost first.
func (f *function) inlinesAt(slot int) []Inline {
	offset := uint64(slot) * insnSize
	var chain []Inline
	for _, call := range slices.Backward(f.inlined) {
		if slices.ContainsFunc(call.Ranges, func(r [2]uint64) bool { return offset >= r[0] && offset < r[1] }) {
			chain = append(chain, Inline{call.Function, call.File, call.Line})
		}
	}
	return chain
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
	inlining, err := dwarfline.NewTable(dwarfline.NewFile(open, file.ByteOrder, nil), noLinkageNames).Inlining()
	for name, namesakes := range o.functions {
		if len(namesakes) == 1 {
			namesakes[0].inlined = inlining.Calls[name]
		}
	}
	o.SourceDirs = inlining.Dirs
	return cmp.Or(unreadable, err)
}
