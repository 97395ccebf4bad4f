//go:build linux

package recorder

import (
	"fmt"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Stats count what a recording holds and what it lost.
type Stats struct {
	Samples  uint64
	Programs uint64 // BPF programs whose information was saved
	Bytes    uint64 // written to the File and the Stream

	LostSamples    uint64
	Overflowed     bool   // a ring or the buffer before a slow output has been full
	LostAnyRecords bool   // before Linux 6.0: LostSamples takes in LostMappings
	LostMappings   uint64 // records about processes
	LostSideBand   uint64 // records about BPF programs and other JIT code
	Throttled      uint64 // times the kernel slowed sampling down
	MissedPrograms uint64 // gone before their code could be read
}

func (s *Stats) add(more Stats) {
	s.Samples += more.Samples
	s.Programs += more.Programs
	s.Overflowed = s.Overflowed || more.Overflowed
	s.LostSamples += more.LostSamples
	s.LostAnyRecords = s.LostAnyRecords || more.LostAnyRecords
	s.LostMappings += more.LostMappings
	s.LostSideBand += more.LostSideBand
	s.Throttled += more.Throttled
	s.MissedPrograms += more.MissedPrograms
}

// Losses describes each kind of loss that occurred, with its cure.
func (s Stats) Losses() []string {
	var lines []string
	if s.LostSamples > 0 {
		share := 100 * float64(s.LostSamples) / float64(s.LostSamples+s.Samples)
		cause := "the kernel skipped them with no buffer full, as when a virtual machine's timer is late; lower -F"
		if s.Overflowed {
			cause = "a buffer was full; raise -m, lower -F or write to a faster disk"
		}
		what := fmt.Sprintf("samples (%.2f%%)", share)
		if s.LostAnyRecords {
			what = "samples and other records, which this kernel counts together"
		}
		lines = append(lines, fmt.Sprintf("lost %d %s: %s", s.LostSamples, what, cause))
	}
	if s.Throttled > 0 {
		often := fmt.Sprintf("%d times", s.Throttled)
		if s.Throttled == 1 {
			often = "once"
		}
		lines = append(lines, "the kernel throttled sampling "+often+"; lower -F, or raise kernel.perf_event_max_sample_rate")
	}
	for _, note := range s.notes() {
		lines = append(lines, note.Text)
	}
	if s.MissedPrograms > 0 { // a reader says so only if they have samples
		lines = append(lines, fmt.Sprintf("missed the code of %d of the BPF programs, unloaded before it could be read; any samples in them have names but no source lines", s.MissedPrograms))
	}
	return lines
}

// notes describes the losses that a reader cannot count from the kernel's records.
func (s Stats) notes() []perffile.Note {
	var notes []perffile.Note
	add := func(topic string, count uint64, format string) {
		if count > 0 {
			notes = append(notes, perffile.Note{Topic: topic, Text: fmt.Sprintf(format, count)})
		}
	}
	add(topicLostMappings, s.LostMappings, "lost %d records about processes, such as their mappings, so some user code may have no name; raise -m")
	add(topicLostSideBand, s.LostSideBand, "lost %d side-band records about BPF programs; the programs were listed again, and those that came and went meanwhile have no name")
	return notes
}
