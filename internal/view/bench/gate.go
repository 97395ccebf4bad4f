package bench

import (
	"errors"
	"fmt"
)

// Gate returns a line for each program that is surely more than limit percent slower,
// and notes on those that it could not judge so finely. It is an error if no pair was timed.
func (r *Result) Gate(limit float64) (failures, notes []string, err error) {
	compared := false
	for _, p := range r.Programs {
		if p.Change == nil {
			notes = append(notes, fmt.Sprintf("--fail-slower does not cover %s: %s", p.Name, p.whyNotCompared()))
			continue
		}
		compared = true
		if p.Change.Low > limit {
			failures = append(failures, fmt.Sprintf("%s: %s to %s ns a run, %s",
				p.Name, nanoseconds(p.Sides[0].Time.Value), nanoseconds(p.Sides[1].Time.Value), changeText(*p.Change)))
		} else if p.Change.High-p.Change.Low > limit {
			notes = append(notes, fmt.Sprintf("%s: the interval, %s, is wider than --fail-slower %g; a change of %.2f%% could have been found, and a longer --duration finds less",
				p.Name, changeRange(*p.Change), limit, detectable(*p.Change, limit)))
		}
	}
	if !compared {
		return nil, nil, errors.New("--fail-slower has nothing to compare: no program that can be test-run has the same name in both objects")
	}
	return failures, notes, nil
}

func (p *Program) whyNotCompared() string {
	if p.NotRun != "" {
		return p.NotRun
	}
	return "only one of the objects has it"
}
