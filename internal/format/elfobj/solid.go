package elfobj

import "sort"

// IsSolid reports whether Lookup gives sym for every address in it: a symbol
// table states its size, and nothing else starts inside it.
func (s *Symbols) IsSolid(sym Symbol) bool {
	sized := false
	i := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].addr >= sym.Addr })
	for ; i < len(s.entries) && s.entries[i].addr == sym.Addr; i++ {
		sized = sized || uint64(s.entries[i].size) == sym.Size
	}
	_, startsInPLT := s.lookupPLT(sym.Addr)
	_, endsInPLT := s.lookupPLT(sym.Addr + sym.Size - 1)
	return sized && !startsInPLT && !endsInPLT && (i == len(s.entries) || s.entries[i].addr-sym.Addr >= sym.Size)
}
