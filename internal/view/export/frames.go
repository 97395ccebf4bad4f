package export

import (
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// frameNames returns the name of each frame's function, told from its namesakes.
// A frame without one is named by its object, in brackets.
func frameNames(frames []*resolve.Location) []string {
	var labels ident.FunctionLabels
	for _, l := range frames {
		labels.Add(l)
	}
	names := make([]string, len(frames))
	for i, l := range frames {
		switch object := l.Object.Name; {
		case l.Function != nil:
			names[i] = labels.Label(l, l.Function.Name)
		case object != "" && object[0] == '[':
			names[i] = object
		default:
			names[i] = "[" + object + "]"
		}
	}
	return names
}
