package bpfobj

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cilium/ebpf/btf"

	"github.com/bpfprof/bpfprof/internal/bpfprog"
	"github.com/bpfprof/bpfprof/internal/disasm"
)

// Inlines holds, for each function of a program and each entry of its Lines,
// the inlined calls around that line, innermost first.
type Inlines [][][]Inline

// Match checks that a program was loaded from the object, and returns its
// inlined calls. The error says what differs.
//
// Tags cannot decide this, since loaders rewrite and reorder the code. But the
// verifier only ever drops entries from a line table, and leaves constants alone.
func (o *Object) Match(p *bpfprog.Program) (Inlines, error) {
	loaded := map[int]disasm.BPFInsn{}
	for in := range p.Insns() {
		loaded[in.Index] = in
	}
	inlines := make(Inlines, len(p.Funcs))
	for i, fn := range p.Funcs {
		lines := p.Lines(i)
		if len(lines) == 0 {
			return nil, errors.New("the recording has no line info to compare it with")
		}
		f := o.functions[fn.Name]
		if f == nil {
			return nil, fmt.Errorf("it has no function %s", fn.Name)
		}
		earliest, latest, err := f.align(lines)
		if err != nil {
			return nil, fmt.Errorf("the loaded %s %w", fn.Name, err)
		}
		inlines[i] = make([][]Inline, len(lines))
		for n, line := range lines {
			chain := f.inlinesAt(int(f.lines[earliest[n]].Offset))
			if earliest[n] != latest[n] {
				// Dead code had the same line, so it is unknown which copy is left.
				if slices.Equal(chain, f.inlinesAt(int(f.lines[latest[n]].Offset))) {
					inlines[i][n] = chain
				}
				continue
			}
			inlines[i][n] = chain
			end := fn.EndInsn
			if n+1 < len(lines) {
				end = lines[n+1].Insn
			}
			if f.constantsDiffer(earliest[n], loaded, line.Insn, end) {
				return nil, fmt.Errorf("the loaded %s has other constants at %s:%d", fn.Name, path.Base(line.File), line.Number)
			}
		}
	}
	inlines.useLoadedPaths(p)
	return inlines, nil
}

// useLoadedPaths spells each file as the program does, which may have been
// compiled in another directory, if only one of its files has that name.
func (inlines Inlines) useLoadedPaths(p *bpfprog.Program) {
	byName := map[string]string{}
	for i := range p.Funcs {
		for _, line := range p.Lines(i) {
			name, file := path.Base(line.File), path.Clean(line.File)
			if other, seen := byName[name]; seen && other != file {
				file = ""
			}
			byName[name] = file
		}
	}
	for _, chain := range slices.Concat(inlines...) {
		for i, call := range chain {
			chain[i].CallFile = cmp.Or(byName[path.Base(call.CallFile)], call.CallFile)
		}
	}
}

// align returns the first and the last entry of the object's table that each of
// the loaded lines can be.
func (f *function) align(lines []bpfprog.Line) (earliest, latest []int, err error) {
	earliest, latest = make([]int, len(lines)), make([]int, len(lines))
	at := 0
	for n, line := range lines {
		for at < len(f.lines) && !sameLine(f.lines[at].Line, line) {
			at++
		}
		if at == len(f.lines) {
			return nil, nil, fmt.Errorf("has code from %s:%d, %q, and the object has none there",
				path.Base(line.File), line.Number, strings.TrimSpace(line.Text))
		}
		earliest[n] = at
		at++
	}
	at = len(f.lines) - 1
	for n, line := range slices.Backward(lines) {
		for !sameLine(f.lines[at].Line, line) {
			at--
		}
		latest[n] = at
		at--
	}
	return earliest, latest, nil
}

func sameLine(compiled *btf.Line, loaded bpfprog.Line) bool {
	return int(compiled.LineNumber()) == loaded.Number && int(compiled.LineColumn()) == loaded.Column &&
		path.Base(compiled.FileName()) == path.Base(loaded.File) &&
		(compiled.Line() == loaded.Text || compiled.Line() == "" || loaded.Text == "")
}

// constantsDiffer reports whether an entry of the object's table has the same
// instructions as the loaded slots from start to end, but for their constants.
func (f *function) constantsDiffer(entry int, loaded map[int]disasm.BPFInsn, start, end int) bool {
	first, last := int(f.lines[entry].Offset), f.end
	if entry+1 < len(f.lines) {
		last = int(f.lines[entry+1].Offset)
	}
	if last-first != end-start {
		return false
	}
	differ := false
	for i := range last - first {
		a, compiled := f.insns[first+i]
		b, present := loaded[start+i]
		if compiled != present || a.Op != b.Op || a.Dst != b.Dst {
			return false
		}
		// Loaders and the verifier fill in calls, addresses and jumps.
		differ = differ || a.Imm != b.Imm && !a.IsCall() && !a.IsLoad64() && a.Flow() != disasm.Jump
	}
	return differ
}
