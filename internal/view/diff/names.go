package diff

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Unknown stands for a name that a recording lacks.
const Unknown = "[unknown]"

// Program names a BPF program in a way that outlasts rebuilds and reboots.
type Program struct {
	Name   string
	Attach string // only where that tells it from a namesake
}

// Label returns the name, with the attach point if that is needed.
func (p Program) Label() string {
	if p.Attach == "" {
		return p.Name
	}
	return p.Name + " (" + p.Attach + ")"
}

// Function names code in a way that outlasts rebuilds and reboots.
type Function struct {
	Object   string
	Program  Program // of BPF code
	Name     string  // told from its namesakes; Unknown for all of an object's unnamed code
	Inlined  bool
	Category ident.Category
}

// names is what the two sides have agreed on.
type names struct {
	attachPoints map[string]map[string]bool // by a program's name, those that stay apart
	labels       map[*resolve.Function]string
	nameless     map[string]bool // the objects whose functions are not told apart
	hasInlined   map[string]bool // the programs whose inlined functions are known wherever they ran
}

// ProgramOf returns the program of one of the side's loads.
func (s *Side) ProgramOf(l *resolve.Load) Program {
	p := Program{Name: ident.StableProgramName(l)}
	if s.names.attachPoints[p.Name][l.Attach()] {
		p.Attach = l.Attach()
	}
	return p
}

// FunctionOf returns the function of one of the side's locations. Equal
// Functions of the two sides are the same code.
func (s *Side) FunctionOf(l *resolve.Location) Function {
	if l.IsInlined() && !s.names.hasInlined[ident.StableProgramName(l.Object.Load)] {
		l = &resolve.Location{Object: l.Object, Addr: l.Addr, Function: l.Object.FunctionAt(l.Function.Start)}
	}
	id := ident.StableFunctionOf(l)
	f := Function{
		Object: cmp.Or(s.objects[id.Object], id.Object), Name: cmp.Or(s.names.labels[l.Function], id.Name, Unknown),
		Inlined: id.Inlined, Category: ident.CategoryOf(l),
	}
	if s.names.nameless[f.Object] {
		f.Name = Unknown
	}
	if load := l.Object.Load; load != nil {
		f.Program = s.ProgramOf(load)
	}
	return f
}

func (c *Comparison) matchNames() {
	c.Old.names = &c.names
	c.New.names = &c.names
	c.New.objects = pairRenamed(c.New.functionsByObject(), c.Old.functionsByObject())
	c.matchPrograms()
	c.forgetOneSidedNames()
	c.forgetOneSidedInlining()
	c.matchNamesakes()
}

// matchPrograms tells apart, by their attach points, the programs of one name that ran.
func (c *Comparison) matchPrograms() {
	var points [2]contents
	for i, s := range c.sides() {
		points[i] = contents{}
		for _, load := range s.Loads {
			if load.Samples > 0 || s.Session.Catalog().RunSeries(load.ID).Total().Runs > 0 {
				points[i].add(ident.StableProgramName(load), load.Attach())
			}
		}
	}
	c.names.attachPoints = map[string]map[string]bool{}
	for i := range points {
		for name := range points[i] {
			c.names.attachPoints[name] = ident.Match(points[0][name], points[1][name])
		}
	}
}

// matchNamesakes labels overloads, and static functions of one name.
func (c *Comparison) matchNamesakes() {
	namesakes := map[Function]*[2][]*resolve.Location{}
	for i, s := range c.sides() {
		seen := map[*resolve.Function]bool{nil: true}
		for _, l := range s.Profile.Frames {
			if seen[l.Function] || l.IsInlined() {
				continue
			}
			seen[l.Function] = true
			f := s.FunctionOf(l)
			if namesakes[f] == nil {
				namesakes[f] = new([2][]*resolve.Location)
			}
			namesakes[f][i] = append(namesakes[f][i], l)
		}
	}
	c.names.labels = map[*resolve.Function]string{}
	for f, sides := range namesakes {
		if f.Name != Unknown && (hasSeveral(sides[0]) || hasSeveral(sides[1])) {
			c.names.label(f.Name, sides)
		}
	}
}

// hasSeveral reports whether one binary or one load has several of these functions.
func hasSeveral(namesakes []*resolve.Location) bool {
	for _, own := range byHolder(namesakes) {
		if len(own) > 1 {
			return true
		}
	}
	return false
}

// holder is a load of a program, or else an object.
type holder struct {
	load   *resolve.Load
	object *resolve.Object
}

func byHolder(locations []*resolve.Location) map[holder][]*resolve.Location {
	groups := map[holder][]*resolve.Location{}
	for _, l := range locations {
		h := holder{load: l.Object.Load}
		if h.load == nil {
			h.object = l.Object
		}
		same := func(other *resolve.Location) bool { return ident.FunctionOf(other) == ident.FunctionOf(l) }
		if !slices.ContainsFunc(groups[h], same) {
			groups[h] = append(groups[h], l)
		}
	}
	return groups
}

func (n *names) label(name string, sides *[2][]*resolve.Location) {
	labels := [2]map[string]bool{{}, {}}
	described := map[*resolve.Function]string{}
	for i := range sides {
		for _, own := range byHolder(sides[i]) {
			for l, text := range ident.Describe(name, own) {
				described[l.Function] = text
				labels[i][text] = true
			}
		}
	}
	apart := ident.Match(labels[0], labels[1])
	for f, label := range described {
		if apart[label] {
			n.labels[f] = label
		}
	}
}
