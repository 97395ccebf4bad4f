package resolve

import (
	"slices"

	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// UseBPFObjects has the inlined functions of programs named from objects.
func (s *Session) UseBPFObjects(objects []*bpfobj.Object) {
	if len(objects) == 0 {
		return
	}
	s.Catalog().FindOriginsWith(func(p *bpfprog.Program) (*bpfprog.Origins, error) {
		origins, _, err := bpfobj.Explain(p, objects)
		return origins, err
	})
}

// bpfLines is Object.Lines for a program, which may be nil.
func bpfLines(p *bpfprog.Program, addr uint64) []Line {
	if p == nil {
		return nil
	}
	line, ok := p.LineAt(addr)
	if !ok {
		return nil
	}
	lines := []Line{{File: line.File, Number: line.Number, Text: line.Text}}
	for _, call := range p.Inlines(line) {
		lines[len(lines)-1].Function = call.Function
		lines = append(lines, Line{File: call.CallFile, Number: call.CallLine})
	}
	return lines
}

// addInlinedBPFFrames expands the frames of a sample that are in BPF code.
func (s *Session) addInlinedBPFFrames(sample *Sample) {
	s.scratch = append(s.scratch[:0], sample.Stack...)
	sample.Stack = sample.Stack[:0]
	for _, frame := range s.scratch {
		if frame.Object.Kind != KindBPF {
			sample.Stack = append(sample.Stack, frame)
			continue
		}
		for _, l := range s.expand(frame.Location) {
			sample.Stack = append(sample.Stack, Frame{IP: frame.IP, Location: l})
		}
	}
}

// bpfObjectNotes says why objects that were given name nothing. One that fits is
// enough, since the others may be meant for another recording.
func (s *Session) bpfObjectNotes(objects []*bpfobj.Object) []string {
	if len(objects) == 0 {
		return nil
	}
	note := "--bpf-object: no program in the recording was loaded from " + objects[0].Path
	for _, load := range s.Loads() {
		p := load.Program()
		if p == nil || !slices.ContainsFunc(objects, func(o *bpfobj.Object) bool { return o.MayHave(p) }) {
			continue
		}
		switch origins, err := p.Origins(); {
		case err != nil:
			note = "--bpf-object: " + err.Error()
		case len(origins.WithoutDWARF) > 0:
			return []string{bpfobj.NoDWARFNote(origins.WithoutDWARF[0])}
		default:
			return nil
		}
	}
	return []string{note}
}
