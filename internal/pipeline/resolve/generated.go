package resolve

import (
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

const bpfName = "[bpf]"

// programs tracks the loads of BPF programs.
type programs struct {
	catalog bpfprog.Catalog
	byID    map[uint32]*Load
	all     []*Load
	serial  uint32
	// announced holds each thread's new functions until the record that
	// follows them says which program they belong to.
	announced map[int32][]*Function
	standIns  map[standIn]*Load
	onARM     bool
	strays    map[uint32]bool // programs in the catalog that no load claimed at the last sweep
}

func (p *programs) init(arch string) {
	p.byID = map[uint32]*Load{}
	p.announced = map[int32][]*Function{}
	p.standIns = map[standIn]*Load{}
	p.onARM = arch == "aarch64" || arch == "arm64"
}

// Loads returns the programs that records have announced, in that order.
func (s *Session) Loads() []*Load { return s.programs.all }

func (p *programs) newLoad(id uint32, tag string) *Load {
	p.serial++
	return &Load{ID: id, Tag: tag, Serial: p.serial, catalog: &p.catalog, onARM: p.onARM}
}

// newGeneratedObject describes one symbol's worth of code made at run time.
func (s *Session) newGeneratedObject(name string, addr, size uint64, isBPF bool, since uint64) *Object {
	o := &Object{Name: bpfName, Path: bpfName, Kind: KindTrampoline, Mode: perffile.ModeKernel}
	f := &Function{Name: name, Object: o, Start: addr, Size: size}
	if tag, _, isProgram := SplitBPFSymbol(name); isProgram {
		// It is a program of its own until a record says whose function it is.
		o.Kind, o.Load = KindBPF, s.programs.newLoad(0, tag)
		o.Load.Functions, o.Load.LoadedAt = []*Function{f}, since
	} else if !isBPF {
		o.Name, o.Path, o.Kind = name, name, KindKernel
	}
	o.source = &generatedSource{session: s, function: f, since: since}
	o.functions.Put(addr, f)
	return o
}

func (s *Session) addGenerated(name string, addr, size uint64, isBPF bool, time uint64) *Function {
	o := s.newGeneratedObject(name, addr, size, isBPF, time)
	// A trampoline claims a whole page, however small it is.
	s.kernel.generated.Add(addr, size, time, o.Kind == KindTrampoline, o)
	return o.functions.Get(addr)
}

func (s *Session) applyKsymbol(k perffile.Ksymbol, at perffile.SampleID) {
	if k.Unregister {
		// With the wrong name, this is late news of code whose place has been taken.
		if span := s.kernel.generated.Current(k.Addr); span != nil && span.Value.isNamed(k.Addr, k.Name) {
			s.kernel.generated.End(k.Addr, at.Time)
		}
		return
	}
	f := s.addGenerated(k.Name, k.Addr, uint64(k.Len), k.Type == perffile.KsymbolBPF, at.Time)
	if pending := s.programs.announced[at.TID]; f.Object.Kind == KindBPF {
		const maxFunctions = 256 // the kernel's limit for one program
		s.programs.announced[at.TID] = append(pending[max(0, len(pending)-maxFunctions):], f)
	}
}

// isNamed compares the names in the source: perf makes up a tag of its own for main functions.
func (o *Object) isNamed(start uint64, symbol string) bool {
	f := o.functions.Get(start)
	if f == nil || o.Kind != KindBPF {
		return f != nil
	}
	_, name, _ := SplitBPFSymbol(symbol)
	_, own, _ := SplitBPFSymbol(f.Name)
	return name == own
}

func (s *Session) applyBPFEvent(e perffile.BPFEvent, at perffile.SampleID) {
	load := s.trackLoad(e, at)
	switch {
	case load == nil:
		return
	case load.UnloadedAt != 0:
		s.marker.hooks.remove(load)
		return
	case load.Loader == nil && isFromLoader(at):
		load.Loader = s.Thread(at.PID, at.TID)
		s.marker.loading.announce(load, at.TID)
	case load.Loader == nil && load.LoadedAt == at.Time && at.Time != 0:
		s.guessLoader(load, at.CPU)
	}
	s.marker.hooks.noteChange(load)
}

// isFromLoader tells the kernel's record of a load from one that lists an earlier program.
func isFromLoader(at perffile.SampleID) bool { return at.Time != 0 && at.TID > 0 }

// trackLoad applies a load or an unload, and returns the program if it is known.
func (s *Session) trackLoad(e perffile.BPFEvent, at perffile.SampleID) *Load {
	switch load := s.programs.byID[e.ID]; {
	case e.Type == perffile.BPFLoad:
		return s.addLoad(e.ID, hex.EncodeToString(e.Tag[:]), at)
	case e.Type == perffile.BPFUnload && load != nil:
		s.endLoad(load, at.Time)
		return load
	}
	return nil
}

func (s *Session) addLoad(id uint32, tag string, at perffile.SampleID) *Load {
	p := &s.programs
	// A program that is listed again, or both listed and announced, stays one load.
	load := p.byID[id]
	if load == nil || load.Tag != tag {
		load = p.newLoad(id, tag)
		load.LoadedAt = at.Time
		p.byID[id] = load
		p.all = append(p.all, load)
	}
	if load.Loader == nil && isFromLoader(at) {
		load.LoadedAt = at.Time
	}
	load.Functions = s.functionsOf(load, p.announced[at.TID], at.Time)
	delete(p.announced, at.TID)
	for _, f := range load.Functions {
		f.Object.Load = load
	}
	return load
}

func (s *Session) endLoad(load *Load, time uint64) {
	load.UnloadedAt = max(time, 1)
	for _, f := range load.Functions {
		if span := s.kernel.generated.Current(f.Start); span != nil && span.Value == f.Object {
			s.kernel.generated.End(f.Start, time)
		}
	}
}

// functionsOf picks a new program's functions out of those announced, and
// gives the main one the kernel's name.
func (s *Session) functionsOf(load *Load, announced []*Function, time uint64) []*Function {
	var functions []*Function
	if program := load.Program(); program != nil && program.Funcs[0].Addr != 0 {
		for _, want := range program.Funcs {
			if i := slices.IndexFunc(announced, func(f *Function) bool { return f.Start == want.Addr }); i >= 0 {
				functions = append(functions, announced[i])
			} else if want.Addr != 0 {
				functions = append(functions, s.addGenerated(want.Symbol, want.Addr, uint64(want.Size), true, time))
			}
		}
	} else {
		functions = announced
		for i, f := range announced {
			if strings.HasPrefix(f.Name, bpfSymbolPrefix+load.Tag) {
				functions = announced[i:]
			}
		}
	}
	if len(functions) > 1 {
		main := functions[0]
		if tag, _, ok := SplitBPFSymbol(main.Name); ok {
			main.Name = strings.Replace(main.Name, tag, load.Tag, 1)
		}
	}
	return functions
}

// forget drops the programs that were unloaded before a time.
func (p *programs) forget(before uint64) {
	p.all = slices.DeleteFunc(slices.Clone(p.all), func(l *Load) bool {
		if l.UnloadedAt == 0 || l.UnloadedAt >= before {
			return false
		}
		l.Program() // whoever still holds the load keeps its code
		l.catalog = nil
		p.catalog.Forget(l.ID)
		delete(p.byID, l.ID)
		return true
	})
	p.catalog.TrimRunSeries(before)
	strays := map[uint32]bool{}
	for _, program := range p.catalog.All() {
		if p.strays[program.ID] && p.byID[program.ID] == nil {
			p.catalog.Forget(program.ID)
		} else if p.byID[program.ID] == nil {
			strays[program.ID] = true
		}
	}
	p.strays = strays
	maps.DeleteFunc(p.announced, func(_ int32, fs []*Function) bool { return fs[len(fs)-1].Object.Load.LoadedAt < before })
}

// generatedSource is the content of an object that is one generated function.
type generatedSource struct {
	session  *Session
	function *Function
	since    uint64
}

func (g *generatedSource) symbol(addr uint64, _ bool) (name string, start, size uint64, ok bool) {
	f := g.function
	// The target is known only once a program is attached, so ask late.
	if f.Object.Kind == KindTrampoline && !strings.HasSuffix(f.Name, "]") {
		if target, ok := g.session.Catalog().TrampolineTarget(f.Name); ok {
			f.Name += "[" + target + "]"
		}
	}
	return f.Name, f.Start, f.Size, addr-f.Start < f.Size
}

func (g *generatedSource) program() *bpfprog.Program {
	if load := g.function.Object.Load; load != nil {
		return load.Program()
	}
	return nil
}

func (g *generatedSource) lines(addr uint64) []Line { return bpfLines(g.program(), addr) }

func (g *generatedSource) code(addr, size uint64) ([]byte, error) {
	if code := g.session.kernel.symbols.SavedCode(addr, size, g.since); code != nil {
		return code, nil
	}
	if p := g.program(); p != nil {
		if i, ok := p.FuncAt(addr); ok && addr-p.Funcs[i].Addr < uint64(len(p.Funcs[i].Code)) {
			code := p.Funcs[i].Code[addr-p.Funcs[i].Addr:]
			return code[:min(size, uint64(len(code)))], nil
		}
	}
	if g.function.Object.Kind == KindBPF {
		return nil, errors.New("the recording does not have this program's code; record it with bpfprof, as root")
	}
	return nil, errors.New("the recording does not have this generated code; record with --kcore")
}
