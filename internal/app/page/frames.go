package page

import (
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// frame is what a label of a path stands for.
type frame struct {
	Name     text           `json:"name"`
	Symbol   text           `json:"symbol,omitempty"` // where it differs from the name
	Object   text           `json:"object,omitempty"`
	Category ident.Category `json:"category"`
	Kind     frameKind      `json:"kind,omitempty"`
	Program  int            `json:"program,omitempty"`  // a number
	Function text           `json:"function,omitempty"` // of a line
	Inlined  bool           `json:"inlined,omitempty"`
	Why      text           `json:"why,omitempty"` // the cause and cure of what is unknown
}

// frameKind marks the frames that are not plain functions.
type frameKind string

const (
	processFrame frameKind = "process"
	programFrame frameKind = "program" // stands for one whose main function has no frame
	hookFrame    frameKind = "hook"
	lineFrame    frameKind = "line"
	idleFrame    frameKind = "idle"
	waitFrame    frameKind = "wait"
	cutFrame     frameKind = "cut"
)

const unknownName = "[unknown]"

// frameTable gives frames their labels.
type frameTable struct {
	list   []frame
	labels map[frame]int32
}

// newFrameTable starts with label 0, under which the script puts hooks when it shows only BPF.
func newFrameTable() *frameTable {
	return &frameTable{list: []frame{{Name: "[hook]", Category: ident.CategoryKernel, Kind: hookFrame}}, labels: map[frame]int32{}}
}

func (t *frameTable) add(f frame) int32 {
	t.list = append(t.list, f)
	return int32(len(t.list)) - 1
}

// shared is add for a frame that is the same as any that reads the same.
func (t *frameTable) shared(f frame) int32 {
	if _, known := t.labels[f]; !known {
		t.labels[f] = t.add(f)
	}
	return t.labels[f]
}

// unnamedFrame returns the name of a frame for an object's unnamed code.
func unnamedFrame(object string) text {
	if strings.HasPrefix(object, "[") {
		return unknownName
	}
	return text("[" + object + "]")
}

func kindOf(l *resolve.Location) frameKind {
	switch {
	case l.IsWait():
		return waitFrame
	case l.IsCut():
		return cutFrame
	case l.Function != nil && l.Function.IsIdle():
		return idleFrame
	}
	return ""
}

// isMain reports whether l is in the function that its program starts with.
func isMain(l *resolve.Location) bool {
	return l.Object.Load != nil && l.Function != nil && !l.Function.Inlined && l.Function.ShortName() == l.Object.Load.Name()
}
