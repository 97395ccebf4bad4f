package bpfprog

import (
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Netlink, other processes' descriptors and the sizes of maps are slow to read.
// They are searched for a program at the Refreshes after its load whose number is
// a power of two, and for all programs at every rareSearch-th. While it may still
// be getting attached, they are also searched at each of its first eagerSearches
// and, if it is attached nowhere, at every lateSearch-th.
const (
	eagerSearches = 16
	lateSearch    = 8
	rareSearch    = 64
)

// Those searches cost more the more processes and interfaces there are. Past a
// first burst they get a fixed share of the time, however many programs come.
// Even then each is followed by a rest, or the burst would be spent before a slow
// loader has attached anything.
const (
	slowSearchRest  = 4 // times its duration
	slowSearchBurst = 5 * time.Second
	slowSearchShare = 500 // one part in
)

type slowBudget struct {
	paidAt   time.Time // when the searches so far will be within their share
	restedAt time.Time
}

func (b *slowBudget) allows(now time.Time) bool {
	return !now.Before(b.restedAt) && b.paidAt.Sub(now) <= slowSearchBurst*slowSearchShare
}

func (b *slowBudget) spend(start time.Time) {
	if b.paidAt.Before(start) {
		b.paidAt = start
	}
	took := time.Since(start)
	b.paidAt = b.paidAt.Add(took * slowSearchShare)
	b.restedAt = start.Add(took * (1 + slowSearchRest))
}

// searchSlowPlaces finds owners, the growth of maps, and attachments that have
// no link, or a link that does not say where it is, as for kprobes and
// tracepoints before Linux 6.6.
func (r *refreshRound) searchSlowPlaces(all bool) {
	w := &r.watch
	start := time.Now()
	if !all && !w.slowBudget.allows(start) {
		return
	}
	defer w.slowBudget.spend(start)
	w.refreshes++
	rare := w.refreshes%rareSearch == 0
	var network, descriptors bool
	memory := map[uint32]uint64{}
	for _, id := range slices.Sorted(maps.Keys(w.programs)) {
		p := w.programs[id]
		p.refreshes++
		regular := all || rare || p.refreshes < rareSearch && p.refreshes&(p.refreshes-1) == 0
		eager := p.refreshes <= eagerSearches && (!p.old || len(p.points) == 0)
		late := w.refreshes%lateSearch == 0 && len(p.points) == 0
		wantsPoints := !p.linked && (regular || eager || late)
		onNetwork := wantsPoints && (p.progType == TypeTC || p.progType == TypeXDP)
		onPerfEvent := wantsPoints && (p.progType == TypeKprobe || p.progType == TypeTracepoint)
		if !regular && !onNetwork && !onPerfEvent || !isLoaded(id) {
			continue
		}
		network = network || onNetwork
		wantsOwner := regular && p.needsOwner(rare)
		descriptors = descriptors || onPerfEvent || wantsOwner
		if regular && (p.refreshes > 1 || all) {
			r.refreshMapMemory(id, p, memory)
		}
	}
	if network {
		searchNetwork(func(progID uint32, point AttachPoint) { r.found(foundPoint{progID: progID, point: point}) })
	}
	if descriptors {
		r.searchDescriptors()
	}
}

// needsOwner reports whether other processes' descriptors could tell something
// new: at first, and once the loader has ended, as one does that becomes a daemon.
func (p *watchedProgram) needsOwner(recheck bool) bool {
	if p.loader == 0 {
		return p.refreshes == 1 || recheck
	}
	if errors.Is(unix.Kill(p.loader, 0), unix.ESRCH) {
		p.loader = 0
	}
	return p.loader == 0
}

func (r *refreshRound) searchDescriptors() {
	holders := findHolders(func(found foundPoint) { r.found(found) })
	for _, id := range slices.Sorted(maps.Keys(holders)) {
		p := r.watch.programs[id]
		if p == nil {
			continue
		}
		owners := holders[id]
		if i := slices.IndexFunc(owners, func(o Owner) bool { return o.PID == p.loader }); i > 0 {
			owners[0], owners[i] = owners[i], owners[0]
		}
		if !slices.Equal(owners, p.owners) {
			p.owners = owners
			encodeOwners(&r.news, id, owners)
		}
	}
}

// refreshMapMemory reports the maps of a program that have grown. read has the sizes read so far.
func (r *refreshRound) refreshMapMemory(progID uint32, p *watchedProgram, read map[uint32]uint64) {
	for mapID, reported := range p.mapMemory {
		if _, ok := read[mapID]; !ok {
			read[mapID] = readMapMemory(mapID)
		}
		if read[mapID] > reported {
			p.mapMemory[mapID] = read[mapID]
			encodeMapMemory(&r.news, progID, mapID, read[mapID])
		}
	}
}

func isLoaded(id uint32) bool {
	fd, err := OpenID(id)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}
