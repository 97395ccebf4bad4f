package resolve

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// Losses counts what the kernel could not write.
type Losses struct {
	LostRecords uint64 // that did not fit into the buffers of sampling events
	// LostSamples is the processor's own count or, in perf's files, the events', which takes in
	// the samples among LostRecords.
	LostSamples  uint64
	LostSideBand uint64

	native bool // bpfprof's recorder, which counts each loss once
	// apart says that each event counted its own losses, as they can since Linux 6.0.
	// Otherwise LostRecords may be of any kind.
	apart bool
}

// Lost returns the number of samples that were lost.
func (l *Losses) Lost() uint64 {
	switch {
	case l.native:
		return l.LostRecords + l.LostSamples
	case l.apart:
		return l.LostSamples
	}
	return max(l.LostRecords, l.LostSamples)
}

// LostOthers returns the number of lost records that are known to be no samples.
func (l *Losses) LostOthers() uint64 {
	all := l.LostRecords + l.LostSideBand
	if l.apart && !l.native {
		return all - min(all, l.LostSamples)
	}
	return l.LostSideBand
}

// LostMayBeOthers reports whether Lost may take in records that are no samples.
func (l *Losses) LostMayBeOthers() bool { return !l.apart && l.LostRecords > l.LostSamples }

func (s *Session) addLost(rec *perffile.Record, lost perffile.Lost) {
	const miscFilteredByBPF = 1 << 15 // dropped on purpose, by perf's --filter
	if rec.Type == perffile.RecordLostSamples && rec.Misc&miscFilteredByBPF != 0 {
		return
	}
	l := &s.totals.Losses
	l.native = s.header.Native
	// perf writes the events' counts last, with no time.
	isCount := l.native || rec.Type == perffile.RecordLostSamples && rec.Time == 0
	l.apart = l.apart || isCount && rec.Event != nil && rec.Event.Attr.ReadFormat&perffile.ReadLost != 0
	switch {
	case rec.Event != nil && rec.Event.Attr.IsDummy():
		if rec.Type == perffile.RecordLost {
			l.LostSideBand += lost.Count
		}
	case rec.Type == perffile.RecordLost:
		l.LostRecords += lost.Count
	default:
		l.LostSamples += lost.Count
	}
}

// lossNote says what the kernel lost.
func (s *Session) lossNote() string {
	l := &s.totals.Losses
	if l.Lost()+l.LostOthers() == 0 {
		return ""
	}
	lost := counted(l.Lost(), "sample", "samples")
	if l.LostRecords+l.LostSideBand == 0 {
		return "the kernel lost " + lost + " without reporting a full buffer; record with a lower -F"
	}
	if l.LostMayBeOthers() {
		lost += ", a number that may take in other records"
	}
	if others := l.LostOthers(); others > 0 {
		lost += " and " + counted(others, "side-band record", "side-band records")
	}
	return "the kernel lost " + lost + "; record with a larger -m or a lower -F"
}
