package kernelsym

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// placedTable is a kallsyms with the shift from its addresses to a recording's.
type placedTable struct {
	*Table
	slide uint64
	live  bool // the running kernel's, so its modules' builds can be checked
}

// place lines a table up with the recorded kernel, if they share the anchor.
func place(t *Table, k Kernel) (*placedTable, bool) {
	anchor, ok := t.Address(k.Anchor)
	if !ok || k.AnchorAddr == 0 {
		return &placedTable{Table: t}, false
	}
	return &placedTable{Table: t, slide: k.AnchorAddr - anchor}, true
}

func (r *Resolver) placeGiven() *placedTable {
	if r.givenTable == nil {
		return nil
	}
	t, placed := place(r.givenTable, r.kernel) // without an anchor, the user's word stands
	if placed && t.endsElsewhere(r.kernel) {
		r.doubtGiven()
	}
	return t
}

// endsElsewhere reports whether a kernel's mapping ends near one of the two symbols that
// recorders end it at, yet at neither. Old ones end it much further on, which tells nothing.
func (t *placedTable) endsElsewhere(k Kernel) (near bool) {
	for _, name := range []string{"_etext", "_edata"} {
		end, listed := t.Address(name)
		length := end + t.slide - k.AnchorAddr
		if listed && length == k.Length {
			return false
		}
		near = near || listed && k.Length > length/2 && k.Length < length+length/2
	}
	return near
}

func (r *Resolver) doubtGiven() {
	r.problem(fmt.Sprintf("%s does not fit the recorded kernel (%s), so kernel names may be wrong; give the kallsyms of that kernel, or none",
		r.opts.Kallsyms, cmp.Or(r.kernel.Release, "release not recorded")))
}

// lookup finds addr, which the recording has in module m or, if m is nil, in none.
func (t *placedTable) lookup(addr uint64, m *Module) (Symbol, bool) {
	if t == nil {
		return Symbol{}, false
	}
	if m != nil {
		if s, ok := t.lookupInModule(addr, m); ok {
			return s, true
		}
	}
	s, ok := t.Lookup(addr - t.slide)
	s.Addr += t.slide
	switch {
	case s.Module == "":
		return s, ok && m == nil
	case t.slide != 0: // after a reboot, whatever was allocated has moved on its own
		return Symbol{}, false
	}
	return s, ok && (m == nil && !t.live || s.Generated())
}

// lookupInModule allows for a module that has been loaded elsewhere since. Its
// code starts at a page boundary, with its first function in that page.
func (t *placedTable) lookupInModule(addr uint64, m *Module) (Symbol, bool) {
	first, loaded := t.textStart[m.Name]
	if !loaded || t.live && m.BuildID.Known() && !m.BuildID.Matches(LiveBuildID(m.Name)) {
		return Symbol{}, false
	}
	slide := m.Start&^(pageSize-1) - first&^(pageSize-1)
	s, ok := t.Lookup(addr - slide)
	s.Addr += slide
	return s, ok && s.Module == m.Name
}

// search is the outcome of looking for a kallsyms: a table, or why there is none.
type search struct {
	table   *placedTable
	failure string
}

const cureElsewhere = "give --kallsyms FILE (a copy of its /proc/kallsyms) or --vmlinux FILE"

// findKallsyms looks for a kallsyms that is provably of the recorded kernel.
func findKallsyms(k Kernel, opts Options) search {
	if k.AnchorAddr == 0 {
		return search{failure: "kernel addresses are shown raw: the recording does not say where the kernel was, " +
			"as happens when kernel.kptr_restrict hides it. Record as root, or give --kallsyms FILE from the same boot"}
	}
	cached := cachedKallsyms(k, opts.CacheDirs)
	if cached != nil {
		return search{table: cached}
	}
	failure := fmt.Sprintf("kernel addresses are shown raw: the recording is from another kernel (%s); %s",
		cmp.Or(k.Release, "release not recorded"), cureElsewhere)
	// Without a build id, the same release on the same host is the best proof there is.
	same := k.BuildID.Matches(LiveBuildID("")) || !k.BuildID.Known() && IsThisMachine(k.Hostname, k.Release)
	if !same {
		return search{failure: failure}
	}
	t, _, err := ReadLive(0) // today's generated code says nothing of the recording's
	switch {
	case errors.Is(err, ErrHidden):
		return search{failure: fmt.Sprintf("%s: %v. %s", LiveKallsyms, err, cureForHidden)}
	case err != nil:
		return search{failure: fmt.Sprintf("kernel addresses are shown raw: %v; %s", err, cureElsewhere)}
	}
	placed, ok := place(t, k)
	if !ok {
		return search{failure: failure}
	}
	placed.live = true
	return search{table: placed}
}

// cachedKallsyms reads the copy that perf record keeps for each kernel build.
func cachedKallsyms(k Kernel, dirs []string) *placedTable {
	for _, path := range cachePaths(k, dirs, "kallsyms") {
		f, err := files.Open(path)
		if err != nil {
			continue
		}
		t, err := ParseKallsyms(f)
		f.Close()
		if err != nil {
			continue
		}
		// A copy from an earlier boot lacks modules that the running kernel may have.
		if placed, ok := place(t, k); ok && (placed.slide == 0 || !k.BuildID.Matches(LiveBuildID(""))) {
			return placed
		}
	}
	return nil
}

func cachePaths(k Kernel, dirs []string, file string) []string {
	id := k.BuildID.String()
	if !k.BuildID.Known() || len(id) < 4 {
		return nil
	}
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, ".build-id", id[:2], id[2:], file), filepath.Join(dir, "[kernel.kallsyms]", id, file))
	}
	return paths
}
