package usym

// piece is a stretch of a symbol that no later symbol covers.
type piece struct {
	start, end uint64
	symbol     *Symbol
}

// overlay lays symbols, in order, over the disjoint pieces below.
func overlay(below []piece, symbols []Symbol) []piece { return merge(below, flatten(symbols)) }

// flatten halves the work until it is trivial, which takes n log n however the symbols overlap.
func flatten(symbols []Symbol) []piece {
	if len(symbols) == 1 {
		s := symbols[0]
		return []piece{{s.Start, s.Start + s.Size, &s}}
	}
	half := len(symbols) / 2
	return merge(flatten(symbols[:half]), flatten(symbols[half:]))
}

// merge returns the pieces of above, and what they leave visible of below. It spoils below.
func merge(below, above []piece) []piece {
	merged := make([]piece, 0, len(below)+len(above))
	for _, top := range above {
		for len(below) > 0 && below[0].start < top.end {
			p := &below[0]
			if p.start < top.start {
				merged = append(merged, piece{p.start, min(p.end, top.start), p.symbol})
			}
			if p.end > top.end {
				p.start = top.end
				break
			}
			below = below[1:]
		}
		merged = append(merged, top)
	}
	return append(merged, below...)
}
