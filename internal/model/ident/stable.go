package ident

import (
	"regexp"
	"strings"
	"sync"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// StableFunctionOf is FunctionOf without what a rebuild changes: offsets, tags
// and the numbers of clones. Namesakes share it, and [Match] tells them apart.
func StableFunctionOf(l *resolve.Location) Function {
	id := Function{Object: l.Object.Name, Name: stableName(l), Inlined: l.IsInlined()}
	if strings.HasPrefix(id.Object, "[JIT] ") { // the rest is a process id
		id.Object = "[JIT]"
	}
	if load := l.Object.Load; load != nil {
		id.Program = StableProgramName(load)
	}
	return id
}

// StableProgramName returns the name that a program has in every build. One
// without a name is known by what it is attached to, since its tag changes with its code.
func StableProgramName(l *resolve.Load) string {
	if _, _, onlyTag := resolve.SplitBPFSymbol(l.Name()); !onlyTag {
		return trampolineKey().ReplaceAllString(l.Name(), "$1$2")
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

func stableName(l *resolve.Location) string {
	f := l.Function
	switch {
	case f == nil:
		return ""
	case l.Object.Load != nil:
		if _, name, isSymbol := resolve.SplitBPFSymbol(f.Name); isSymbol && name == "" {
			return StableProgramName(l.Object.Load)
		}
		return f.ShortName()
	case l.Object.Kind == resolve.KindTrampoline:
		return trampolineKey().ReplaceAllString(f.Name, "$1$2")
	case strings.ContainsRune(f.Name, '.'):
		return cloneNumber().ReplaceAllString(f.Name, "$1")
	}
	return f.Name
}

// Match pairs up the namesakes of two recordings by their labels, such as
// signatures or attach points. It returns the labels that stay apart; all others
// are one thing. So a label that merely changed is no code that went and came.
func Match(old, current map[string]bool) (apart map[string]bool) {
	apart = map[string]bool{}
	var leftovers [2][]string
	for side, labels := range []map[string]bool{old, current} {
		for label := range labels {
			if old[label] && current[label] {
				apart[label] = true
			} else {
				leftovers[side] = append(leftovers[side], label)
			}
		}
	}
	if len(leftovers[0]) == 0 || len(leftovers[1]) == 0 {
		for _, label := range append(leftovers[0], leftovers[1]...) {
			apart[label] = true
		}
	}
	if len(old) <= 1 && len(current) <= 1 {
		clear(apart)
	}
	return apart
}
