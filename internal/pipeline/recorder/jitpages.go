//go:build linux

package recorder

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// jitPages counts the pieces of generated code on each page. No module shares such a
// page, so samples there spare reading /proc/modules.
type jitPages map[uint64]int

const smallestPage = 4096

func (p jitPages) hold(addr uint64) bool { return p[addr/smallestPage] > 0 }

// count adds change for each page of a symbol.
func (p jitPages) count(symbol perffile.Ksymbol, change int) {
	for page := symbol.Addr / smallestPage; symbol.Len > 0 && page <= (symbol.Addr+uint64(symbol.Len)-1)/smallestPage; page++ {
		if p[page] += change; p[page] == 0 {
			delete(p, page)
		}
	}
}
