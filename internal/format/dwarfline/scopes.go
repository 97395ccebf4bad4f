package dwarfline

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// maxInlineDepth bounds a chain of inlined calls.
const maxInlineDepth = 256

// unitCode is what a unit says of its instructions.
type unitCode struct {
	lines     lineTable
	entries   *unit // has the functions
	functions spans[*scope]
	ranges    int // read so far
}

// scope is a function, or a copy of one that was inlined into another.
type scope struct {
	offset   uint64
	name     string // filled on first use
	callFile value
	callLine uint64
	inlined  spans[*scope]
	walked   bool // of a function: inlined is filled in, all the way down
}

func (t *Table) readCode(u *unit) {
	if u.code == nil {
		t.readLines(u)
		u.code.entries = t.entriesOf(u)
		t.findFunctions(u.code.entries)
	}
}

func (t *Table) frames(u *unit, addr uint64) (frames []Frame) {
	t.readCode(u)
	u = u.code.entries
	var leaf Frame
	leaf.File, leaf.Line = u.code.lines.lookup(addr)
	s := first(u.code.functions, addr)
	if s == nil && leaf.File != "" {
		return []Frame{leaf}
	}
	if s != nil && !s.walked {
		s.walked = true
		t.findInlined(u, s)
	}
	for s != nil {
		if s.name == "" {
			s.name = t.nameOf(reference{u.file, s.offset}, maxReferences)
		}
		frame := Frame{s.name, leaf.File, leaf.Line}
		if s = first(s.inlined, addr); s != nil {
			frame.File, frame.Line = u.callPath(s.callFile), int(s.callLine)
		}
		frames = append(frames, frame)
	}
	slices.Reverse(frames)
	return frames
}

func (t *Table) readLines(u *unit) {
	u.code = &unitCode{}
	if at := u.root[atStmtList]; at.form != 0 && !u.code.lines.read(u, at.n) {
		t.fail("the line table", at.n)
	}
}

// callPath returns the file of an inlined call, or "".
func (u *unit) callPath(file value) string {
	if file.form == 0 {
		return ""
	}
	return u.code.lines.path(file.n)
}

func first(scopes spans[*scope], addr uint64) *scope {
	for s := range scopes.covering(addr) {
		return s
	}
	return nil
}

// findFunctions walks the whole unit, since functions can lie in classes and in other functions.
func (t *Table) findFunctions(u *unit) {
	defer u.code.functions.seal()
	var e entry
	for c := u.cursor(u.first); c.More(); {
		offset := c.At
		switch a := u.next(&c); {
		case a == nil:
		case a.tag == dwarf.TagSubprogram && a.hasCode:
			u.readEntry(&c, a, &e)
			c.Failed = c.Failed || !t.place(u, &u.code.functions, &e, &scope{offset: offset})
		default:
			u.skipEntry(&c, a)
		}
		if c.Failed {
			t.fail("the entry", offset)
		}
	}
}

func (t *Table) place(u *unit, in *spans[*scope], e *entry, s *scope) bool {
	return t.eachRange(u, e, func(low, high uint64) { in.add(low, high, s) })
}

// eachRange reports false once the unit has had more than maxRanges.
func (t *Table) eachRange(u *unit, e *entry, use func(low, high uint64)) bool {
	for low, high := range u.rangesOf(e) {
		if u.code.ranges++; u.code.ranges > maxRanges {
			t.err = cmp.Or(t.err, errTooManyRanges)
			return false
		}
		use(low, high)
	}
	return true
}

// findInlined walks the entries below a function.
func (t *Table) findInlined(u *unit, function *scope) {
	type level struct {
		in    *scope // what its entries are inlined into; nil inside another function
		depth int
	}
	var e entry
	var open []level
	scopes := []*scope{function}
	for c := u.cursor(function.offset); c.More(); {
		offset, here := c.At, level{function, 0}
		if len(open) > 0 {
			here = open[len(open)-1]
		}
		a := u.next(&c)
		switch {
		case a == nil:
			open = open[:max(len(open)-1, 0)]
		case a.tag == dwarf.TagInlinedSubroutine && here.in != nil && here.depth < maxInlineDepth:
			u.readEntry(&c, a, &e)
			s := &scope{offset: offset, callFile: e[atCallFile], callLine: e[atCallLine].n}
			c.Failed = c.Failed || !t.place(u, &here.in.inlined, &e, s)
			here, scopes = level{s, here.depth + 1}, append(scopes, s)
		default:
			if u.skipEntry(&c, a); a.tag == dwarf.TagSubprogram && len(open) > 0 {
				here.in = nil
			}
		}
		if a != nil && a.children {
			open = append(open, here)
		}
		if len(open) == 0 {
			break
		}
	}
	for _, s := range scopes {
		s.inlined.seal()
	}
}

// maxReferences bounds the way from an inlined copy to its name, which takes three steps at most.
const maxReferences = 8

// nameOf returns the name of a function's entry or of the one that it refers
// to. It prefers the linkage name, which is qualified.
func (t *Table) nameOf(ref reference, steps int) string {
	if name, ok := t.names[ref]; ok || ref.file == nil || steps == 0 {
		return name
	}
	u := ref.file.unitAt(ref.offset)
	if u == nil {
		return ""
	}
	c := u.cursor(ref.offset)
	a := u.next(&c)
	if a == nil {
		return ""
	}
	var e entry
	u.readEntry(&c, a, &e)
	name := t.rename(u.text(e[atLinkageName], u.file.info))
	if name == "" {
		name = cmp.Or(t.nameOf(u.reference(e[atOrigin]), steps-1), u.text(e[atName], u.file.info))
	}
	t.names[ref] = name
	return name
}
