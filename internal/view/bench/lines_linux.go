package bench

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/testrun"
)

// findLines gives each side its lines and functions, as shares of its time.
// A side has the programs that it reached by tail calls too.
func (m *measurement) findLines(in *input.Input, windows []window, instances []*testrun.Instance) error {
	objectOf, err := m.identify(instances)
	if err != nil {
		return err
	}
	session, err := in.Session(resolve.Options{NoStacks: true, BPFStacks: true, JoinCores: true, Inline: resolve.InlineNever})
	if err != nil {
		return err
	}
	type place struct {
		caller *resolve.Location
		helper string
	}
	sums := map[*Side]map[place]resolve.Weight{}
	err = session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		at := slices.IndexFunc(windows, func(w window) bool { return w.Start <= s.Time && s.Time <= w.End })
		if s.Load == nil || at < 0 {
			return nil
		}
		object, ours := objectOf[s.Load.ID]
		side := windows[at].trial.Sides[object]
		if !ours || side == nil {
			return nil
		}
		p := place{caller: s.Caller}
		if i := slices.IndexFunc(s.Stack, func(f resolve.Frame) bool { return f.Location == s.Caller }); i > 0 {
			p.helper = s.Stack[i-1].Name()
		}
		if sums[side] == nil {
			sums[side] = map[place]resolve.Weight{}
		}
		w := sums[side][p]
		w.Add(s.Weight())
		sums[side][p] = w
		return nil
	}})
	for side, places := range sums {
		var total resolve.Weight
		for _, w := range places {
			total.Add(w)
		}
		side.Samples = total.Samples
		lines := map[Line]*Line{}
		for p, w := range places {
			l, _ := p.caller.Line()
			key := Line{File: l.File, Number: l.Number, Text: l.Text, Function: cmp.Or(l.Function, p.caller.Function.ShortName())}
			if lines[key] == nil {
				copied := key
				lines[key] = &copied
			}
			share := float64(w.Period) / float64(total.Period)
			lines[key].Time += share
			if p.helper != "" {
				lines[key].Helpers += share
			}
		}
		for _, l := range lines {
			side.Lines = append(side.Lines, *l)
		}
		slices.SortFunc(side.Lines, func(a, b Line) int { return cmp.Compare(b.Time, a.Time) })
	}
	for _, note := range session.KernelNotes() {
		m.note("%s", note)
	}
	return err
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
