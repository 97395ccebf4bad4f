// Package bpfobj reads the ELF object that a BPF program was loaded from, for
// what the kernel is never told: which functions were inlined, and where.
package bpfobj

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/dwarfline"
)

// maxSection bounds a section, after decompression.
const maxSection = 256 << 20

// maxTypes bounds the bytes of BTF's types. The library follows a chain of them
// by recursion, and no recover catches the overflow that 3 MB of them can cause.
const maxTypes = 2 << 20

const insnSize = 8

// Object is a compiled BPF object.
type Object struct {
	Path string
	// SourceDirs are where its sources may be: the directory it was compiled in, and its own.
	SourceDirs []string
	// HasDWARF says whether it can name inlined functions.
	HasDWARF bool

	functions map[string][]*function // linking keeps static functions that share a name
}

// function is a function as the compiler left it. Slots count from its section's start.
type function struct {
	start, end  int
	sectionAddr uint64                 // in the DWARF line table
	insns       map[int]disasm.BPFInsn // by slot, without those that CO-RE rewrites
	lines       btf.LineOffsets
	inlined     []dwarfline.InlinedCall
	trueFiles   map[int]string // for the entries of lines whose file is wrong
}

// Open reads the object at path.
func Open(path string) (*Object, error) {
	f, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	o, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	o.Path = path
	if dir, err := filepath.Abs(filepath.Dir(path)); err == nil {
		o.SourceDirs = append(o.SourceDirs, dir)
	}
	return o, nil
}

func read(r io.ReaderAt) (o *Object, err error) {
	defer func() {
		if r := recover(); r != nil { // the ELF and BTF libraries trust their input
			o, err = nil, fmt.Errorf("damaged object: %v", r)
		}
	}()
	file, err := elf.NewFile(r)
	if err != nil {
		return nil, fmt.Errorf("not an ELF object: %w", err)
	}
	if file.Machine != elf.EM_BPF {
		return nil, fmt.Errorf("it holds %v code, not BPF", file.Machine)
	}
	for _, s := range file.Sections {
		if err := checkSize(s, file.ByteOrder); err != nil {
			return nil, err
		}
	}
	_, ext, err := btf.LoadSpecAndExtInfosFromReader(r)
	if errors.Is(err, btf.ErrNotFound) || err == nil && ext == nil {
		return nil, errors.New("it has no BTF line info: compile it with -g")
	}
	if err != nil {
		return nil, fmt.Errorf("read BTF: %w", err)
	}
	o = &Object{functions: map[string][]*function{}}
	for i, section := range file.Sections {
		if err := o.addFunctions(file, elf.SectionIndex(i), ext); err != nil {
			return nil, fmt.Errorf("section %s: %w", section.Name, err)
		}
	}
	if err := o.readDWARF(file); err != nil {
		return nil, fmt.Errorf("read DWARF: %w", err)
	}
	return o, nil
}

func checkSize(s *elf.Section, order binary.ByteOrder) error {
	if s.Type != elf.SHT_NOBITS && s.Size > maxSection {
		return fmt.Errorf("section %s claims %d bytes; the limit is %d", s.Name, s.Size, maxSection)
	}
	var header struct{ Magic, HeaderSize, TypesOffset, TypesSize uint32 }
	if s.Name == ".BTF" && binary.Read(s.Open(), order, &header) == nil && header.TypesSize > maxTypes {
		return fmt.Errorf("its BTF claims %d bytes of types; the limit is %d", header.TypesSize, maxTypes)
	}
	return nil
}

func (o *Object) addFunctions(file *elf.File, index elf.SectionIndex, ext *btf.ExtInfos) error {
	section := file.Sections[index]
	funcs, lines, relocations := ext.Section(section.Name)
	if len(funcs) == 0 {
		return nil
	}
	code, err := section.Data()
	if err != nil {
		return err
	}
	insns := map[int]disasm.BPFInsn{}
	for in := range disasm.BPFInsns(code, file.ByteOrder) {
		insns[in.Index] = in
	}
	for _, r := range relocations {
		delete(insns, int(r.Offset))
	}
	for i, info := range funcs {
		f := &function{start: int(info.Offset), end: len(code) / insnSize, sectionAddr: sectionAddr(index), insns: insns}
		if i+1 < len(funcs) {
			f.end = int(funcs[i+1].Offset)
		}
		n := 0
		for n < len(lines) && lines[n].Offset < asm.RawInstructionOffset(f.end) {
			n++
		}
		f.lines, lines = lines[:n], lines[n:]
		o.functions[info.Func.Name] = append(o.functions[info.Func.Name], f)
	}
	return nil
}
