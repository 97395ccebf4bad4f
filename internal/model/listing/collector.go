package listing

import (
	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Collector counts the samples of one event by instruction. Like the Session
// that feeds it, it is not safe for concurrent use, and neither is a Builder
// that reads it.
type Collector struct {
	// Children charges callees to the calling instruction in user and kernel
	// functions too. In BPF programs that is always done.
	Children bool

	session   *resolve.Session
	sites     intmap.Dense[site] // by location id
	functions map[*resolve.Function]*functionCounts
	loads     map[*resolve.Load]*counts
	ledger    ledger.Ledger
	labels    ident.FunctionLabels
	recorded  Weight
	serial    uint64 // of the sample being added
	hasStacks bool
	waiting   []userSample

	lastLoad    *resolve.Load
	lastProgram *counts // of lastLoad
}

// userSample waits to be counted. Its site is seldom in the processor's cache,
// and in a loop of their own many are fetched at once.
type userSample struct {
	leaf   *resolve.Location
	id     uint32
	weight Weight
}

const maxWaiting = 128

// counts is what a piece of code took, itself and by each function that ran for it.
type counts struct {
	self    Weight
	callees map[*resolve.Function]*Weight // nil is unknown code
	serial  uint64                        // the last sample counted
}

type functionCounts struct {
	sites  []*site
	serial uint64 // the last sample counted, so that recursion counts once
}

type site struct {
	counts
	location *resolve.Location
	function *functionCounts
}

// NewCollector returns an empty Collector for samples from a session.
func NewCollector(session *resolve.Session) *Collector {
	return &Collector{
		session:   session,
		labels:    ident.FunctionLabels{Group: ident.ByShortName},
		functions: map[*resolve.Function]*functionCounts{},
		loads:     map[*resolve.Load]*counts{},
	}
}

// Add counts a sample. It allocates only for code and calls that it has not seen.
func (c *Collector) Add(s *resolve.Sample) {
	weight, leaf := s.Weight(), s.Leaf
	c.serial++
	c.recorded.Add(weight)
	c.ledger.Add(s)
	c.hasStacks = c.hasStacks || len(s.Callchain)+len(s.Stack) > 0
	if id, inKernel := s.LeafID(); !inKernel && !c.Children {
		if c.waiting = append(c.waiting, userSample{leaf, id, weight}); len(c.waiting) == maxWaiting {
			c.settle()
		}
		return
	}
	if leaf.Function != nil {
		at := c.site(leaf)
		at.self.Add(weight)
		at.function.serial = c.serial
	}
	if load := leaf.Object.Load; load != nil {
		program := c.load(load)
		program.self.Add(weight)
		program.serial = c.serial
	}
	if leaf.Interrupt || s.Load == nil && !c.Children {
		return
	}
	for _, frame := range s.Stack {
		load := frame.Object.Load
		if frame.Interrupt && load != nil {
			return // it struck here
		}
		if f := frame.Function; f != nil && !f.Inlined && (load != nil || c.Children) {
			if at := c.site(frame.Location); at.function.serial != c.serial {
				at.function.serial = c.serial
				at.addCallee(leaf.Function, weight)
			}
		}
		if load != nil {
			if program := c.load(load); program.serial != c.serial {
				program.serial = c.serial
				program.addCallee(leaf.Function, weight)
			}
		}
		// What lies beyond an interrupt only happened to be running.
		if frame.Interrupt || !c.Children && frame.Object.Kind == resolve.KindUser {
			return
		}
	}
}

func (c *Collector) settle() {
	for _, s := range c.waiting {
		if at := c.sites.Find(s.id); at != nil && at.function != nil {
			at.self.Add(s.weight)
		} else if s.leaf.Function != nil {
			c.site(s.leaf).self.Add(s.weight)
		}
	}
	c.waiting = c.waiting[:0]
}

func (c *Collector) site(l *resolve.Location) *site {
	at := c.sites.At(l.ID)
	if at.function == nil {
		f := c.functions[l.Function]
		if f == nil {
			f = &functionCounts{}
			c.functions[l.Function] = f
			c.labels.Add(l)
		}
		at.location, at.function = l, f
		f.sites = append(f.sites, at)
	}
	return at
}

func (c *Collector) load(l *resolve.Load) *counts {
	if l != c.lastLoad {
		if c.loads[l] == nil {
			c.loads[l] = &counts{}
		}
		c.lastLoad, c.lastProgram = l, c.loads[l]
	}
	return c.lastProgram
}

func (n *counts) addCallee(f *resolve.Function, weight Weight) {
	sum := n.callees[f]
	if sum == nil {
		if n.callees == nil {
			n.callees = map[*resolve.Function]*Weight{}
		}
		sum = &Weight{}
		n.callees[f] = sum
	}
	sum.Add(weight)
}

// label returns a function's name, with what tells it from sampled namesakes.
func (c *Collector) label(f *resolve.Function) string {
	name := displayName(f)
	if name != f.ShortName() {
		return name // it has its tag
	}
	return c.labels.Label(&resolve.Location{Object: f.Object, Function: f, Addr: f.Start}, name)
}

// hook returns the time that the kernel took to get to a program and back.
func (c *Collector) hook(s *Subject) Weight {
	if !s.WholeProgram {
		return Weight{}
	}
	return c.ledger.Of(s.Loads...)[resolve.PartHook]
}

func (c *Collector) costOf(n *counts) Cost {
	cost := Cost{Self: n.self, Total: n.self}
	for f, weight := range n.callees {
		name := "unknown code"
		if f != nil {
			name = c.label(f)
		}
		cost.Total.Add(*weight)
		cost.Callees = append(cost.Callees, Callee{name, *weight})
	}
	return cost
}

// siteCosts returns the costs within copies of one function.
func (c *Collector) siteCosts(copies []*resolve.Function) []siteCost {
	c.settle()
	var costs []siteCost
	for _, f := range copies {
		if counted := c.functions[f]; counted != nil {
			for _, at := range counted.sites {
				offset := at.location.Addr - f.Start
				if at.location.Return && offset > 0 {
					offset--
				}
				costs = append(costs, siteCost{offset, c.costOf(&at.counts)})
			}
		}
	}
	return costs
}

// cost returns what a subject took.
func (c *Collector) cost(s *Subject) Cost {
	var sum Cost
	if s.WholeProgram {
		for _, load := range s.Loads {
			if program := c.loads[load]; program != nil {
				cost := c.costOf(program)
				sum.add(&cost)
			}
		}
	} else {
		for _, at := range c.siteCosts(s.parts[0].copies) {
			sum.add(&at.Cost)
		}
	}
	sum.sortCallees()
	return sum
}
