package listing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Subject is what a listing shows: a BPF program, one of its functions, or a
// user or kernel function.
type Subject struct {
	Name string
	// Label is Name with what tells a function from its namesakes, such as "parse (a.c)".
	Label string
	// Object is the short name of the binary, or "[bpf]".
	Object string
	// Loads are the loads of a BPF program that count as one, because their code,
	// lines and attach point are the same. The first had the most samples, and its code is shown.
	Loads []*resolve.Load
	// Program is the first load's, and nil if the recording lacks it or this is not BPF.
	Program      *bpfprog.Program
	WholeProgram bool
	// Weight is its total cost when it was found.
	Weight Weight

	parts []part
}

// part is one function of a subject.
type part struct {
	index  int                 // in Program.Funcs
	copies []*resolve.Function // in each load; none if it was not compiled
}

const bpfObject = "[bpf]"

// Hottest returns the BPF programs that have samples and then the other
// functions that do, each heaviest first.
func (c *Collector) Hottest() []*Subject {
	sampled := slices.Collect(maps.Keys(c.loads))
	for _, cost := range c.ledger.Costs() {
		if cost.Parts[resolve.PartHook].Period > 0 && c.loads[cost.Load] == nil && !cost.Load.StandIn() {
			sampled = append(sampled, cost.Load)
		}
	}
	slices.SortFunc(sampled, bySerial)
	programs := c.programs(sampled)
	return append(programs, c.otherFunctions(func(*resolve.Function) bool { return true })...)
}

// Find returns what has exactly this name: programs by name, id or tag, with all
// their functions; single BPF functions by their name or the kernel's; and
// other functions. BPF comes first, and the heaviest first. BPF code without
// samples is returned only if nothing else matches.
func (c *Collector) Find(name string) []*Subject {
	return c.find(name, func(f *resolve.Function) bool { return f.Name == name })
}

// find takes the test for functions outside BPF programs.
func (c *Collector) find(name string, isNamed func(*resolve.Function) bool) []*Subject {
	var whole, partial []*resolve.Load
	named := func(f *resolve.Function) bool { return f.Name == name || f.ShortName() == name }
	for _, load := range c.knownLoads() {
		bySymbol := len(load.Functions) > 1 && load.Functions[0].Name == name
		if load.Matches(name) && !bySymbol {
			whole = append(whole, load)
		} else if slices.ContainsFunc(load.Functions, named) {
			partial = append(partial, load)
		}
	}
	var functions []*Subject
	for _, program := range c.programs(partial) {
		for _, p := range program.parts {
			if slices.ContainsFunc(p.copies, named) {
				functions = append(functions, c.narrow(program, p))
			}
		}
	}
	slices.SortStableFunc(functions, heaviestFirst)
	others := c.otherFunctions(func(f *resolve.Function) bool { return named(f) || isNamed(f) })
	return c.sampledIfAny(slices.Concat(c.programs(whole), functions, others))
}

func (c *Collector) sampledIfAny(found []*Subject) []*Subject {
	isSampled := func(s *Subject) bool { return s.Weight.Period > 0 || c.hook(s).Period > 0 }
	if slices.ContainsFunc(found, isSampled) {
		return slices.DeleteFunc(found, func(s *Subject) bool { return !isSampled(s) })
	}
	return found
}

// ForLoads returns the programs that loads make up, heaviest first.
func (c *Collector) ForLoads(loads ...*resolve.Load) []*Subject {
	return c.programs(slices.Clone(loads))
}

// ForFunction returns one function as a subject. For a BPF function, it takes
// in the other loads of the same code.
func (c *Collector) ForFunction(f *resolve.Function) *Subject {
	if load := f.Object.Load; load != nil {
		others := slices.DeleteFunc(c.knownLoads(), func(l *resolve.Load) bool { return l == load || l.Tag != load.Tag })
		for _, program := range c.programs(append(others, load)) {
			for _, p := range program.parts {
				if slices.Contains(p.copies, f) {
					return c.narrow(program, p)
				}
			}
		}
	}
	if f.Inlined {
		f = cmp.Or(f.Object.FunctionAt(f.Start), f)
	}
	s := &Subject{Name: f.Name, Label: c.label(f), Object: f.Object.Name, parts: []part{{copies: []*resolve.Function{f}}}}
	s.Weight = c.cost(s).Total
	return s
}

// knownLoads returns the loads that were announced or have samples.
func (c *Collector) knownLoads() []*resolve.Load {
	loads := slices.AppendSeq(slices.Clone(c.session.Loads()), maps.Keys(c.loads))
	slices.SortFunc(loads, bySerial)
	return slices.Compact(loads)
}

func bySerial(a, b *resolve.Load) int { return cmp.Compare(a.Serial, b.Serial) }

func heaviestFirst(a, b *Subject) int {
	return cmp.Or(cmp.Compare(b.Weight.Period, a.Weight.Period), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Object, b.Object))
}

func (c *Collector) otherFunctions(keep func(*resolve.Function) bool) []*Subject {
	c.settle()
	var subjects []*Subject
	for f := range c.functions {
		if f.Object.Load == nil && keep(f) {
			subjects = append(subjects, c.ForFunction(f))
		}
	}
	slices.SortFunc(subjects, func(a, b *Subject) int {
		return cmp.Or(heaviestFirst(a, b), cmp.Compare(a.parts[0].copies[0].Start, b.parts[0].copies[0].Start))
	})
	return subjects
}

// programs groups loads by their identity and their code.
func (c *Collector) programs(loads []*resolve.Load) []*Subject {
	var subjects []*Subject
	alike := map[ident.Program][]*Subject{}
	slices.SortStableFunc(loads, func(a, b *resolve.Load) int { return cmp.Compare(b.Samples, a.Samples) })
	for _, load := range loads {
		id := ident.ProgramOf(load)
		i := slices.IndexFunc(alike[id], func(s *Subject) bool { return sameCode(s.Loads[0], load) })
		if i < 0 {
			s := &Subject{Name: id.Name, Label: id.Name, Object: bpfObject, Program: load.Program(), WholeProgram: true}
			i, alike[id], subjects = len(alike[id]), append(alike[id], s), append(subjects, s)
		}
		alike[id][i].addLoad(load)
	}
	for _, s := range subjects {
		s.Weight = c.cost(s).Total
	}
	slices.SortStableFunc(subjects, heaviestFirst)
	return subjects
}

func (s *Subject) addLoad(load *resolve.Load) {
	p := load.Program()
	if s.Loads = append(s.Loads, load); s.parts == nil {
		s.parts = make([]part, len(load.Functions))
		if p != nil {
			s.parts = make([]part, len(p.Funcs))
		}
		for i := range s.parts {
			s.parts[i].index = i
		}
	}
	for i, f := range load.Functions {
		known := p == nil || len(load.Functions) == len(p.Funcs)
		if p != nil && !p.Hidden {
			i, known = p.FuncAt(f.Start)
		}
		if known && i < len(s.parts) {
			s.parts[i].copies = append(s.parts[i].copies, f)
		}
	}
}

func (c *Collector) narrow(program *Subject, p part) *Subject {
	s := *program
	s.Name = displayName(p.copies[0])
	s.Label = c.label(p.copies[0])
	s.WholeProgram = false
	s.parts = []part{p}
	s.Weight = c.cost(&s).Total
	return &s
}

// displayName returns a function's name in the source. The kernel calls every
// subprogram without BTF "F", so those keep their tags.
func displayName(f *resolve.Function) string {
	if name := f.ShortName(); name != "F" {
		return name
	}
	return f.Name
}

// sameCode reports whether two loads with one tag have the same lines at the same
// offsets. They need not: the tag ignores lines, and the JIT's output depends
// on the addresses and kinds of maps.
func sameCode(a, b *resolve.Load) bool {
	if !slices.EqualFunc(a.Functions, b.Functions, func(f, g *resolve.Function) bool { return f.Size == g.Size }) {
		return false
	}
	p, q := a.Program(), b.Program()
	if p == nil || q == nil {
		return p == q
	}
	if len(p.Funcs) != len(q.Funcs) || p.Type != q.Type || !sameBytecode(p, q) {
		return false
	}
	for i := range p.Funcs {
		sameLine := func(m, n bpfprog.Line) bool {
			m.Addr, n.Addr = m.Addr-p.Funcs[i].Addr, n.Addr-q.Funcs[i].Addr
			return m == n
		}
		if !slices.EqualFunc(p.LoadedLines(i), q.LoadedLines(i), sameLine) {
			return false
		}
	}
	return true
}

// sameBytecode ignores which maps and kernel objects are loaded. The verifier's
// rewrites count, such as the function that it calls for each kind of map.
func sameBytecode(p, q *bpfprog.Program) bool {
	if len(p.Bytecode) != len(q.Bytecode) {
		return false
	}
	for in := range p.Insns() {
		other := q.InsnAt(in.Index)
		if isAddress := in.IsLoad64() && (!in.IsConstant64() || isKernelData(in.Imm64())); isAddress {
			other.Imm = in.Imm
			other.NextImm = in.NextImm
		}
		if in != other {
			return false
		}
	}
	return true
}

func (s *Subject) isInKernel() bool {
	return len(s.Loads) > 0 || s.parts[0].copies[0].Object.Kind != resolve.KindUser
}
