package resolve

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// trouble collects what the user should be told.
type trouble struct {
	recorder     []perffile.Note
	damagedCount int
	firstDamage  string
}

func (t *trouble) addRecorderNote(note perffile.Note) {
	const maxNotes = 100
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
		{Topic: perffile.TopicLost, Text: s.lostNote()},
		{Topic: perffile.TopicThrottled, Text: s.throttledNote()},
		{Topic: perffile.TopicKernelSymbols, Text: s.kernel.symbols.Unnamed()},
		{Topic: perffile.TopicBPFCode, Text: s.unknownCodeNote()},
		{Topic: perffile.TopicBPFCode, Text: s.bareProgramsNote()},
		{Topic: "tracepoint-formats", Text: s.tracepoints.problem},
	} {
		if note.Text != "" && !said[note.Topic] {
			notes = append(notes, note.Text)
		}
	}
	return slices.Concat(notes, s.kernel.symbols.Problems(), s.unseenBPFNotes(), s.user.notes())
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

func (s *Session) lostNote() string {
	t := &s.totals
	if t.Lost()+t.LostSideBand == 0 {
		return ""
	}
	lost := counted(t.Lost(), "sample", "samples")
	if t.LostRecords+t.LostSideBand == 0 {
		return "the kernel lost " + lost + " without reporting a full buffer; record with a lower -F"
	}
	if t.LostSideBand > 0 {
		lost += " and " + counted(t.LostSideBand, "side-band record", "side-band records")
	}
	return "the kernel lost " + lost + "; record with a larger -m or a lower -F"
}

func (s *Session) throttledNote() string {
	if s.totals.Throttled == 0 {
		return ""
	}
	return fmt.Sprintf("the kernel throttled sampling %s, so busy code may be undercounted; record with a lower -F",
		counted(s.totals.Throttled, "time", "times"))
}

func (s *Session) unknownCodeNote() string {
	if s.totals.unknownKernel == 0 || s.kernel.symbols.Unnamed() != "" {
		return ""
	}
	return fmt.Sprintf("%s in kernel code that the recording does not describe, such as a BPF program that it did not see loaded; "+
		"bpfprof follows them all when it runs as root and without --no-bpf-event", counted(s.totals.unknownKernel, "sample is", "samples are"))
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
	for _, load := range s.programs.all {
		// Loaders try the kernel's features with programs that they drop at once.
		isTrial := load.Attach() == "" && load.UnloadedAt != 0 && load.UnloadedAt-load.LoadedAt < uint64(100*time.Millisecond)
		if p := load.Program(); p != nil && !isTrial && s.runsUninterrupted(p) {
			return append(notes, fmt.Sprintf("a timer cannot sample programs that run with interrupts off, such as %s (%s), so their time shows on other code; "+
				"record with -e cycles where there is a PMU (on arm64, boot with irqchip.gicv3_pseudo_nmi=1), or time them with --bpf-stats", load.Name(), cmp.Or(p.Attach, p.Type.String())))
		}
	}
	return notes
}

// uninterruptedHooks are common tracepoints that fire with interrupts off.
var uninterruptedHooks = []string{
	"sched_switch", "sched_wakeup", "sched_wakeup_new", "sched_waking", "irq_handler_entry", "irq_handler_exit",
	"hrtimer_expire_entry", "hrtimer_expire_exit", "cpu_idle",
}

func (s *Session) runsUninterrupted(p *bpfprog.Program) bool {
	onArm := s.header.Arch == "aarch64" || s.header.Arch == "arm64"
	return p.Type == bpfprog.TypePerfEvent || strings.Contains(p.Attach, "sched_ext") || slices.Contains(uninterruptedHooks, path.Base(p.Attach)) ||
		p.Type == bpfprog.TypeKprobe && onArm && !strings.HasPrefix(p.Attach, "u")
}
