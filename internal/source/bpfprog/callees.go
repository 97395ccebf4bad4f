package bpfprog

import (
	"encoding/binary"
	"iter"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
)

// KernelSymbols is what naming a program's calls needs from kallsyms.
type KernelSymbols struct {
	// CallBase is the address of __bpf_call_base, to which calls are relative.
	CallBase uint64
	// NameAt returns the symbol that starts exactly at addr.
	NameAt func(addr uint64) (string, bool)
}

// nameCallees saves the names of the kernel functions and variables that the
// program's code refers to. arch is the GOARCH of its JIT code, and kfuncName
// looks a function up in the kernel's BTF.
func (p *Program) nameCallees(syms KernelSymbols, arch string, kfuncName func(btfID uint32) string) {
	save := func(addr uint64) string {
		if _, saved := p.symbols[addr]; !saved {
			if name, ok := syms.NameAt(addr); ok {
				setIn(&p.symbols, addr, name)
			}
		}
		return p.symbols[addr]
	}
	// The JIT adds calls of its own, such as return thunks. A chance match in
	// the middle of an instruction only saves a true name that nothing asks for.
	called := map[string]bool{}
	for i := range p.Funcs {
		for addr := range branchCandidates(&p.Funcs[i], arch) {
			if !p.Funcs[i].Contains(addr) {
				called[save(addr)] = true
			}
		}
	}
	for in := range p.Insns() {
		if in.IsConstant64() && int64(in.Imm64()) < 0 {
			save(in.Imm64())
		}
		key := callee{in.IsKfuncCall(), in.Imm}
		if !in.IsKernelCall() || syms.CallBase == 0 || p.callees[key] != "" {
			continue
		}
		name := save(syms.CallBase + uint64(in.Imm))
		if key.kfunc && arch != "amd64" && (name == "" || !called[name]) {
			// Where a kfunc can be far away, the operand stays its BTF id.
			if name = kfuncName(uint32(in.Imm)); !called[name] {
				continue
			}
		}
		if name != "" {
			setIn(&p.callees, key, name)
		}
	}
}

// branchCandidates yields a superset of the targets of a function's direct
// calls and long jumps, much faster than decoding it would.
func branchCandidates(f *Func, arch string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		switch arch {
		case "amd64":
			for at := 0; at+5 <= len(f.Code); at++ {
				if op := f.Code[at]; op != 0xe8 && op != 0xe9 {
					continue
				}
				distance := int32(binary.LittleEndian.Uint32(f.Code[at+1:]))
				if !yield(f.Addr + uint64(at+5) + uint64(distance)) {
					return
				}
			}
		case "arm64":
			var constants disasm.ARM64Constants
			for at := 0; at+4 <= len(f.Code); at += 4 {
				addr, ok := constants.Step(binary.LittleEndian.Uint32(f.Code[at:]), f.Addr+uint64(at))
				if ok && !yield(addr) {
					return
				}
			}
		}
	}
}
