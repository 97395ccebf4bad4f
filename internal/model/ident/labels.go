package ident

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// FunctionLabels tells apart the functions that have one name in one object.
// The zero value is ready to use, and goes by the kernel's names for BPF code.
type FunctionLabels struct {
	// Group, if set, says which functions are namesakes.
	Group func(*resolve.Location) Function

	groups map[Function]*functionGroup
}

type functionGroup struct {
	members []*resolve.Location
	has     map[Function]bool          // nil while there is one member
	labels  map[Function]functionLabel // nil until asked for
}

type functionLabel struct {
	signature string // in place of the name
	suffix    string
}

// ByShortName is a Group for views that show BPF functions under their names in the source.
func ByShortName(l *resolve.Location) Function {
	id := FunctionOf(l)
	return Function{Object: id.Object, Name: l.Function.ShortName(), Program: id.Program}
}

func (n *FunctionLabels) groupOf(l *resolve.Location) Function {
	if n.Group != nil {
		return n.Group(l)
	}
	return Function{Object: l.Object.Name, Name: l.Function.Name}
}

// Add makes a location's function known. Inlined ones get no label: their callers tell them apart.
func (n *FunctionLabels) Add(l *resolve.Location) {
	if l.Function == nil || l.Function.Inlined {
		return
	}
	key := n.groupOf(l)
	group := n.groups[key]
	if group == nil {
		if n.groups == nil {
			n.groups = map[Function]*functionGroup{}
		}
		n.groups[key] = &functionGroup{members: []*resolve.Location{l}}
		return
	}
	id := FunctionOf(l)
	first := FunctionOf(group.members[0])
	if id == first || group.has[id] {
		return
	}
	if group.has == nil {
		group.has = map[Function]bool{}
	}
	group.has[id] = true
	group.members = append(group.members, l)
	group.labels = nil
}

// Label returns the name that a view has for a location's function, with what
// tells it from the namesakes that were added: "convert(int)" or "parse (a.c)".
func (n *FunctionLabels) Label(l *resolve.Location, name string) string {
	if l.Function == nil || l.Function.Inlined {
		return name
	}
	group := n.groups[n.groupOf(l)]
	if group == nil || len(group.members) == 1 {
		return name
	}
	if group.labels == nil {
		group.label()
	}
	label := group.labels[FunctionOf(l)]
	return cmp.Or(label.signature, name) + label.suffix
}

func (g *functionGroup) label() {
	g.labels = map[Function]functionLabel{}
	signature := func(l *resolve.Location) string {
		if l.Object.Kind == resolve.KindUser {
			return l.Function.Signature()
		}
		return ""
	}
	program := func(l *resolve.Location) string { return FunctionOf(l).Program }
	bySignature := split(g.members, signature)
	for _, overload := range bySignature {
		tellApart(overload, []func(*resolve.Location) string{program, sourceFile}, nil, func(alike []*resolve.Location, parts []string) {
			numbers := ordinals(alike)
			for _, l := range alike {
				label := functionLabel{suffix: inParentheses(parts) + numbers[l]}
				if len(bySignature) > 1 {
					label.signature = signature(l)
				}
				g.labels[FunctionOf(l)] = label
			}
		})
	}
}

// Describe returns the name of each of some namesakes with all that could tell it from the
// others, so that the result can be compared with that of another recording.
func Describe(name string, namesakes []*resolve.Location) map[*resolve.Location]string {
	describe := func(l *resolve.Location) string {
		text := name
		if l.Object.Kind == resolve.KindUser && l.Function.Signature() != l.Function.Name {
			text = l.Function.Signature()
		}
		if file := sourceFile(l); file != "" {
			text += " (" + file + ")"
		}
		return text
	}
	described := map[*resolve.Location]string{}
	for _, alike := range split(namesakes, describe) {
		text := describe(alike[0])
		numbers := ordinals(alike)
		for _, l := range alike {
			described[l] = text + numbers[l]
		}
	}
	return described
}

func sourceFile(l *resolve.Location) string {
	if l.Object.Load == nil {
		return l.Function.SourceFile()
	}
	if lines := l.Object.Lines(l.Function.Start); len(lines) > 0 && lines[len(lines)-1].File != "" {
		return path.Base(lines[len(lines)-1].File)
	}
	return ""
}

// ordinals numbers, in the order of their addresses, the functions of one binary or
// load that nothing else tells apart. Those of different builds are one function.
func ordinals(alike []*resolve.Location) map[*resolve.Location]string {
	type home struct {
		binary *resolve.Object
		load   *resolve.Load
		name   string
	}
	homeOf := func(l *resolve.Location) home {
		if l.Object.Load != nil {
			return home{load: l.Object.Load, name: l.Function.ShortName()}
		}
		return home{binary: l.Object, name: l.Function.ShortName()}
	}
	numbers := map[*resolve.Location]string{}
	for _, together := range split(alike, homeOf) {
		if len(together) == 1 {
			continue
		}
		slices.SortStableFunc(together, func(a, b *resolve.Location) int { return cmp.Compare(a.Function.Start, b.Function.Start) })
		for i, l := range together {
			numbers[l] = " #" + strconv.Itoa(i+1)
		}
	}
	return numbers
}

// ProgramLabels returns the name of each program, with what tells it from its
// namesakes among them: "vfs_read (kretprobe/vfs_read)".
func ProgramLabels(programs []Program) map[Program]string {
	labels := map[Program]string{}
	traits := []func(Program) string{
		func(p Program) string { return p.Attach },
		func(p Program) string { return p.Type },
		func(p Program) string { return p.Tag },
	}
	for _, namesakes := range split(programs, func(p Program) string { return p.Name }) {
		tellApart(namesakes, traits, nil, func(alike []Program, parts []string) {
			labels[alike[0]] = alike[0].Name + inParentheses(parts)
		})
	}
	return labels
}

// tellApart divides things by each trait in turn. It passes found each set that
// none divides, with its values of the traits that did tell it from others.
func tellApart[T any](things []T, traits []func(T) string, parts []string, found func(alike []T, parts []string)) {
	if len(things) == 1 || len(traits) == 0 {
		found(things, parts)
		return
	}
	groups := split(things, traits[0])
	for _, group := range groups {
		own := parts
		if value := traits[0](group[0]); len(groups) > 1 && value != "" {
			own = append(slices.Clip(parts), value)
		}
		tellApart(group, traits[1:], own, found)
	}
}

// split groups things by a trait, in the order in which its values first occur.
func split[T any, V comparable](things []T, trait func(T) V) (groups [][]T) {
	index := map[V]int{}
	for _, thing := range things {
		value := trait(thing)
		if _, known := index[value]; !known {
			index[value] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[value]] = append(groups[index[value]], thing)
	}
	return groups
}

func inParentheses(parts []string) string {
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
