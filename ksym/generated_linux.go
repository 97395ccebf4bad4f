package ksym

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/timeline"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

// generatedCode is what the recorder tells of code made at run time. A
// resolve.Session would do the same, but cannot be asked while it waits for more.
type generatedCode struct {
	functions timeline.Table[*function]
	catalog   bpfprog.Catalog
	loads     map[uint32]*load
	forgotten uint64
}

type function struct {
	perffile.Ksymbol
	load *load // nil outside programs, and if the program's code was missed
}

type load struct {
	Program
	code *bpfprog.Program // nil if it was missed
}

// apply ignores decoding errors: the records are the kernel's or the recorder's.
func (g *generatedCode) apply(rec *perffile.Record) {
	switch rec.Type {
	case perffile.RecordKsymbol:
		symbol, _ := rec.Ksymbol()
		if !symbol.Unregister {
			_, _, isProgram := resolve.SplitBPFSymbol(symbol.Name)
			isTrampoline := symbol.Type == perffile.KsymbolBPF && !isProgram // it claims a whole page
			g.functions.Add(symbol.Addr, uint64(symbol.Len), rec.Time, isTrampoline, &function{Ksymbol: symbol})
		} else if span := g.functions.Current(symbol.Addr); span != nil && span.Value.Name == symbol.Name {
			g.functions.End(symbol.Addr, rec.Time)
		}
	case perffile.RecordBPFEvent:
		event, _ := rec.BPFEvent()
		if event.Type == perffile.BPFLoad {
			g.addLoad(event, rec.Time)
		} else if l := g.loads[event.ID]; l != nil {
			l.UnloadedAt = rec.Time
		}
	case perffile.RecordPrivate:
		switch kind, payload := rec.Private(); kind {
		case perffile.PrivateProgram:
			_ = g.catalog.AddProgram(payload)
		case perffile.PrivateBTF:
			_ = g.catalog.AddBTF(payload)
		}
	}
}

func (g *generatedCode) addLoad(event perffile.BPFEvent, time uint64) {
	if g.loads == nil {
		g.loads = map[uint32]*load{}
	}
	l := g.loads[event.ID] // it may be both listed and announced
	if l == nil {
		l = &load{Program: Program{ID: event.ID, Tag: hex.EncodeToString(event.Tag[:]), LoadedAt: time}}
		g.loads[event.ID] = l
	}
	if l.code = g.catalog.ByID(event.ID); l.code == nil {
		return
	}
	for _, f := range l.code.Funcs {
		if span := g.functions.Current(f.Addr); span != nil && span.Start == f.Addr {
			span.Value.load = l
		}
	}
}

func (l *load) program() Program {
	p := l.Program
	if l.code != nil {
		p.Name, p.Type, p.Attach = l.code.Name, l.code.Type.String(), l.code.Attach
	}
	p.Name = cmp.Or(p.Name, "bpf_prog_"+p.Tag)
	return p
}

func (g *generatedCode) lookup(addr, time uint64) (Symbol, bool) {
	f := g.functions.At(addr, time)
	if f == nil {
		return Symbol{}, false
	}
	tag, short, isProgram := resolve.SplitBPFSymbol(f.Name)
	s := Symbol{Name: f.Name, Function: cmp.Or(short, f.Name), Module: f.Name, Addr: f.Addr, Size: uint64(f.Len)}
	if f.Type == perffile.KsymbolBPF {
		s.Module = kernelsym.BPFModule
	}
	if f.load != nil {
		s.Program = new(f.load.program())
		if line, ok := f.load.code.LineAt(addr); ok && line.Number > 0 {
			s.Line = Line{line.File, line.Number, line.Text}
		}
	} else if isProgram {
		s.Program = &Program{Name: s.Function, Tag: tag}
	}
	return s, true
}

func (g *generatedCode) programs() []Program {
	var programs []Program
	for _, id := range slices.Sorted(maps.Keys(g.loads)) {
		programs = append(programs, g.loads[id].program())
	}
	return programs
}

// forget drops what went before a time, every few seconds.
func (g *generatedCode) forget(before uint64) {
	if before < g.forgotten+uint64(5*time.Second) {
		return
	}
	g.forgotten = before
	g.functions.Forget(before)
	for id, l := range g.loads {
		if l.UnloadedAt != 0 && l.UnloadedAt < before {
			g.catalog.Forget(id)
			delete(g.loads, id)
		}
	}
}
