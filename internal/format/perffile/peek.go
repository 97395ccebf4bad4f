package perffile

// Peek returns some fields of the record that Next will yield after n more. They
// are zero unless that is already known, and a plain sample.
func (s *Sorter) Peek(n int) (ip uint64, tid int32, mode CPUMode, callchain []uint64) {
	if s.next+n >= len(s.batch) || s.batch[s.next+n].size == 0 {
		return 0, 0, ModeUnknown, nil
	}
	held := &s.batch[s.next+n]
	return held.ip, held.tid, CPUMode(held.misc & modeMask), held.chunk.callchain(held.entry)
}
