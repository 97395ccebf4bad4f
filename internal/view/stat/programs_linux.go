package stat

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/source/runprobe"
)

// A survey measures BPF programs.
type survey struct {
	*Options
	session  *runprobe.Session
	counters []*perfevent.Counter
	began    bool

	figures []runprobe.Figures // the dearest first
	shares  []perfevent.Count  // of each counter, over all CPUs: for how much of the span it ran
	span    span
	printer *printer
	said    map[string]bool // notes
}

func measurePrograms(o *Options, groups []recorder.CountedGroup) (status int, err error) {
	r, err := newRun(o, recorder.Target{All: true}, groups)
	if err != nil {
		return 0, err
	}
	defer r.counting.Close()
	s := &survey{Options: o, printer: &printer{Options: o}, said: map[string]bool{}}
	for _, group := range r.counting.Groups {
		s.counters = append(s.counters, group...)
	}
	for _, counter := range s.counters {
		if counter.Type == perfevent.TypeTool || counter.Shared {
			return 0, fmt.Errorf("%s is not counted CPU by CPU, so it cannot be counted inside a BPF program", counter.Name)
		}
	}
	// They run all the time, and the probes take differences.
	if err := r.counting.Switch(true); err != nil {
		return 0, err
	}
	s.session, err = runprobe.Open(runprobe.Options{Programs: o.Programs, Counters: s.counters, Await: r.command != nil, Notify: o.Notify})
	if err != nil {
		return 0, err
	}
	defer s.session.Close()
	r.pace = s.session.Pace()
	if err := r.measure(s); err != nil {
		return r.status, err
	}
	if !r.cutShort && (len(s.figures) > 0 || s.session.Unmatched() == nil) {
		err = s.endInterval(r.last)
	}
	return r.status, cmp.Or(err, s.session.Unmatched())
}

func (s *survey) begin() error {
	s.began = true
	return cmp.Or(s.takeShares(), s.session.Start())
}

func (s *survey) takeShares() error {
	s.shares = make([]perfevent.Count, len(s.counters))
	for event, counter := range s.counters {
		for i := range counter.Openings {
			gain, err := counter.Openings[i].Advance()
			if err != nil {
				return err
			}
			s.shares[event] = s.shares[event].Add(gain)
		}
	}
	return nil
}

func (s *survey) follow() error { return s.session.Follow() }

func (s *survey) take(bool) (err error) {
	s.figures, err = s.session.Advance()
	if !s.began {
		for i, f := range s.figures {
			s.figures[i] = runprobe.Figures{Program: f.Program}
		}
	}
	slices.SortStableFunc(s.figures, func(a, b runprobe.Figures) int { return cmp.Compare(b.RunTime, a.RunTime) })
	return cmp.Or(err, s.takeShares())
}

// endInterval also prints the whole of a run without intervals.
func (s *survey) endInterval(ended span) error {
	s.span = ended
	switch s.Format {
	case Document:
		return s.writeDocument()
	case Text:
		return s.writeText()
	}
	return s.printer.print(s.sums())
}

// count returns an event's count inside a program, and false if it is unknown.
func (s *survey) count(f *runprobe.Figures, event int) (perfevent.Count, bool) {
	if f.Times == nil || s.counters[event].Unsupported {
		return perfevent.Count{}, false
	}
	count := s.shares[event]
	count.Value = f.Events[event]
	if !s.NoScale {
		count = count.Scaled()
	}
	return count, count.Running > 0 && (f.Runs == 0 || timedRuns(f) > 0)
}

// sums adds up the programs, as perf's layouts do. Without events they show the runs and their time.
func (s *survey) sums() result {
	sum := result{span: s.span}
	for event, counter := range s.counters {
		r := row{Counter: counter}
		for i := range s.figures {
			if count, known := s.count(&s.figures[i], event); known {
				count.Value += r.Value
				r.Count = count
			}
		}
		r.mean = float64(r.Value)
		sum.rows = append(sum.rows, r)
	}
	if len(s.counters) > 0 {
		return sum
	}
	var runs, runTime uint64
	for _, f := range s.figures {
		runs += f.Runs
		runTime += f.RunTime
	}
	sum.rows = []row{s.ownRow("runs", "", runs), s.ownRow("run_time", "ns", runTime)}
	return sum
}

func (s *survey) ownRow(name, unit string, value uint64) row {
	event := &perfevent.Event{Selector: perfevent.Selector{Name: name, Type: perfevent.TypeTool}}
	event.Attr.Type = perfevent.TypeTool
	length := uint64(s.span.length)
	return row{
		Counter: &perfevent.Counter{Event: event, Traits: perfevent.Traits{Unit: unit, Scale: 1}},
		Count:   perfevent.Count{Value: value, Enabled: length, Running: length},
		mean:    float64(value),
	}
}

func timedRuns(f *runprobe.Figures) uint64 {
	if f.Times == nil {
		return 0
	}
	return f.Times.Count()
}

func (s *survey) perSecond(runs uint64) float64 {
	if s.span.length <= 0 {
		return 0
	}
	return float64(runs) / s.span.length.Seconds()
}

// notesOn says what a program's figures lack, in words that hold for any program.
func notesOn(f *runprobe.Figures) (notes []string) {
	untimed := f.Runs > timedRuns(f)
	switch {
	case f.Refusal != nil:
		notes = append(notes, "only runs and their mean are known, from run statistics: "+f.Refusal.Error())
	case untimed && f.Late:
		notes = append(notes, "runs that came before the probes are counted, but are in no percentile or event; load the program first to time them all")
	case untimed:
		notes = append(notes, "runs that interrupted a probe, or met too many others in progress, are counted, but are in no percentile or event")
	}
	if f.Incomplete {
		notes = append(notes, "it was loaded after the start, and its first runs may be missing; -b all counts from the load")
	}
	if f.TailCalled {
		notes = append(notes, "runs that a tail call starts are not seen here: their time is part of the calling program's")
	}
	return notes
}
