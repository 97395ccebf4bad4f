package testrun

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/mapdump"
	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
)

const (
	maxSectionSize = 1 << 30
	// unsizedEntries is the size of a map that leaves its size to the loader.
	unsizedEntries = 1 << 12
	// A ring buffer is emptied only between system calls, so it must hold the output of many runs.
	leastRingSize = 16 << 20
)

// Object is a compiled BPF object, and what its maps and variables hold at each load.
type Object struct {
	Path string
	// Debug names its inlined functions. It is nil if the object has no source lines.
	Debug *bpfobj.Object

	spec        *ebpf.CollectionSpec
	kernelTypes *btf.Cache
	fills       map[string]*fill
	unsized     map[string]bool
	kept        map[string]*copies
}

// Declaration describes a program of an Object.
type Declaration struct {
	Name    string
	Section string
	Type    ebpf.ProgramType
	// WhyNotRun is empty if the program can be test-run.
	WhyNotRun string
}

// TakesPacket reports whether the program runs on a packet.
func (d Declaration) TakesPacket() bool { return kinds[d.Type].takesPacket }

// Open reads the object at path. It loads nothing.
func Open(path string) (*Object, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	header, err := elf.NewFile(file)
	if err != nil || header.Machine != elf.EM_BPF {
		return nil, fmt.Errorf("%s is not a BPF object; compile one with 'clang -O2 -g -target bpf -c'", path)
	}
	var debug *bpfobj.Object
	if header.Section(".BTF.ext") != nil {
		debug, err = bpfobj.Open(path)
		if err != nil {
			return nil, err
		}
	}
	spec, err := readSpec(file, header)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if len(spec.Programs) == 0 {
		return nil, fmt.Errorf("%s has no BPF program; each needs a section, as in SEC(\"xdp\")", path)
	}
	o := &Object{
		Path: path, Debug: debug, spec: spec, kernelTypes: btf.NewCache(),
		fills: map[string]*fill{}, unsized: map[string]bool{}, kept: map[string]*copies{},
	}
	for name, m := range spec.Maps {
		o.adopt(name, m)
	}
	for _, program := range spec.Programs {
		if program.Type == ebpf.UnspecifiedProgram {
			program.Type = typeOfContext(program)
		}
	}
	return o, nil
}

func readSpec(file io.ReaderAt, header *elf.File) (spec *ebpf.CollectionSpec, err error) {
	defer func() {
		if r := recover(); r != nil { // the library trusts its input
			err = fmt.Errorf("the object is damaged: %v", r)
		}
	}()
	for _, section := range header.Sections {
		if section.Size > maxSectionSize && !strings.HasPrefix(section.Name, ".debug") {
			return nil, fmt.Errorf("the section %s claims %d bytes; the limit is %d", section.Name, section.Size, maxSectionSize)
		}
	}
	return ebpf.LoadCollectionSpecFromReader(file)
}

// adopt makes a map private, and settles what the object's own loader would.
func (o *Object) adopt(name string, m *ebpf.MapSpec) {
	if m.Type == ebpf.StructOpsMap { // to fill one attaches its programs
		delete(o.spec.Maps, name)
		return
	}
	for spec := m; spec != nil; spec = spec.InnerMap {
		spec.Pinning = ebpf.PinNone
		spec.Extra = nil // iproute2 keeps its pinning there
	}
	switch {
	case m.Type == ebpf.RingBuf:
		m.MaxEntries = max(m.MaxEntries, leastRingSize)
	case m.MaxEntries == 0 && (holdsData(m.Type) || holdsObjects(m.Type)):
		m.MaxEntries = unsizedEntries
		o.unsized[name] = true
	}
}

// typeOfContext tells the type of a program whose section only its own loader knows, by its argument.
func typeOfContext(program *ebpf.ProgramSpec) ebpf.ProgramType {
	if len(program.Instructions) == 0 {
		return ebpf.UnspecifiedProgram
	}
	function := btf.FuncMetadata(&program.Instructions[0])
	if function == nil {
		return ebpf.UnspecifiedProgram
	}
	prototype, ok := function.Type.(*btf.FuncProto)
	if !ok || len(prototype.Params) != 1 {
		return ebpf.UnspecifiedProgram
	}
	pointer, ok := btf.As[*btf.Pointer](prototype.Params[0].Type)
	if !ok {
		return ebpf.UnspecifiedProgram
	}
	switch btf.UnderlyingType(pointer.Target).TypeName() {
	case "xdp_md":
		return ebpf.XDP
	case "__sk_buff":
		return ebpf.SchedCLS
	}
	return ebpf.UnspecifiedProgram
}

// Programs returns the object's programs, by name.
func (o *Object) Programs() []Declaration {
	var all []Declaration
	for name, program := range o.spec.Programs {
		all = append(all, Declaration{Name: name, Section: program.SectionName, Type: program.Type, WhyNotRun: whyNotRun(program)})
	}
	slices.SortFunc(all, func(a, b Declaration) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func whyNotRun(program *ebpf.ProgramSpec) string {
	_, known := kinds[program.Type]
	switch {
	case program.Type == ebpf.UnspecifiedProgram:
		return "its section names no program type"
	case !known || program.AttachType == ebpf.AttachXDPDevMap || program.AttachType == ebpf.AttachXDPCPUMap:
		return "the kernel has no test run for its type"
	case calls(program, asm.FnSysBpf):
		return "it calls bpf_sys_bpf, with which a test run could attach programs"
	}
	return ""
}

func calls(program *ebpf.ProgramSpec, helper asm.BuiltinFunc) bool {
	return slices.ContainsFunc(program.Instructions, func(ins asm.Instruction) bool {
		return ins.IsBuiltinCall() && asm.BuiltinFunc(ins.Constant) == helper
	})
}

func (o *Object) calls(helper asm.BuiltinFunc) bool {
	for _, program := range o.spec.Programs {
		if calls(program, helper) {
			return true
		}
	}
	return false
}

// ActsOnNetwork returns a function through which a test run would send packets or
// change connection tracking, or "". Such an object must run in a network namespace of its own.
func (o *Object) ActsOnNetwork() string {
	if o.calls(asm.FnCloneRedirect) {
		return "bpf_clone_redirect"
	}
	for _, program := range o.spec.Programs {
		for _, ins := range program.Instructions {
			if ins.IsKfuncCall() && strings.HasPrefix(ins.Reference(), "bpf_ct_") && ins.Reference() != "bpf_ct_release" {
				return ins.Reference()
			}
		}
	}
	return ""
}

// Maps returns the names of the object's maps and data sections.
func (o *Object) Maps() []string {
	return slices.Sorted(maps.Keys(o.spec.Maps))
}

// FindMap returns the map that a name means. That may be the name that bpftool shows:
// cut to 15 characters or, for a data section, after the start of the object's name.
func (o *Object) FindMap(name string) (string, bool) {
	const kernelNameLength = 15
	if o.spec.Maps[name] != nil {
		return name, true
	}
	var found []string
	for candidate := range o.spec.Maps {
		isCut := len(name) == kernelNameLength && strings.HasPrefix(candidate, name)
		isSection := strings.HasPrefix(candidate, ".") && strings.HasSuffix(name, candidate)
		if isCut || isSection {
			found = append(found, candidate)
		}
	}
	if len(found) != 1 {
		return "", false
	}
	return found[0], true
}

// Variables returns the names of the object's globals and constants.
func (o *Object) Variables() []string {
	var names []string
	for _, m := range o.spec.Maps {
		if section, ok := m.Value.(*btf.Datasec); ok {
			for _, variable := range mapdump.Variables(section) {
				names = append(names, variable.Name)
			}
		}
	}
	// A function's own static variables have a dot in their names.
	names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ".") })
	slices.Sort(names)
	return names
}

// Set gives a variable, or a part of one such as "config.ports[2]", its value at each load.
func (o *Object) Set(path string, value mapdump.Value) error {
	name := mapdump.VariableOf(path)
	for _, m := range o.spec.Maps {
		section, ok := m.Value.(*btf.Datasec)
		if !ok || !slices.ContainsFunc(mapdump.Variables(section), func(v btf.Member) bool { return v.Name == name }) {
			continue
		}
		contents, err := sectionContents(m)
		if err != nil {
			return err
		}
		return value.Assign(contents, section, path, o.spec.Types)
	}
	return fmt.Errorf("there is no variable %q", name)
}

func isSection(m *ebpf.MapSpec) bool {
	_, typed := m.Value.(*btf.Datasec)
	return typed || strings.HasPrefix(m.Name, ".")
}

// sectionContents returns the bytes of a data section, to be changed in place.
func sectionContents(m *ebpf.MapSpec) ([]byte, error) {
	if len(m.Contents) == 1 {
		if contents, ok := m.Contents[0].Value.([]byte); ok {
			return contents, nil
		}
	}
	return nil, errors.New("the kernel decides what " + m.Name + " holds")
}

func isZero(b []byte) bool {
	return len(bytes.TrimLeft(b, "\x00")) == 0
}
