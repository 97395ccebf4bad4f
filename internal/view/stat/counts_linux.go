package stat

import (
	"math"
	"os"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A row is one event's count, on one CPU or on all.
type row struct {
	*perfevent.Counter
	perfevent.Count
	cpu    int
	cgroup string
	group  int     // the number of its group, from 1, or 0 if it is alone
	noise  float64 // the standard error of repeated runs, in percent
	mean   float64 // of Value over the runs
}

func (r *row) wasCounted() bool { return r.Enabled > 0 && r.Running > 0 }

// amount is the count in the event's unit.
func (r *row) amount() float64 { return r.mean * r.Scale }

// A result is what one run or interval counted, or the mean of several runs.
type result struct {
	span
	rows  []row
	times []float64        // of each run, in seconds
	usage *os.ProcessState // of a single command that is itself the target
}

func count(o *Options, groups []recorder.CountedGroup) (status int, err error) {
	p := &printer{Options: o}
	var results []result
	for o.Repeat == 0 || len(results) < o.Repeat {
		r, counted, err := countOnce(o, groups, p)
		if err != nil {
			return 0, err
		}
		status = r.status
		switch {
		case r.cutShort:
			return status, nil
		case o.Repeat == 0:
			err = p.print(counted)
		case !r.interrupted || len(results) == 0: // half a run would spoil the mean
			results = append(results, counted)
		}
		if err != nil {
			return status, err
		}
		if r.interrupted {
			break
		}
	}
	if len(results) == 0 {
		return status, nil
	}
	return status, p.print(average(results))
}

func countOnce(o *Options, groups []recorder.CountedGroup, p *printer) (*run, result, error) {
	r, err := newRun(o, o.Target, groups)
	if err != nil {
		return nil, result{}, err
	}
	defer r.counting.Close()
	t := &tally{run: r, groups: groups, printer: p}
	if o.PerCPU {
		t.cpus, err = t.countedCPUs()
		if err != nil {
			return nil, result{}, err
		}
	}
	if err := r.measure(t); err != nil {
		return nil, result{}, err
	}
	var usage *os.ProcessState
	if r.command != nil && !o.isCPUWide() && len(o.Target.PIDs)+len(o.Target.TIDs) == 0 {
		usage = r.command.ProcessState
	}
	return r, t.result(r.last, usage), nil
}

// A tally turns a run's counters into rows.
type tally struct {
	*run
	groups  []recorder.CountedGroup
	printer *printer
	cpus    []int // with PerCPU
	rows    []row
}

func (t *tally) countedCPUs() ([]int, error) {
	online, err := perfevent.OnlineCPUs()
	return slices.DeleteFunc(online, func(cpu int) bool { return t.Target.CPUs != nil && !slices.Contains(t.Target.CPUs, cpu) }), err
}

func (t *tally) begin() error { return t.counting.Switch(true) }

func (*tally) follow() error { return nil }

func (t *tally) take(last bool) error {
	if last {
		if err := t.counting.Switch(false); err != nil {
			return err
		}
	}
	t.rows = nil
	for i, group := range t.counting.Groups {
		for _, counter := range group {
			model := row{Counter: counter, cpu: perfevent.AnyCPU, cgroup: t.groups[i].Cgroup}
			if len(group) > 1 {
				model.group = i + 1
			}
			if err := t.addRows(model); err != nil {
				return err
			}
		}
	}
	return nil
}

// addRows scales each opening by itself, since each has had its own share of a PMU.
func (t *tally) addRows(model row) error {
	byCPU := map[int]perfevent.Count{}
	for i := range model.Openings {
		opening := &model.Openings[i]
		gain, err := opening.Advance()
		if err != nil {
			return err
		}
		if !t.NoScale {
			gain = gain.Scaled()
		}
		byCPU[opening.CPU] = byCPU[opening.CPU].Add(gain)
		model.Count = model.Add(gain)
	}
	if !t.PerCPU {
		t.rows = append(t.rows, model)
		return nil
	}
	for i, cpu := range t.cpus {
		if model.CPUs != nil && !slices.Contains(model.CPUs, cpu) || model.Type == perfevent.TypeTool && i > 0 {
			continue
		}
		model.cpu = cpu
		model.Count = byCPU[cpu]
		t.rows = append(t.rows, model)
	}
	return nil
}

func (t *tally) endInterval(s span) error { return t.printer.print(t.result(s, nil)) }

func (t *tally) result(s span, usage *os.ProcessState) result {
	for i := range t.rows {
		r := &t.rows[i]
		if r.Type == perfevent.TypeTool {
			r.Count = t.toolCount(r.Config, s, usage)
		}
		r.mean = float64(r.Value)
	}
	return result{span: s, rows: t.rows, times: []float64{s.length.Seconds()}, usage: usage}
}

// toolCount is zero, and so not counted, for a command's CPU time unless the figures cover its whole life.
func (t *tally) toolCount(config uint64, s span, usage *os.ProcessState) perfevent.Count {
	var value time.Duration
	switch {
	case config == perfevent.ToolDuration:
		value = s.length
	case usage == nil || t.Interval > 0 || t.Delay > 0:
		return perfevent.Count{}
	case config == perfevent.ToolUserTime:
		value = usage.UserTime()
	default:
		value = usage.SystemTime()
	}
	return perfevent.Count{Value: uint64(value), Enabled: uint64(s.length), Running: uint64(s.length)}
}

// average returns the mean of runs that have the same rows.
func average(results []result) result {
	if len(results) == 1 {
		return results[0]
	}
	mean := result{rows: slices.Clone(results[0].rows)}
	for _, r := range results {
		mean.times = append(mean.times, r.times...)
	}
	seconds, _ := meanAndError(mean.times)
	mean.length = time.Duration(seconds * float64(time.Second))
	for i := range mean.rows {
		var values []float64
		var sum perfevent.Count
		for _, r := range results {
			if i < len(r.rows) && r.rows[i].wasCounted() {
				values = append(values, r.rows[i].mean)
				sum = sum.Add(r.rows[i].Count)
			}
		}
		if len(values) == 0 {
			continue
		}
		r := &mean.rows[i]
		r.Enabled = sum.Enabled / uint64(len(values))
		r.Running = sum.Running / uint64(len(values))
		value, deviation := meanAndError(values)
		r.mean = value
		r.noise = percentOf(deviation, value)
	}
	return mean
}

// meanAndError returns the mean and its standard error.
func meanAndError(values []float64) (mean, deviation float64) {
	n := float64(len(values))
	var sum, squares float64
	for _, value := range values {
		sum += value
	}
	mean = sum / n
	if n < 2 {
		return mean, 0
	}
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	return mean, math.Sqrt(squares / (n - 1) / n)
}

func percentOf(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return 100 * part / whole
}
