package diff

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// scope is a set of lines that are matched with each other: those of one file
// in a BPF program, or in a native function or one that was inlined into it.
type scope struct {
	owner   Function // of BPF code, without its Name: lines move between functions
	inlined string
	file    string
}

// lineKey is a line of one side.
type lineKey struct {
	scope
	number int
	text   string
}

// lineTable has the lines that one side knows, sampled or not.
type lineTable struct {
	side   *Side
	scopes map[scope]map[lineKey]*lineInfo
	// natives has a sampled location in each function outside BPF.
	natives map[Function]*resolve.Location
	loads   map[*resolve.Load]map[resolve.Line]*lineInfo
}

type lineInfo struct {
	resolve.Line
	codeSize int
	partner  *lineInfo // on the other side
}

// newLineTable starts with the lines of the BPF programs that were sampled. A
// program of the same name that was merely loaded may be any version.
func newLineTable(s *Side) *lineTable {
	t := &lineTable{
		side: s, scopes: map[scope]map[lineKey]*lineInfo{},
		natives: map[Function]*resolve.Location{}, loads: map[*resolve.Load]map[resolve.Line]*lineInfo{},
	}
	var sampled []*resolve.Location
	for _, l := range s.Profile.Frames {
		if load := l.Object.Load; load != nil && load.Program() != nil && t.loads[load] == nil {
			sampled, t.loads[load] = append(sampled, l), map[resolve.Line]*lineInfo{}
		}
	}
	slices.SortStableFunc(sampled, func(a, b *resolve.Location) int { return cmp.Compare(b.Object.Load.Samples, a.Object.Load.Samples) })
	for _, l := range sampled {
		owner := s.FunctionOf(l)
		owner.Name = ""
		owner.Inlined = false
		t.addLoad(owner, l.Object.Load)
	}
	return t
}

func (t *lineTable) add(owner Function, line resolve.Line) *lineInfo {
	key := lineKey{scope{owner, line.Function, path.Base(line.File)}, line.Number, line.Text}
	if t.scopes[key.scope] == nil {
		t.scopes[key.scope] = map[lineKey]*lineInfo{}
	}
	lines := t.scopes[key.scope]
	if lines[key] == nil {
		lines[key] = &lineInfo{Line: line}
	}
	return lines[key]
}

// addLoad adds a load's lines. Where a recording has several versions of a
// program, those of a later one count as the lines that they match.
func (t *lineTable) addLoad(owner Function, load *resolve.Load) {
	own := lineTable{scopes: map[scope]map[lineKey]*lineInfo{}}
	lines, p := t.loads[load], load.Program()
	for i := range p.Funcs {
		for _, entry := range p.Lines(i) {
			if line := (resolve.Line{File: entry.File, Number: entry.Number, Text: entry.Text}); line.Number > 0 {
				lines[line] = own.add(owner, line)
			}
		}
	}
	for s, inFile := range own.scopes {
		known, version := inOrder(t.scopes[s]), inOrder(inFile)
		for i, j := range matchScope(version, known) {
			if j != unmatched {
				version[i].partner = known[j]
			} else {
				version[i].partner = t.add(owner, version[i].Line)
			}
		}
	}
	for line, info := range lines {
		lines[line] = info.partner
	}
}

// sampled returns the line of a location, or nil if that is unknown.
func (t *lineTable) sampled(l *resolve.Location) *lineInfo {
	line, known := l.Line()
	if !known || l.Function == nil {
		return nil
	}
	if load := l.Object.Load; load != nil {
		return t.loads[load][resolve.Line{File: line.File, Number: line.Number, Text: line.Text}]
	}
	f := t.side.FunctionOf(l)
	t.natives[f] = l
	return t.add(f, line)
}

// addNative adds all lines of a location's function, with the size of their
// code: debug information has no text to know a line by.
func (t *lineTable) addNative(owner Function, l *resolve.Location) {
	const maxSize = 64 << 10
	var last *lineInfo
	for offset := range min(l.Function.Size, maxSize) {
		if lines := l.Object.Lines(l.Function.Start + offset); len(lines) > 0 && lines[0].Number > 0 {
			if last == nil || last.Line != lines[0] {
				last = t.add(owner, lines[0])
			}
			last.codeSize++
		}
	}
}

// matchLines gives the lines of both sides their partners.
func matchLines(old, current *lineTable) {
	sameBuild := map[Function]bool{}
	for f, a := range old.natives {
		b := current.natives[f]
		if sameBuild[f] = b != nil && a.Object.BuildID.Known() && a.Object.BuildID.Matches(b.Object.BuildID); b != nil && !sameBuild[f] {
			old.addNative(f, a)
			current.addNative(f, b)
		}
	}
	oldFiles, renamed := old.textsByFile(), map[string]map[string]string{}
	for program, files := range current.textsByFile() {
		renamed[program] = pairRenamed(oldFiles[program], files)
	}
	for s, lines := range old.scopes {
		if sameBuild[s.owner] {
			for key, line := range lines {
				link(line, current.scopes[s][key])
			}
			continue
		}
		s.file = cmp.Or(renamed[s.owner.Program.Label()][s.file], s.file)
		before, after := inOrder(lines), inOrder(current.scopes[s])
		for i, j := range matchScope(before, after) {
			if j != unmatched {
				link(before[i], after[j])
			}
		}
	}
}

// textsByFile returns the contents of each BPF program's files.
func (t *lineTable) textsByFile() map[string]contents {
	programs := map[string]contents{}
	for s, lines := range t.scopes {
		if name := s.owner.Program.Label(); name != "" {
			if programs[name] == nil {
				programs[name] = contents{}
			}
			for _, line := range lines {
				programs[name].add(s.file, line.fingerprint())
			}
		}
	}
	return programs
}

func inOrder(lines map[lineKey]*lineInfo) []*lineInfo {
	return slices.SortedFunc(maps.Values(lines), func(a, b *lineInfo) int {
		return cmp.Or(a.Number-b.Number, strings.Compare(a.Text, b.Text))
	})
}

// fingerprint is a line's text without its layout or, for want of text, the size of its code.
func (l *lineInfo) fingerprint() string {
	if l.Text == "" {
		return "size " + strconv.Itoa(l.codeSize)
	}
	return strings.Join(strings.Fields(l.Text), " ")
}

// matchScope returns, for each old line, the index of its partner or unmatched.
func matchScope(old, current []*lineInfo) []int {
	fingerprints := func(lines []*lineInfo) (texts []string, hasText bool) {
		for _, line := range lines {
			texts, hasText = append(texts, line.fingerprint()), hasText || line.Text != ""
		}
		return texts, hasText
	}
	a, oldHasText := fingerprints(old)
	b, newHasText := fingerprints(current)
	if oldHasText && newHasText {
		return align(a, b)
	}
	return alignInOrder(a, b)
}

func link(a, b *lineInfo) {
	if b != nil {
		a.partner, b.partner = b, a
	}
}

// BPFLines returns the line of each frame of each side's profile, and nil for a
// frame without one or outside BPF. Lines that match share a Row, which has no figures.
func (c *Comparison) BPFLines() (old, current []*Row) {
	tables := [2]*lineTable{newLineTable(c.Old), newLineTable(c.New)}
	var charges [2][]charge
	for i, s := range c.sides() {
		charges[i] = make([]charge, len(s.Profile.Frames))
		for n, l := range s.Profile.Frames {
			if l.Object.Load != nil {
				charges[i][n] = charge{function: s.FunctionOf(l), line: tables[i].sampled(l)}
			}
		}
	}
	forgetOneSidedLines(charges)
	matchLines(tables[0], tables[1])
	var rows [2][]*Row
	byKey := map[charge]*Row{}
	for i := range charges {
		for _, at := range charges[i] {
			key, lines := at.key(i)
			if at.line != nil && byKey[key] == nil {
				byKey[key] = &Row{Old: Measure{Line: lines[0]}, New: Measure{Line: lines[1]}}
			}
			rows[i] = append(rows[i], byKey[key])
		}
	}
	return rows[0], rows[1]
}
