package top

import (
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

const (
	// ownersLast is how long the owners found are believed. Meanwhile a new program has its loader.
	ownersLast = time.Minute
	// ownersRest keeps searches to a thousandth of the time.
	ownersRest = 1000
)

// ownerSearch finds out who holds the programs, in the background.
type ownerSearch struct {
	find      func() map[uint32][]bpfprog.Owner
	byProgram map[uint32][]bpfprog.Owner

	running       chan foundOwners
	serial        uint32 // of the newest load at the last search
	rested, stale time.Time
}

type foundOwners struct {
	byProgram map[uint32][]bpfprog.Owner
	took      time.Duration
}

// refresh takes the result of the last search, and starts the next if it is time.
func (s *ownerSearch) refresh(loads []*resolve.Load) {
	now := time.Now()
	select {
	case found := <-s.running:
		s.byProgram, s.running = found.byProgram, nil
		s.rested, s.stale = now.Add(ownersRest*found.took), now.Add(ownersLast)
	default:
	}
	wanted := func(l *resolve.Load) bool {
		return l.UnloadedAt == 0 && (l.Serial > s.serial && l.Loader == nil || now.After(s.stale))
	}
	if s.find == nil || s.running != nil || now.Before(s.rested) || !slices.ContainsFunc(loads, wanted) {
		return
	}
	result := make(chan foundOwners, 1)
	s.running, s.serial = result, loads[len(loads)-1].Serial
	go func() { result <- foundOwners{s.find(), time.Since(now)} }()
}
