//go:build linux

package recorder

import (
	"time"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// A file gets run statistics at intervals of about a hundredth of its age, within
// these bounds, so that a short recording has many readings and a long one stays small.
const (
	readingsPerAge     = 100
	minReadingInterval = uint64(50 * time.Millisecond)
	maxReadingInterval = uint64(5 * time.Second)
)

// A runLog turns the gains of each round into the run statistics of one output.
// Its zero value suits a stream, whose reader wants every round.
type runLog struct {
	sparse bool // it is for a file

	totals   map[uint32]bpfprog.RunStats // since the output began
	span     runSpan                     // of all rounds so far
	open     *bpfprog.RunInterval        // it may take more rounds
	closed   []bpfprog.RunInterval
	closedAt uint64 // the end of the last closed interval
}

// add takes one round.
func (l *runLog) add(gains map[uint32]bpfprog.RunStats, span runSpan, unloaded []uint32) {
	if span.to != 0 {
		l.addGains(gains, span)
	}
	for _, id := range unloaded {
		delete(l.totals, id)
	}
}

func (l *runLog) addGains(gains map[uint32]bpfprog.RunStats, span runSpan) {
	if l.totals == nil {
		// An empty interval says that statistics are on, and since when.
		l.totals = map[uint32]bpfprog.RunStats{}
		l.span.from = span.from
		l.closeInterval(bpfprog.RunInterval{From: span.from, To: span.from})
	}
	l.span.to = span.to
	if len(gains) > 0 && l.open == nil {
		l.open = &bpfprog.RunInterval{From: span.from, Totals: map[uint32]bpfprog.RunStats{}}
	}
	for id, gain := range gains {
		l.totals[id] = l.totals[id].Add(gain)
		l.open.Totals[id] = l.totals[id]
		l.open.To = span.to
	}
	interval := min(max((span.to-l.span.from)/readingsPerAge, minReadingInterval), maxReadingInterval)
	switch {
	case !l.sparse:
		l.catchUp()
	case l.open != nil && span.to-l.open.From >= interval:
		l.closeInterval(*l.open)
	}
}

func (l *runLog) closeInterval(interval bpfprog.RunInterval) {
	l.closed = append(l.closed, interval)
	l.closedAt = interval.To
	l.open = nil
}

// catchUp closes intervals up to the last round, even if nothing ran.
func (l *runLog) catchUp() {
	if l.open != nil {
		l.closeInterval(*l.open)
	}
	if l.closedAt < l.span.to {
		l.closeInterval(bpfprog.RunInterval{From: l.closedAt, To: l.span.to})
	}
}

// take returns the PrivateRunStats payload that is due, or nil.
func (l *runLog) take() []byte {
	if len(l.closed) == 0 {
		return nil
	}
	payload := bpfprog.RunIntervalsPayload(l.closed...)
	l.closed = nil
	return payload
}

// finish is take for the end of the output.
func (l *runLog) finish() []byte {
	l.catchUp()
	return l.take()
}
