package resolve

import "github.com/bpfprof/bpfprof/internal/format/disasm"

// interruptedBPF reports whether a supposed return address in a BPF program
// follows no call, so that an interrupt must have struck there. That tells even
// where the frames below it have no names.
func (s *Session) interruptedBPF(l *Location) bool {
	if !l.Return || l.Object.Load == nil || l.Object.Load.Program() == nil {
		return false
	}
	p := l.Object.Load.Program()
	arch, known := disasm.ParseArch(s.header.Arch)
	i, ok := p.FuncAt(l.Addr)
	if !known || !ok || p.Funcs[i].Code == nil {
		return false
	}
	return !disasm.MayEndInCall(arch, p.Funcs[i].Code[:l.Addr-p.Funcs[i].Addr])
}
