package dwarfline

import "debug/dwarf"

// InlinedCall is a call that the compiler replaced with the callee's code.
type InlinedCall struct {
	Function string
	File     string // of the call
	Line     int
	Ranges   [][2]uint64 // the start and end of each piece of that code
}

// Inlining is what all units say of inlined calls.
type Inlining struct {
	// Calls are by the name of the function that has them, outer ones before those within them.
	Calls map[string][]InlinedCall
	Dirs  []string // where the units were compiled
}

// Inlining reads every unit. It serves objects that are not linked, where each
// section counts addresses from 0, and only names tell functions apart.
func (t *Table) Inlining() (Inlining, error) {
	all := Inlining{Calls: map[string][]InlinedCall{}}
	t.file.walkUnits(whole)
	for _, u := range t.file.units {
		if !u.load() {
			t.fail("the unit", u.start)
			break
		}
		if dir := u.text(u.root[atCompDir], u.file.info); dir != "" {
			all.Dirs = append(all.Dirs, dir)
		}
		t.addInlinedCalls(u, all.Calls)
	}
	t.checkWalkedToEnd()
	return all, t.err
}

func (t *Table) addInlinedCalls(u *unit, calls map[string][]InlinedCall) {
	t.readLines(u)
	var e entry
	var function string
	for c := u.cursor(u.first); c.More(); {
		here := reference{u.file, c.At}
		switch a := u.next(&c); {
		case a == nil:
		case a.tag == dwarf.TagInlinedSubroutine && function != "":
			u.readEntry(&c, a, &e)
			call := InlinedCall{Function: t.nameOf(here, maxReferences), File: u.callPath(e[atCallFile]), Line: int(e[atCallLine].n)}
			c.Failed = c.Failed || !t.eachRange(u, &e, func(low, high uint64) { call.Ranges = append(call.Ranges, [2]uint64{low, high}) })
			calls[function] = append(calls[function], call)
		case a.tag == dwarf.TagSubprogram:
			if function = ""; a.hasCode {
				function = t.nameOf(here, maxReferences)
			}
			fallthrough
		default:
			u.skipEntry(&c, a)
		}
		if c.Failed {
			t.fail("the entry", here.offset)
		}
	}
}
