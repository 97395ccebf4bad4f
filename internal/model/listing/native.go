package listing

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// maxFunctionSize is far above what compilers make. A symbol without a size can
// seem to reach further.
const maxFunctionSize = 4 << 20

// buildNative lists functions whose code comes from a binary or the kernel.
func (b *Builder) buildNative(l *Listing, session *resolve.Session) error {
	for _, p := range l.Subject.parts {
		f, err := b.nativeFunction(p.copies[0], session)
		if err != nil {
			return err
		}
		if p.copies[0].Size > maxFunctionSize {
			l.note("only the first %d MB of %s are shown", maxFunctionSize>>20, f.Name)
		}
		l.Functions = append(l.Functions, f)
	}
	sources := attachSources(l.Functions, b.SourceDirs)
	l.noteSources(sources)
	object := l.Subject.parts[0].copies[0].Object
	if isNewer(sources.ownPath, object) {
		l.note("%s is newer than %s, so its text may not be what was compiled", sources.ownPath, object.Name)
	}
	if len(sources.files) == 0 && isUserJIT(object) {
		l.note("no source lines: the runtime that generated this code wrote none")
	} else if len(sources.files) == 0 && object.Kind == resolve.KindUser {
		l.note("no source lines: %s has no debug info for it; compile with -g, install its debug package, or set DEBUGINFOD_URLS", object.Name)
	} else if len(sources.files) == 0 && object.Kind == resolve.KindKernel {
		l.note("no source lines: they need a vmlinux or module with debug info; install the kernel's debug package, or name a vmlinux with --vmlinux")
	}
	return nil
}

func isUserJIT(object *resolve.Object) bool {
	return object.Kind == resolve.KindUser && object.Binary() == nil
}

// isNewer reports whether a source file was written after a binary was built or
// recorded. Unlike BTF, DWARF has no text to compare it with.
func isNewer(source string, object *resolve.Object) bool {
	written, err := os.Stat(source)
	if err != nil || object.Binary() == nil {
		return false
	}
	if used := object.BinaryRef().InUseAt; !used.IsZero() && written.ModTime().After(used) {
		return true
	}
	built, err := os.Stat(object.Binary().Binary().Path())
	return err == nil && written.ModTime().After(built.ModTime())
}

func (b *Builder) nativeFunction(fn *resolve.Function, session *resolve.Session) (*Function, error) {
	object := fn.Object
	code, err := object.Code(fn.Start, min(fn.Size, maxFunctionSize))
	if err != nil {
		return nil, err
	}
	if len(code) == 0 {
		return nil, errors.New("its symbol has no size")
	}
	arch, err := archOf(object, session)
	if err != nil {
		return nil, err
	}
	f := &Function{Name: fn.Name, Addr: fn.Start, placed: true}
	functionAt := func(addr uint64) (*resolve.Function, uint64) {
		return session.KernelLocation(addr, session.Now()).Function, addr
	}
	if isUserJIT(object) {
		functionAt = func(addr uint64) (*resolve.Function, uint64) { return object.FunctionAt(addr), addr }
	}
	if binary := object.Binary(); binary != nil {
		if addr, ok := binary.Address(fn.Start); ok {
			f.Addr = addr
		}
		functionAt = func(addr uint64) (*resolve.Function, uint64) {
			if offset, ok := binary.Offset(addr); ok {
				return object.FunctionAt(offset), offset
			}
			return nil, 0
		}
	}
	f.disassemble(trimPadding(code, arch), arch, b.Syntax, func(addr uint64) (symbol, name string, offset uint64) {
		target, at := functionAt(addr)
		// Generated code comes and goes, and this code's time is not known.
		if target == nil || target.Object != object && target.Object.Kind != resolve.KindKernel {
			return "", "", 0
		}
		return target.Name, target.Name, at - target.Start
	})
	f.divide(f.nativeBlockStarts(fn))
	return f, nil
}

func archOf(object *resolve.Object, session *resolve.Session) (disasm.Arch, error) {
	name := session.Header().Arch
	if binary := object.Binary(); binary != nil {
		switch machine := binary.Machine(); machine {
		case elf.EM_X86_64:
			return disasm.AMD64, nil
		case elf.EM_AARCH64:
			return disasm.ARM64, nil
		default:
			name = machine.String()
		}
	}
	arch, ok := disasm.ParseArch(name)
	if !ok {
		return 0, fmt.Errorf("bpfprof disassembles x86-64 and arm64, not %q", name)
	}
	return arch, nil
}

// trimPadding drops the long run of breakpoints that fills the gap after a
// function whose symbol has no size.
func trimPadding(code []byte, arch disasm.Arch) []byte {
	const int3, longestInstruction = 0xcc, 15
	end := len(code)
	for arch == disasm.AMD64 && end > 0 && code[end-1] == int3 {
		end--
	}
	return code[:min(len(code), end+longestInstruction)]
}

func (f *Function) nativeBlockStarts(fn *resolve.Function) []blockStart {
	var starts []blockStart
	for i, in := range f.Insts {
		next := blockStart{cut: cut{inst: i}, offset: in.Offset}
		if lines := fn.Object.Lines(fn.Start + in.Offset); len(lines) > 0 && lines[0].Number > 0 {
			next.Position = Position{lines[0].File, lines[0].Number}
			for n, caller := range lines[1:] {
				next.Inlines = append(next.Inlines, Inline{Function: lines[n].Function, CallFile: caller.File, CallLine: caller.Number})
			}
		}
		if i == 0 || !next.sameOrigin(&starts[len(starts)-1].Source) {
			starts = append(starts, next)
		}
	}
	return starts
}
