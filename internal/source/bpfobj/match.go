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

// MayHave reports whether the object has a function with the name of one of the program's.
func (o *Object) MayHave(p *bpfprog.Program) bool {
	return slices.ContainsFunc(p.Funcs, func(f bpfprog.Func) bool { return o.functions[f.Name] != nil })
}

// Explain checks that each function of a program was loaded from one of the objects,
// which may have been linked into one. It returns what they tell of its lines, and
// the objects that had a function. The error says what differs in each object.
//
// Tags cannot decide this, since loaders rewrite and reorder the code. But the
// verifier only ever drops entries from a line table, and leaves constants alone.
func Explain(p *bpfprog.Program, objects []*Object) (origins *bpfprog.Origins, used []*Object, err error) {
	origins = &bpfprog.Origins{}
	paths := loadedPaths{}
	for i := range p.Funcs {
		lines, object, err := matchAny(p, i, slices.Concat(used, objects), paths)
		if err != nil {
			return nil, nil, err
		}
		origins.Lines = append(origins.Lines, lines...)
		if !slices.Contains(used, object) {
			used = append(used, object)
		}
	}
	for _, line := range origins.Lines {
		for i := range line.Inlines {
			line.Inlines[i].CallFile = paths.of(line.Inlines[i].CallFile)
		}
	}
	for _, object := range used {
		origins.SourceDirs = append(origins.SourceDirs, object.SourceDirs...)
		if !object.HasDWARF {
			origins.WithoutDWARF = append(origins.WithoutDWARF, object.Path)
		}
	}
	return origins, used, nil
}

// matchAny takes the first object that has function i.
func matchAny(p *bpfprog.Program, i int, objects []*Object, paths loadedPaths) ([]bpfprog.LineOrigin, *Object, error) {
	var mismatches []error
	for n, o := range objects {
		if slices.Contains(objects[:n], o) {
			continue
		}
		lines, err := o.match(p, i, paths)
		if err == nil {
			return lines, o, nil
		}
		mismatches = append(mismatches, fmt.Errorf("%s is not the object that %s was loaded from: %w", o.Path, cmp.Or(p.Name, p.TagString()), err))
	}
	return nil, nil, cmp.Or(errors.Join(mismatches...), errors.New("there is no object"))
}

// match returns the origin of each line of the program's function i.
func (o *Object) match(p *bpfprog.Program, i int, paths loadedPaths) (origins []bpfprog.LineOrigin, err error) {
	fn := &p.Funcs[i]
	lines := p.LoadedLines(i)
	if len(lines) == 0 {
		return nil, errors.New("the recording has no line info to compare it with")
	}
	if o.functions[fn.Name] == nil {
		return nil, fmt.Errorf("it has no function %s", fn.Name)
	}
	loaded := map[int]disasm.BPFInsn{}
	for in := range p.FuncInsns(fn) {
		loaded[in.Index] = in
	}
	for _, f := range o.functions[fn.Name] {
		origins, err = f.match(lines, loaded, fn.EndInsn, paths)
		if err == nil {
			return origins, nil
		}
		err = fmt.Errorf("the loaded %s %w", fn.Name, err)
	}
	return nil, err
}

func (f *function) match(lines []bpfprog.Line, loaded map[int]disasm.BPFInsn, endInsn int, paths loadedPaths) ([]bpfprog.LineOrigin, error) {
	earliest, latest, err := f.align(lines)
	if err != nil {
		return nil, err
	}
	origins := make([]bpfprog.LineOrigin, len(lines))
	for n, line := range lines {
		origins[n] = f.originOf(earliest[n])
		if earliest[n] != latest[n] {
			// Dead code had the same line, so it is unknown which copy is left.
			origins[n] = sharedOrigin(origins[n], f.originOf(latest[n]))
			continue
		}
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
	return origins, nil
}

func (f *function) originOf(entry int) bpfprog.LineOrigin {
	return bpfprog.LineOrigin{Inlines: f.inlinesAt(int(f.lines[entry].Offset)), File: f.trueFiles[entry]}
}

func sharedOrigin(a, b bpfprog.LineOrigin) bpfprog.LineOrigin {
	if !slices.Equal(a.Inlines, b.Inlines) {
		a.Inlines = nil
	}
	if a.File != b.File {
		a.File = ""
	}
	return a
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
