package resolve

import (
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Owners returns the processes that hold the program, or else the one that loaded it.
func (l *Load) Owners() []bpfprog.Owner {
	if p := l.Program(); p != nil && len(p.Owners) > 0 {
		return p.Owners
	}
	if l.Loader == nil {
		return nil
	}
	return []bpfprog.Owner{{PID: int(l.Loader.PID), Comm: l.Loader.Comm}}
}

// Owner returns the first of Owners.
func (l *Load) Owner() (bpfprog.Owner, bool) {
	owners := l.Owners()
	if len(owners) == 0 {
		return bpfprog.Owner{}, false
	}
	return owners[0], true
}

// MapUse returns the map operation that BPF code was calling or running at l.
func (l *Location) MapUse() (bpfprog.MapUse, bool) {
	source, ok := l.Object.source.(*generatedSource)
	if !ok || source.program() == nil {
		return bpfprog.MapUse{}, false
	}
	arch, ok := disasm.ParseArch(source.session.header.Arch)
	if !ok {
		return bpfprog.MapUse{}, false
	}
	addr := l.Addr
	if l.Return {
		addr--
	}
	return source.program().MapUseAt(arch, addr)
}
