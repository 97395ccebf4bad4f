package listing

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
)

// Builder makes listings. The zero value uses the recording alone for BPF code.
type Builder struct {
	Syntax disasm.Syntax
	// SourceDirs are searched for source files.
	SourceDirs []string
	// HideAddresses keeps kernel addresses out, for a listing that leaves the machine.
	HideAddresses bool
}

// Build returns the listing of a subject, with the costs that c has so far. It
// fails, with cause and cure, if there is no code to show.
func (b *Builder) Build(c *Collector, s *Subject) (*Listing, error) {
	l := &Listing{Subject: s}
	var err error
	switch {
	case s.Program != nil:
		b.buildProgram(l, c.session)
	case len(s.parts) == 0:
		err = errors.New("the recording does not have this program's code; record it with bpfprof, as root")
	default:
		err = b.buildNative(l, c.session)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot annotate %s: %w", s.Label, err)
	}
	if b.HideAddresses && s.isInKernel() {
		for _, f := range l.Functions {
			f.hideAddresses(isKernelAddress)
			f.Addr = 0
		}
	}
	l.fileNames = distinctFileNames(l.Functions)
	for _, f := range l.Functions {
		if slices.ContainsFunc(f.Blocks, func(b Block) bool { return b.Number != 0 }) {
			l.Levels |= SourceLevel
		}
		if len(f.Bytecode) > 0 {
			l.Levels |= BytecodeLevel
		}
		if len(f.Insts) > 0 {
			l.Levels |= MachineLevel
		}
	}
	if s.Program != nil {
		l.explainMissingLevels(c.session.Header().Arch)
	}
	if l.Levels == 0 {
		return nil, fmt.Errorf("cannot annotate %s: %s", s.Name, strings.Join(l.Notes, "\n"))
	}
	l.Update(c)
	if s.Program != nil && !l.HasStacks && l.Total.Period > 0 && slices.ContainsFunc(l.Functions, (*Function).makesCalls) {
		l.note("no time in helpers: the recording has no call stacks; record with -g")
	}
	return l, nil
}

func (f *Function) makesCalls() bool {
	return slices.ContainsFunc(f.Insts, func(in Instruction) bool { return in.Flow == disasm.Call })
}

// Update replaces the listing's costs with those that c has now.
func (l *Listing) Update(c *Collector) {
	l.Cost, l.Recorded = c.cost(l.Subject), c.recorded
	l.HasStacks = c.hasStacks && (c.Children || len(l.Subject.Loads) > 0)
	for i, f := range l.Functions {
		f.setCosts(c.siteCosts(l.Subject.parts[i].copies))
	}
	l.TailCalls = c.tailCalls(l)
	l.updateHook(c)
	l.Lines = sumLines(l.Functions)
	slices.SortStableFunc(l.Lines, func(a, b *Line) int {
		return cmp.Or(cmp.Compare(b.Total.Period, a.Total.Period), cmp.Compare(b.Self.Period, a.Self.Period),
			cmp.Compare(len(a.Inlines), len(b.Inlines)))
	})
}

func (b *Builder) buildProgram(l *Listing, session *resolve.Session) {
	s := l.Subject
	arch, _ := disasm.ParseArch(session.Header().Arch)
	code := ProgramCode{Program: s.Program, Arch: arch, Syntax: b.Syntax, KernelSymbol: KernelSymbols(session, s.Loads[0])}
	for _, load := range s.Loads[1:] {
		code.Copies = append(code.Copies, load.Program())
	}
	for _, p := range s.parts {
		l.Functions = append(l.Functions, code.Function(p.index))
	}
	dirs := b.SourceDirs
	origins, mismatch := s.Program.Origins()
	l.Mismatch = mismatch
	if origins != nil {
		dirs = slices.Concat(dirs, origins.SourceDirs)
		for _, object := range origins.WithoutDWARF {
			l.Notes = append(l.Notes, bpfobj.NoDWARFNote(object))
		}
	}
	hasText := func(f *Function) bool {
		return slices.ContainsFunc(f.Blocks, func(b Block) bool { return b.Text != "" })
	}
	if len(dirs) > 0 {
		sources := attachSources(l.Functions, dirs)
		// Sources that nobody asked for are missed only if the recording has no text.
		if len(b.SourceDirs) > 0 || !slices.ContainsFunc(l.Functions, hasText) {
			l.noteSources(sources)
		}
	} else if file := l.Functions[0].ownFile(); file != "" && !slices.ContainsFunc(l.Functions, hasText) {
		l.note("the program's BTF has line numbers but no text; give the directory of %s with --source-dir", path.Base(file))
	}
}

// KernelSymbols returns a ProgramCode.KernelSymbol that names addresses as they
// were while a program was loaded.
func KernelSymbols(session *resolve.Session, load *resolve.Load) func(addr uint64) (string, uint64) {
	return func(addr uint64) (string, uint64) {
		f := session.KernelLocation(addr, load.LoadedAt).Function
		// Only a jump goes into the middle of something, and only into other BPF code.
		if f == nil || addr != f.Start && f.Object.Kind != resolve.KindBPF {
			return "", 0
		}
		return f.Name, addr - f.Start
	}
}

func (l *Listing) note(format string, args ...any) {
	l.Notes = append(l.Notes, fmt.Sprintf(format, args...))
}

func (l *Listing) noteSources(s *sourceFiles) {
	l.Notes = append(l.Notes, s.notes...)
	if len(s.missing) > 0 && len(s.missing) == len(s.files) {
		l.note("%s was not found; give its directory with --source-dir", s.missing[0])
	}
}

func (l *Listing) explainMissingLevels(arch string) {
	p := l.Subject.Program
	switch {
	case l.Levels&SourceLevel != 0:
	case p.LinesShifted:
		l.note("no source lines: the kernel misplaced them when it blinded the program's constants; " +
			"run 'sysctl net.core.bpf_jit_harden=0' and load it again")
	case p.HasLineInfo() && p.BTF() == nil:
		l.note("no source lines: the recording lacks the program's BTF; record it with bpfprof, as root")
	default:
		l.note("no source lines: the program was loaded without BTF line info, which clang adds with -g")
	}
	switch {
	case l.Levels&BytecodeLevel != 0:
	case p.Hidden:
		l.note("no bytecode: the kernel hid it")
	default:
		l.note("no bytecode: perf does not save it, but bpfprof record does")
	}
	switch {
	case l.Levels&MachineLevel != 0:
	case p.Hidden:
		l.note("no JIT instructions, and no samples on lines: the kernel hid the code and its addresses; " +
			"record as root after 'sysctl kernel.kptr_restrict=1'")
	case p.JITSize == 0:
		l.note("no JIT instructions, and no samples on lines: the program was interpreted; " +
			"run 'sysctl net.core.bpf_jit_enable=1' and load it again")
	case p.Funcs[0].Code != nil:
		l.note("no JIT instructions: bpfprof disassembles x86-64 and arm64, not %q", arch)
	default:
		l.note("no JIT instructions: the recording lacks them; bpfprof record saves them")
	}
}
