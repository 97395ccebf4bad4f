package perfevent

import (
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// The kernel's generic events. An entry's index is its config; its first name is the usual one.
var (
	hardwareNames = [][]string{
		{"cycles", "cpu-cycles"},
		{"instructions"},
		{"cache-references"},
		{"cache-misses"},
		{"branches", "branch-instructions"},
		{"branch-misses"},
		{"bus-cycles"},
		{"stalled-cycles-frontend", "idle-cycles-frontend"},
		{"stalled-cycles-backend", "idle-cycles-backend"},
		{"ref-cycles"},
	}
	softwareNames = [][]string{
		{"cpu-clock"},
		{"task-clock"},
		{"page-faults", "faults"},
		{"context-switches", "cs"},
		{"cpu-migrations", "migrations"},
		{"minor-faults"},
		{"major-faults"},
		{"alignment-faults"},
		{"emulation-faults"},
		{"dummy"},
		{"bpf-output"},
		{"cgroup-switches"},
	}
	cacheNames = [][]string{
		{"L1-dcache", "l1-d", "l1d", "L1-data"},
		{"L1-icache", "l1-i", "l1i", "L1-instruction"},
		{"LLC", "L2"},
		{"dTLB", "d-tlb", "Data-TLB"},
		{"iTLB", "i-tlb", "Instruction-TLB"},
		{"branch", "bpu", "btb", "bpc"},
		{"node"},
	}
	cacheOperations = [][]string{
		{"load", "loads", "read"},
		{"store", "stores", "write"},
		{"prefetch", "prefetches", "speculative-read", "speculative-load"},
	}
	cacheResults = [][]string{
		{"refs", "Reference", "ops", "access"},
		{"misses", "miss"},
	}
)

// genericEvent finds a hardware, software or cache event by name.
func genericEvent(name string) (Selector, bool) {
	named := func(names []string) bool { return slices.Contains(names, name) }
	if i := slices.IndexFunc(hardwareNames, named); i >= 0 {
		return Selector{Type: perffile.TypeHardware, Config: uint64(i)}, true
	}
	if i := slices.IndexFunc(softwareNames, named); i >= 0 {
		return Selector{Type: perffile.TypeSoftware, Config: uint64(i)}, true
	}
	cache, rest := cutWord(name, cacheNames)
	if rest == name {
		return Selector{}, false
	}
	operation, rest := cutWord(rest, cacheOperations)
	result, rest := cutWord(rest, cacheResults)
	return Selector{Type: perffile.TypeCache, Config: cacheConfig(cache, operation, result)}, rest == ""
}

func cacheConfig(cache, operation, result int) uint64 {
	return uint64(cache | operation<<8 | result<<16)
}

// cutWord removes one of the table's words, and the dash after it, from the
// front of text. It returns the word's row, or row 0 and the text unchanged.
func cutWord(text string, table [][]string) (row int, rest string) {
	for row, words := range table {
		for _, word := range words {
			if len(text) < len(word) || !strings.EqualFold(text[:len(word)], word) {
				continue
			}
			if rest := text[len(word):]; rest == "" || (rest[0] == '-' && len(rest) > 1) {
				return row, strings.TrimPrefix(rest, "-")
			}
		}
	}
	return 0, text
}
