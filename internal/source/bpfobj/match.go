package bpfobj

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cilium/ebpf/btf"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Inlines holds, for each function of a program and each entry of its Lines,
// the inlined calls around that line, innermost first.
type Inlines [][][]Inline

// Match checks that each function of a program was loaded from one of the objects,
// which may have been linked into one. It returns the inlined calls, and the
// objects that had a function. The error says what differs in each object.
//
// Tags cannot decide this, since loaders rewrite and reorder the code. But the
// verifier only ever drops entries from a line table, and leaves constants alone.
func Match(p *bpfprog.Program, objects []*Object) (inlines Inlines, used []*Object, err error) {
	inlines = make(Inlines, len(p.Funcs))
	paths := loadedPaths{}
	for i := range p.Funcs {
		var mismatches []error
		for _, o := range objects {
			if inlines[i], err = o.match(p, i, paths); err == nil {
				if !slices.Contains(used, o) {
					used = append(used, o)
				}
				break
			}
			mismatches = append(mismatches, fmt.Errorf("%s is not the object that %s was loaded from: %w", o.Path, cmp.Or(p.Name, p.TagString()), err))
		}
		if err != nil {
			return nil, nil, errors.Join(mismatches...)
		}
	}
	for _, chain := range slices.Concat(inlines...) {
		for i := range chain {
			chain[i].CallFile = paths.of(chain[i].CallFile)
		}
	}
	return inlines, used, nil
}

// match returns the inlined calls around each line of the program's function i.
func (o *Object) match(p *bpfprog.Program, i int, paths loadedPaths) (inlines [][]Inline, err error) {
	fn, lines := &p.Funcs[i], p.Lines(i)
	if len(lines) == 0 {
		return nil, errors.New("the recording has no line info to compare it with")
	}
	loaded := map[int]disasm.BPFInsn{}
	for in := range p.FuncInsns(fn) {
		loaded[in.Index] = in
	}
	err = fmt.Errorf("it has no function %s", fn.Name)
	for _, f := range o.functions[fn.Name] {
		if inlines, err = f.match(lines, loaded, fn.EndInsn, paths); err == nil {
			return inlines, nil
		}
		err = fmt.Errorf("the loaded %s %w", fn.Name, err)
	}
	return nil, err
}

func (f *function) match(lines []bpfprog.Line, loaded map[int]disasm.BPFInsn, endInsn int, paths loadedPaths) ([][]Inline, error) {
	earliest, latest, err := f.align(lines)
	if err != nil {
		return nil, err
	}
	inlines := make([][]Inline, len(lines))
	for n, line := range lines {
		chain := f.inlinesAt(int(f.lines[earliest[n]].Offset))
		if earliest[n] != latest[n] {
			// Dead code had the same line, so it is unknown which copy is left.
			if slices.Equal(chain, f.inlinesAt(int(f.lines[latest[n]].Offset))) {
				inlines[n] = chain
			}
			continue
		}
		inlines[n] = chain
		end := endInsn
		if n+1 < len(lines) {
			end = lines[n+1].Insn
		}
		if f.constantsDiffer(earliest[n], loaded, line.Insn, end) {
			return nil, fmt.Errorf("has other constants at %s:%d", path.Base(line.File), line.Number)
		}
	}
	for n, line := range lines {
		paths[path.Clean(f.lines[earliest[n]].Line.FileName())] = path.Clean(line.File)
	}
	return inlines, nil
}

// loadedPaths maps the files in an object's BTF to the program's spelling of
// them, since that may have been compiled in another directory.
type loadedPaths map[string]string

// of takes a file as DWARF spells it, which may be with more or less of its directory.
func (l loadedPaths) of(file string) string {
	if loaded, ok := l[file]; ok {
		return loaded
	}
	var fits []string
	for compiled, loaded := range l {
		if strings.HasSuffix(file, "/"+compiled) || strings.HasSuffix(compiled, "/"+file) {
			fits = append(fits, loaded)
		}
	}
	if len(fits) != 1 {
		return file
	}
	return fits[0]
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
