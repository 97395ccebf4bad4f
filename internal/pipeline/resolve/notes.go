package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// trouble collects what the user should be told.
type trouble struct {
	recorder     []perffile.Note
	damagedCount int
	firstDamage  string
}

func (t *trouble) addRecorderNote(note perffile.Note) {
	const maxNotes = 100
	if note.Topic == "missed-programs" { // only those with samples matter, and bareProgramsNote has them
		return
	}
	same := func(n perffile.Note) bool { return n == note || n.Topic == note.Topic && n.Topic != "" }
	if i := slices.IndexFunc(t.recorder, same); i >= 0 {
		t.recorder[i] = note
	} else if len(t.recorder) < maxNotes {
		t.recorder = append(t.recorder, note)
	}
}

func (t *trouble) damaged(s *Session, rec *perffile.Record, err error) {
	if t.damagedCount++; t.damagedCount > 1 {
		return
	}
	what := fmt.Sprintf("the %v record", rec.Type)
	if rec.Type == perffile.RecordPrivate {
		what = "the private record"
	} else if f, _ := rec.Feature(); rec.Type == perffile.RecordFeature {
		what = fmt.Sprintf("the %v data", f)
	}
	t.firstDamage = fmt.Sprintf("%s at offset %d cannot be read: %v", what, s.sorter.Offset(), err)
}

// failureWithoutSamples keeps a broken file from passing for an empty one.
func (s *Session) failureWithoutSamples() error {
	if s.reader.Counts()[perffile.RecordSample] > uint64(s.trouble.damagedCount) || s.totals.Samples() > 0 || s.opts.Live {
		return nil
	}
	if reason := s.reader.Incomplete(); reason != "" {
		return fmt.Errorf("the recording is incomplete, with no sample up to offset %d: %s", s.reader.Offset(), reason)
	}
	if s.trouble.damagedCount > 0 {
		return errors.New("the recording is damaged, and has no readable sample: " + s.trouble.firstDamage)
	}
	return nil
}

// Notes says what is missing or unknown so far, each with its cause and its cure.
func (s *Session) Notes() []string {
	notes := s.FileNotes()
	said := map[string]bool{}
	for _, note := range s.trouble.recorder {
		notes, said[note.Topic] = append(notes, note.Text), true
	}
	for _, note := range []perffile.Note{
		{Topic: perffile.TopicLost, Text: s.lossNote()},
		{Topic: perffile.TopicThrottled, Text: s.throttledNote()},
		{Topic: perffile.TopicKernelSymbols, Text: s.kernel.symbols.Unnamed()},
		{Topic: perffile.TopicBPFCode, Text: s.namelessCodeNote()},
		{Topic: perffile.TopicBPFCode, Text: s.bareProgramsNote()},
		{Topic: "hook-stacks", Text: s.partialHooksNote()},
		{Topic: "cut-stacks", Text: s.cutStacksNote()},
		{Topic: "untimed-runs", Text: s.untimedRunsNote()},
		{Topic: "tracepoint-formats", Text: s.tracepoints.problem},
	} {
		if note.Text != "" && !said[note.Topic] {
			notes = append(notes, note.Text)
		}
	}
	return slices.Concat(notes, s.TimeNotes(), s.kernel.symbols.Problems(), s.unseenBPFNotes(), s.bpfObjectNotes(s.opts.BPFObjects), s.user.notes())
}

// KernelNotes is Notes without those about user code.
func (s *Session) KernelNotes() []string {
	user := s.user.notes()
	return slices.DeleteFunc(s.Notes(), func(note string) bool { return slices.Contains(user, note) })
}

// FileNotes returns those of Notes that concern the file: parts that are missing, damaged or skipped.
func (s *Session) FileNotes() []string {
	var notes []string
	if reason := s.reader.Incomplete(); reason != "" {
		notes = append(notes, "the recording is incomplete: "+reason+". Every whole record in it was used")
	}
	notes = append(notes, s.reader.Warnings()...)
	if t := s.trouble; t.damagedCount > 0 {
		notes = append(notes, fmt.Sprintf("the recording is damaged, and %s skipped; %s", counted(uint64(t.damagedCount), "record was", "records were"), t.firstDamage))
	}
	counts := s.reader.Counts()
	if counts[perffile.RecordAuxtrace] > 0 {
		notes = append(notes, "skipped the hardware trace (such as Intel PT) in this recording; 'perf inject --itrace' turns it into samples")
	}
	var unknown []string
	for _, typ := range slices.Sorted(maps.Keys(counts)) {
		if !typ.Known() && len(unknown) < 8 {
			unknown = append(unknown, fmt.Sprintf("%d of type %d", counts[typ], uint32(typ)))
		}
	}
	if len(unknown) > 0 {
		notes = append(notes, "skipped records that bpfprof does not decode: "+strings.Join(unknown, ", "))
	}
	return notes
}

func counted(n uint64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (s *Session) throttledNote() string {
	if s.totals.Throttled == 0 {
		return ""
	}
	return fmt.Sprintf("the kernel throttled sampling %s, so busy code may be undercounted; record with a lower -F",
		counted(s.totals.Throttled, "time", "times"))
}

func (s *Session) bareProgramsNote() string {
	if s.totals.bareBPF == 0 || s.totals.lastBare.Program() != nil {
		return ""
	}
	return fmt.Sprintf("%s in BPF programs, such as %s, whose code and source lines the recording lacks; bpfprof saves them when it runs as root and without --no-bpf-event",
		counted(s.totals.bareBPF, "sample is", "samples are"), s.totals.lastBare.Name())
}

// unseenBPFNotes explains BPF time that the samples cannot show.
func (s *Session) unseenBPFNotes() []string {
	var notes []string
	var interpreted uint64
	for _, e := range s.totals.events {
		interpreted += e.Interpreter.Samples
	}
	if interpreted > 0 {
		notes = append(notes, fmt.Sprintf("%s in the BPF interpreter (%s), where programs and lines cannot be told apart; "+
			"run 'sysctl net.core.bpf_jit_enable=1' and load the programs again", counted(interpreted, "sample is", "samples are"), interpreterSymbol))
	}
	if !slices.ContainsFunc(s.header.Events, func(e *perffile.Event) bool { return e.Attr.IsClock() }) {
		return notes
	}
	unseen := slices.DeleteFunc(slices.Clone(s.programs.all), func(l *Load) bool { return !l.RunsUnseen() })
	if len(unseen) > 0 {
		// Some of a scheduler's programs run with interrupts on, and are no example.
		load := slices.MinFunc(unseen, func(a, b *Load) int { return cmp.Compare(a.Samples, b.Samples) })
		cure := "time them with --bpf-stats, or record with -e cycles where there is a PMU (on arm64, boot with irqchip.gicv3_pseudo_nmi=1)"
		if s.Catalog().RunStatsOn() {
			cure = "the table of programs has the time that the kernel counted for them"
		}
		notes = append(notes, fmt.Sprintf("a timer cannot sample programs that run with interrupts off, such as %s (%s), so their time shows on other code; %s",
			load.Name(), cmp.Or(load.Attach(), load.Type()), cure))
	}
	return notes
}

// RunsUnseen reports whether the program may have run where a timer cannot sample it.
func (l *Load) RunsUnseen() bool {
	// Loaders try the kernel's features with programs that they drop at once.
	isTrial := l.Attach() == "" && l.UnloadedAt != 0 && l.UnloadedAt-l.LoadedAt < uint64(100*time.Millisecond)
	return !isTrial && l.TimerBlind()
}

// RunStatsFollow reports whether the run statistics can be limited to some times. No times stand for all.
func (s *Session) RunStatsFollow(times []TimeRange) bool {
	_, _, timed := s.Catalog().RunStatsSpan()
	return timed || len(times) == 0
}

func (s *Session) untimedRunsNote() string {
	if !s.Catalog().RunStatsOn() || s.RunStatsFollow(s.opts.Filter.Times) {
		return ""
	}
	return "the run statistics of this recording are totals without times, so with --time they are left out; a new recording has times"
}
