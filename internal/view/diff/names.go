package diff

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/export"
)

// Unknown stands for a name that a recording lacks.
const Unknown = "[unknown]"

// Function names code in a way that outlasts rebuilds and reboots.
type Function struct {
	Object   string
	Program  string // of BPF code
	Name     string // Unknown for all of an object's unnamed code
	Category export.Category
}

// FunctionOf returns the function of one of the side's locations. Equal
// Functions of the two sides are the same code.
func (s *Side) FunctionOf(l *resolve.Location) Function {
	f := Function{Object: s.objectOf(l), Name: functionName(l), Category: export.CategoryOf(l)}
	if s.nameless[f.Object] {
		f.Name = Unknown
	}
	if load := l.Object.Load; load != nil {
		f.Program = ProgramName(load)
	}
	return f
}

func (s *Side) objectOf(l *resolve.Location) string {
	return cmp.Or(s.objects[objectName(l.Object)], objectName(l.Object))
}

func objectName(o *resolve.Object) string {
	if strings.HasPrefix(o.Name, "[JIT] ") { // the rest is a process id
		return "[JIT]"
	}
	return o.Name
}

// ProgramName returns what a program is matched by. One without a name is known
// by what it is attached to, since its tag changes with its code.
func ProgramName(l *resolve.Load) string {
	if _, _, onlyTag := resolve.SplitBPFSymbol(l.Name()); !onlyTag {
		return l.Name()
	}
	return "[" + strings.Join(strings.Fields("unnamed "+l.Type()+" "+l.Attach()), " ") + "]"
}

var (
	// cloneNumber matches what compilers append to the copies that they make of a function.
	cloneNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(\.(?:isra|constprop|part|cold|lto_priv|llvm|__uniq|specialized))\.[0-9]+`)
	})
	// trampolineKey matches a BTF id, which changes with the kernel, before the target's name.
	trampolineKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(bpf_trampoline)[0-9_]+(\[)`) })
)

func functionName(l *resolve.Location) string {
	f := l.Function
	switch {
	case f == nil:
		return Unknown
	case l.Object.Load != nil:
		if _, name, _ := resolve.SplitBPFSymbol(f.Name); name == "" {
			return ProgramName(l.Object.Load)
		}
		return f.ShortName()
	case l.Object.Kind == resolve.KindTrampoline:
		return trampolineKey().ReplaceAllString(f.Name, "$1$2")
	case strings.ContainsRune(f.Name, '.'):
		return cloneNumber().ReplaceAllString(f.Name, "$1")
	}
	return f.Name
}

// contents says what each of some containers holds: objects their functions, or files their lines.
type contents map[string]map[string]bool

func (c contents) add(container, item string) {
	if c[container] == nil {
		c[container] = map[string]bool{}
	}
	c[container][item] = true
}

func (s *Side) functionsByObject() contents {
	functions := contents{}
	for _, l := range s.Profile.Frames {
		if l.Object.Kind == resolve.KindUser && l.Function != nil {
			functions.add(objectName(l.Object), functionName(l))
		}
	}
	return functions
}

// pairRenamed finds the containers that only changed their name, as libfoo.so.1.2
// does to libfoo.so.1.3. It maps a name that only from has to one that only to
// has, if most of what the smaller of the two holds is in both.
func pairRenamed(from, to contents) map[string]string {
	holders := map[string][]string{}
	for name, items := range to {
		if from[name] == nil {
			for item := range items {
				holders[item] = append(holders[item], name)
			}
		}
	}
	pairs, taken := map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if to[name] != nil {
			continue
		}
		shared := map[string]int{}
		for item := range from[name] {
			for _, holder := range holders[item] {
				if !everywhere[item] {
					shared[holder]++
				}
			}
		}
		best := ""
		for _, other := range slices.Sorted(maps.Keys(shared)) {
			if !taken[other] && shared[other] > shared[best] && 2*shared[other] >= min(len(from[name]), len(to[other])) {
				best = other
			}
		}
		if best != "" {
			pairs[name], taken[best] = best, true
		}
	}
	return pairs
}

// everywhere has what unrelated binaries and files share.
var everywhere = map[string]bool{"_start": true, "main": true, "}": true, "return 0;": true}
