package bench

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/testrun"
)

// findLines gives each side its lines, with those of the programs that it reached by tail calls.
func (m *measurement) findLines(in *input.Input, windows []window, instances []*testrun.Instance) error {
	objectOf, err := m.identify(instances)
	if err != nil {
		return err
	}
	session, err := in.Session(resolve.Options{NoStacks: true, BPFStacks: true, JoinCores: true, Inline: resolve.InlineNever})
	if err != nil {
		return err
	}
	// Old and new may have the same code from different sources, so neither may stand in for the other.
	session.Catalog().FindOriginsWith(func(p *bpfprog.Program) (*bpfprog.Origins, error) {
		debug := m.objects[objectOf[p.ID]].Debug
		if debug == nil {
			return nil, errors.New("it has no lines")
		}
		origins, _, err := bpfobj.Explain(p, []*bpfobj.Object{debug})
		return origins, err
	})
	ledgers := make([]ledger.Ledger, len(windows))
	for i := range ledgers {
		ledgers[i].KeepLines = true
	}
	err = session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		if i := slices.IndexFunc(windows, func(w window) bool { return w.Start <= s.Time && s.Time <= w.End }); i >= 0 {
			ledgers[i].Add(s)
		}
		return nil
	}})
	if err != nil {
		return err
	}
	loads := make([][]*resolve.Load, len(instances))
	for _, load := range session.Loads() {
		if object, ours := objectOf[load.ID]; ours {
			loads[object] = append(loads[object], load)
		}
	}
	var total uint64
	for i, w := range windows {
		for _, object := range w.trial.objects {
			side := w.trial.Sides[object]
			side.setLines(ledgers[i].Lines(loads[object]...))
			total += side.Samples
			if m.objects[object].Debug == nil {
				m.note("%s has no source lines; compile it with -g", side.Object)
			}
		}
	}
	if total == 0 {
		m.note("there are no hot lines, because no sample fell into a program: %s",
			cmp.Or(strings.Join(session.KernelNotes(), "; "), "a longer --duration takes more"))
	}
	return nil
}

// identify returns the object of each loaded program, by its id.
func (m *measurement) identify(instances []*testrun.Instance) (map[uint32]int, error) {
	objectOf := map[uint32]int{}
	for i, instance := range instances {
		for name, program := range instance.Programs() {
			id, err := program.ID()
			if err != nil {
				return nil, err
			}
			objectOf[id] = i
			for _, t := range m.trials {
				if t.Sides[i] != nil && t.Sides[i].Name == name {
					t.Sides[i].ID = id
				}
			}
		}
	}
	return objectOf, nil
}

// setLines gives lines their shares of the side's time, which is not known yet.
func (s *Side) setLines(lines []ledger.Line) {
	var whole resolve.Weight
	for _, line := range lines {
		whole.Add(line.Total())
	}
	s.Samples = whole.Samples
	for _, line := range lines {
		s.Lines = append(s.Lines, Line{
			File: line.File, Number: line.Number, Function: line.Function, Text: strings.TrimSpace(safetext.Untab(line.Text)),
			Time:    float64(line.Total().Period) / float64(whole.Period),
			Helpers: float64(line.Helpers.Period) / float64(whole.Period),
			Callee:  line.Callee,
		})
	}
}
