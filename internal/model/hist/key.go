package hist

import (
	"cmp"
	"fmt"
	"path"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Key is something that rows are told apart by.
type Key uint8

// The keys. Those before KeyObject describe a sample, the others a frame.
const (
	KeyComm    Key = iota
	KeyThread      // perf calls it pid
	KeyProcess     // tgid
	KeyCPU
	KeyCgroup
	KeyTrace // a tracepoint's fields
	KeyProgram
	KeyProgramID
	KeyObject
	KeySymbol
	KeySourceLine
	KeySourceFile
)

type keySet uint16

func (s keySet) has(keys ...Key) bool {
	for _, k := range keys {
		if s&(1<<k) != 0 {
			return true
		}
	}
	return false
}

// Identity holds a row's values for the histogram's keys, and zero for the
// others. Rows of different histograms are the same row if these are equal.
type Identity struct {
	Context
	Place
}

// Context is the part of an Identity that comes from the sample.
type Context struct {
	Comm          string
	PID, TID, CPU int32
	Cgroup, Trace string
	Program       ProgramIdentity
}

// Place is the part of an Identity that comes from a frame.
type Place struct {
	Object, Symbol string
	SourceLine     string
	SourceFile     string
	// These tell functions of the same name apart. BPF code has neither, so
	// that all loads of a program share a row.
	start      uint64
	symbolFile string
	inlined    bool
}

func (s keySet) placeOf(l *resolve.Location, fullPath bool) Place {
	var p Place
	if s.has(KeyObject) {
		p.Object = l.Object.Name
	}
	if s.has(KeySymbol) {
		p.identifyFunction(l)
	}
	if s.has(KeySourceLine) {
		p.SourceLine = SourceLine(l, fullPath)
	}
	if s.has(KeySourceFile) {
		if p.SourceFile = "[unknown]"; len(l.Lines()) > 0 && l.Lines()[0].File != "" {
			p.SourceFile = fileName(l.Lines()[0].File, fullPath)
		}
	}
	return p
}

func (p *Place) identifyFunction(l *resolve.Location) {
	p.Symbol = l.Name()
	if f := l.Function; f != nil && l.Object.Kind != resolve.KindBPF {
		p.start, p.symbolFile, p.inlined = f.Start, l.Object.Name, f.Inlined
	}
}

// SourceLine returns "file.c:NN" or, where that is unknown, the function and a
// decimal offset, as perf does.
func SourceLine(l *resolve.Location, fullPath bool) string {
	if line, ok := l.Line(); ok {
		return fileName(line.File, fullPath) + ":" + strconv.Itoa(line.Number)
	}
	if f := l.Function; f != nil {
		return fmt.Sprintf("%s+%d", f.Name, l.Addr-f.Start)
	}
	return fmt.Sprintf("%s[%x]", l.Object.Name, l.Addr)
}

func fileName(file string, fullPath bool) string {
	if fullPath {
		return file
	}
	return path.Base(file)
}

// Compare orders two rows by one key.
func (k Key) Compare(a, b *Identity) int {
	switch k {
	case KeyComm:
		return cmp.Compare(a.Comm, b.Comm)
	case KeyThread:
		return cmp.Compare(a.TID, b.TID)
	case KeyProcess:
		return cmp.Compare(a.PID, b.PID)
	case KeyCPU:
		return cmp.Compare(a.CPU, b.CPU)
	case KeyCgroup:
		return cmp.Compare(a.Cgroup, b.Cgroup)
	case KeyTrace:
		return cmp.Compare(a.Trace, b.Trace)
	case KeyProgram, KeyProgramID:
		return a.Program.compare(b.Program)
	case KeyObject:
		return cmp.Compare(a.Object, b.Object)
	case KeySymbol:
		return cmp.Or(cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.symbolFile, b.symbolFile), cmp.Compare(a.start, b.start))
	case KeySourceLine:
		return cmp.Compare(a.SourceLine, b.SourceLine)
	}
	return cmp.Compare(a.SourceFile, b.SourceFile)
}
