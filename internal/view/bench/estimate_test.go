package bench

import (
	"math"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/model/noise"
)

func TestInterruptionsAreLeftOutAndRecurringWorkIsKept(t *testing.T) {
	var rounds [][]float64
	for i := range 60 {
		round := []float64{100, 200}
		if i%3 == 0 {
			round[1] += 90 // the second program's own doing
		}
		rounds = append(rounds, round)
	}
	rounds = append(rounds, []float64{3e6, 200}, []float64{100, 4e6}, []float64{130, 200})
	if got := undisturbed(rounds); got[0] != 100 || got[1] != 230 {
		t.Errorf("got %v, want 100 and 230", got)
	}
}

func TestOneUndisturbedRoundIsEnough(t *testing.T) {
	if got := undisturbed([][]float64{{5e7, 200}, {100, 200}, {4e6, 3e6}, {4e6, 200}, {100, 4e6}}); got[0] != 100 || got[1] != 200 {
		t.Errorf("got %v, want 100 and 200", got)
	}
}

func TestDriftThatBothSidesMeetIsNoNoise(t *testing.T) {
	change := changeOf([]float64{100, 150, 200, 120}, []float64{102, 153, 204, 122.4})
	if math.Abs(change.Low-2) > 1e-6 || math.Abs(change.High-2) > 1e-6 {
		t.Errorf("got %+v, want 2%%", change)
	}
}

func TestAProgramAsShortAsAnEmptyOneCanBeCompared(t *testing.T) {
	nothing := []float64{-0.2, 0.1, 0, -0.1, 0.2, 0}
	if got := changeOf(nothing, []float64{0.1, -0.1, 0.2, 0, -0.2, 0}); got.Low > 0 || got.High < 0 {
		t.Errorf("two empty programs differ by %+v", got)
	}
	if got := changeOf(nothing, []float64{50, 51, 50, 49, 50, 50}); got.Low < 100 || math.IsInf(got.High, 0) {
		t.Errorf("50 ns more is a change of %+v", got)
	}
}

func TestTheGateFailsOnlyWhatIsSureAndSaysWhatItCouldMiss(t *testing.T) {
	pair := func(name string, change noise.Interval) *Program {
		side := &Side{Time: &noise.Interval{Value: 100}}
		return &Program{Name: name, Change: &change, Sides: []*Side{side, side}}
	}
	result := Result{Programs: []*Program{
		pair("sure", noise.Interval{Value: 3, Low: 1.1, High: 4.9}),
		pair("unsure", noise.Interval{Value: 3, Low: 0.9, High: 5.1}),
		pair("steady", noise.Interval{Value: 0, Low: -0.1, High: 0.1}),
	}}
	failures, notes, err := result.Gate(1)
	if err != nil || len(failures) != 1 || !strings.HasPrefix(failures[0], "sure:") {
		t.Errorf("got %q, %v", failures, err)
	}
	if len(notes) != 1 || !strings.HasPrefix(notes[0], "unsure:") || !strings.Contains(notes[0], "a change of 3.92% could have been found") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestLinesAreMatchedAcrossAnEditThatMovesThem(t *testing.T) {
	line := func(number int, text string, time float64) Line {
		return Line{File: "a.c", Number: number, Function: "f", Text: text, Time: time}
	}
	side := func(time float64, lines ...Line) *Side {
		return &Side{Time: &noise.Interval{Value: time}, Samples: 2000, Lines: lines}
	}
	p := Program{Change: &noise.Interval{Value: 45, Low: 44, High: 46}, Sides: []*Side{
		side(100, line(10, "steady()", 60), line(11, "loop(4)", 40)),
		side(145, line(14, "loop(7)", 70), line(13, "steady()", 61), line(20, "added()", 14)),
	}}
	got := p.changedLines()
	if len(got) != 2 || got[0].before.Text != "loop(4)" || got[0].amount() != 30 || got[1].line().Text != "added()" {
		t.Errorf("got %+v", got)
	}
}
