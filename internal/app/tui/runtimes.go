package tui

import (
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/base/histogram"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

// A RunTimer times each run of one program until it is closed.
type RunTimer interface {
	Times() (*histogram.Histogram, error)
	// Added is the time by which it slows each run.
	Added() time.Duration
	Close()
}

// runTimesPage shows how long the single runs of a program take. Its timer lasts only while it is the current page.
type runTimesPage struct {
	pageBase
	id    uint32
	start func(id uint32) (RunTimer, error)

	timer RunTimer
	times *histogram.Histogram
	err   error
}

func (b *browser) showRunTimes(row *top.Program) {
	var loaded []uint32
	for _, load := range row.Loads {
		if load.ID != 0 && load.UnloadedAt == 0 {
			loaded = append(loaded, load.ID)
		}
	}
	switch {
	case b.Live == nil || b.Live.TimeRuns == nil:
		b.message = "A recording has no times of single runs; top and 'bpfprof stat -b' measure them"
	case len(loaded) == 0:
		b.message = "Only a program that is loaded can be timed"
	case len(loaded) > 1:
		b.message = "This row has several copies; m parts them"
	default:
		page := &runTimesPage{pageBase: pageBase{overlay: true}, id: loaded[0], start: b.Live.TimeRuns}
		b.push(page, "run times of "+row.Name)
	}
}

// followRunTimes stops the timer of a page that is no longer shown. No page changes during its own fetch.
func (b *browser) followRunTimes() {
	shown, _ := b.page().(*runTimesPage)
	if left := b.timedPage; left != nil && left != shown && left.timer != nil {
		timer := left.timer
		left.timer = nil
		b.commands = append(b.commands, func() tea.Msg {
			timer.Close()
			return nil
		})
	}
	b.timedPage = shown
}

func (p *runTimesPage) fetch(request) func() {
	timer := p.timer
	if timer == nil && p.err == nil {
		started, err := p.start(p.id)
		if err != nil {
			return func() { p.err = err }
		}
		timer = started
	}
	if timer == nil {
		return func() {}
	}
	times, err := timer.Times()
	return func() {
		p.timer = timer
		p.times = times
		p.err = err
	}
}

func (p *runTimesPage) press(b *browser, key string) bool {
	if key == "d" {
		b.pop()
	}
	return key == "d" || key == "/" // there is nothing to search
}

func (p *runTimesPage) searched() {}

func (p *runTimesPage) hints() []hint { return nil }

func (p *runTimesPage) draw(b *browser, height int) []string {
	switch {
	case p.err != nil:
		return explain("Its runs cannot be timed: "+p.err.Error()+".", b.width)
	case p.timer == nil:
		return explain("Attaching the probes…", b.width)
	case p.times.Count() == 0:
		return explain("It has not run since this page was opened. A run that a tail call starts is not seen.", b.width)
	}
	runs := p.times.Count()
	figure := func(name string, ns float64) string {
		return faint.text(name+" ") + bold.text(unit.Nanoseconds.Format(ns))
	}
	figures := []string{figure("mean", float64(p.times.Sum)/float64(runs))}
	for _, percent := range []float64{50, 90, 99, 99.9} {
		figures = append(figures, figure("p"+unit.Fixed(percent, -1), float64(p.times.Percentile(percent))))
	}
	figures = append(figures, figure("max", float64(p.times.Max)))
	cost := unit.Nanoseconds.Format(float64(p.timer.Added()))
	lines := []string{
		" " + strings.Join(figures, "  "),
		" " + faint.text(fmt.Sprintf("%s since this page was opened. The probes slow each by %s.", unit.Counted(runs, "run"), cost)),
		"",
	}
	for _, line := range p.times.Draw(b.width-2, max(1, height-len(lines))) {
		lines = append(lines, " "+line)
	}
	return lines
}
