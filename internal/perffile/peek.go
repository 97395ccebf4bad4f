package perffile

// Glimpse is the start of a sample that a Sorter has yet to yield.
type Glimpse struct {
	IP   uint64
	TID  int32
	Mode CPUMode
}

// StartsBatch reports whether the current record is the first of those that Peek shows.
func (s *Sorter) StartsBatch() bool { return s.next == 1 && s.current.entry != nil }

// Peek appends glimpses of the plain samples in the current batch of records. It
// brings their call chains into the processor's cache: all, or the kernel's.
func (s *Sorter) Peek(glimpses []Glimpse, allChains bool) []Glimpse {
	const line = 64
	var touched uint64
	for _, held := range s.batch {
		b, mode := held.chunk.records[held.position:], CPUMode(held.misc&modeMask)
		if held.size != 0 {
			glimpses = append(glimpses, Glimpse{held.ip, held.tid, mode})
		}
		if len(b) > 4*line && (allChains || mode != ModeUser) {
			touched += uint64(b[line/2] + b[line/2+line] + b[line/2+2*line] + b[line/2+3*line])
		}
	}
	s.touched = touched
	return glimpses
}
