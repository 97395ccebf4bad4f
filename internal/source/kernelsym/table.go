// Package kernelsym names addresses in the kernel and its modules, from
// kallsyms, vmlinux, or the symbols saved in a recording, and decides which of
// these to believe.
package kernelsym

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
)

// Symbol is a named range of kernel addresses.
type Symbol struct {
	Name       string
	Module     string // without brackets; "" for the kernel itself
	Addr, Size uint64
}

// Generated reports whether the symbol is code made at run time, which kallsyms
// lists under a pseudo-module. Its address may belong to other code a moment later.
func (s Symbol) Generated() bool { return isPseudoModule(s.Module) }

// BPFModule is the pseudo-module of BPF programs and trampolines.
const BPFModule = "bpf"

func isPseudoModule(name string) bool {
	return name == BPFModule || strings.HasPrefix(name, "__builtin__")
}

// Table is the content of a kallsyms file. It is safe for concurrent use.
type Table struct {
	entries []entry // by address; aliases in file order
	names   string
	modules []string
	// textStart is the lowest address of code in each module.
	textStart map[string]uint64

	// Rejected counts the lines that were not understood, and FirstRejected
	// is the number of the first.
	Rejected, FirstRejected int
}

// entry is kept small: a recorder holds a few hundred thousand.
type entry struct {
	addr       uint64
	name       uint32 // offset into names
	nameLength uint16
	module     uint16 // index into modules, and isText
}

const (
	isText   = 1 << 15
	pageSize = 4096
)

func (t *Table) finish() {
	byAddress := func(a, b entry) int { return cmp.Compare(a.addr, b.addr) }
	if !slices.IsSortedFunc(t.entries, byAddress) {
		// Names are stored in file order, which makes this sort stable.
		slices.SortFunc(t.entries, func(a, b entry) int { return cmp.Or(byAddress(a, b), cmp.Compare(a.name, b.name)) })
	}
	t.textStart = map[string]uint64{}
	for _, e := range slices.Backward(t.entries) {
		if e.module&isText != 0 && e.module != isText {
			t.textStart[t.modules[e.module&^isText]] = e.addr
		}
	}
}

func (t *Table) name(e entry) string { return t.names[e.name : e.name+uint32(e.nameLength)] }

// Lookup returns the symbol that covers addr. Among aliases it is the last one
// listed, as in perf.
func (t *Table) Lookup(addr uint64) (Symbol, bool) {
	i := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].addr > addr }) - 1
	if i < 0 {
		return Symbol{}, false
	}
	s := t.symbol(i)
	return s, addr-s.Addr < s.Size
}

// symbol describes entry i. kallsyms has no sizes, so a symbol runs up to the
// next one, unless that belongs to other memory; then it ends with the page
// after its own. Each piece of generated code is an allocation by itself.
func (t *Table) symbol(i int) Symbol {
	e := t.entries[i]
	s := Symbol{Name: t.name(e), Module: t.modules[e.module&^isText], Addr: e.addr}
	if s.Module == "" && (s.Name == "_etext" || s.Name == "_einittext" || s.Name == "_end") {
		return s
	}
	s.Size = -e.addr%pageSize + pageSize
	for _, next := range t.entries[i+1:] {
		if gap := next.addr - e.addr; gap > 0 {
			if gap < s.Size || next.module == e.module && !s.Generated() && gap <= maxFunctionSize {
				s.Size = gap
			}
			break
		}
	}
	return s
}

// maxFunctionSize tells a function from the hole between two allocations.
const maxFunctionSize = 512 << 10

// Address returns the address of a symbol of the kernel itself. It searches
// the whole table.
func (t *Table) Address(name string) (uint64, bool) {
	for _, e := range t.entries {
		if e.module&^isText == 0 && t.name(e) == name {
			return e.addr, true
		}
	}
	return 0, false
}

// Generated yields the symbols of code made at run time. Their sizes are upper bounds.
func (t *Table) Generated() iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for i, e := range t.entries {
			if module := e.module &^ isText; module != 0 && isPseudoModule(t.modules[module]) && !yield(t.symbol(i)) {
				return
			}
		}
	}
}

// Named returns the symbols that have each of the names, by address.
func (t *Table) Named(names []string) map[string][]Symbol {
	found := map[string][]Symbol{}
	for _, name := range names {
		found[name] = nil
	}
	for i, e := range t.entries {
		if earlier, wanted := found[t.name(e)]; wanted {
			found[t.name(e)] = append(earlier, t.symbol(i))
		}
	}
	return found
}

// ModuleStart returns the page where the code of a loadable module starts, and 0 for any other name.
func (t *Table) ModuleStart(module string) uint64 {
	if isPseudoModule(module) {
		return 0
	}
	return t.textStart[module] &^ (pageSize - 1)
}
