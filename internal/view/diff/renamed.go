package diff

import (
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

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
			id := ident.StableFunctionOf(l)
			functions.add(id.Object, id.Name)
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
