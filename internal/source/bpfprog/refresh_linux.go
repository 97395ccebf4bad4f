package bpfprog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/payload"
)

// A program's attach point is looked for in the slow places, netlink and other
// processes' descriptors, at each of the first Refreshes after its load, and then
// at the 32nd and the 64th.
const eagerSlowSearches, lastSlowSearch = 16, 64

// Those searches cost more the more processes and interfaces there are. Past a
// first burst they get a fixed share of the time, however many programs come.
// Even then each is followed by a rest, or the burst would be spent before a slow
// loader has attached anything.
const (
	slowSearchRest  = 4 // times its duration
	slowSearchBurst = 5 * time.Second
	slowSearchShare = 500 // one part in
)

// watcher remembers what has been reported about things that change after load.
type watcher struct {
	programs   map[uint32]*watchedProgram
	progArrays map[uint32]Map
	lastLinkID uint32
	added      int // programs since the last Refresh
	pruneAt    int // the number of programs at which unloaded ones are dropped
	// slowPaidAt is when the slow searches so far will be within their share.
	slowPaidAt   time.Time
	slowRestedAt time.Time
}

type watchedProgram struct {
	name      string
	progType  ProgType
	target    target
	points    []string // sorted
	refreshes int
}

func (w *watcher) add(p *Program) {
	// Clones let go of the BTF that the names point into.
	setIn(&w.programs, p.ID, &watchedProgram{name: strings.Clone(p.Name), progType: p.Type, target: p.target})
	for _, m := range p.Maps {
		if m.Type == mapTypeProgArray {
			setIn(&w.progArrays, m.ID, m)
		}
	}
	w.added++
}

func (w *watcher) prune() {
	if len(w.programs) < w.pruneAt {
		return
	}
	if ids, err := IDs(); err == nil {
		maps.DeleteFunc(w.programs, func(id uint32, _ *watchedProgram) bool {
			_, loaded := slices.BinarySearch(ids, id)
			return !loaded
		})
	}
	w.pruneAt = 2*len(w.programs) + 64
}

// Refresh looks for what is set up after a program is loaded: attach points,
// tail-call targets and trampolines. It returns a PrivateProgram payload with
// the news about fetched programs, or nil. When nothing was loaded lately it
// costs a few system calls and a lookup for each slot of a program array.
func (f *Fetcher) Refresh() []byte {
	w := &f.watch
	w.prune()
	e := payload.New()
	changed := map[uint32]bool{}
	found := func(progID uint32, point string) {
		p := w.programs[progID]
		if p == nil || point == "" {
			return
		}
		if i, known := slices.BinarySearch(p.points, point); !known {
			p.points = slices.Insert(p.points, i, point)
			changed[progID] = true
		}
	}
	f.searchLinks(found, &e)
	w.searchSlowPlaces(found)
	for _, id := range slices.Sorted(maps.Keys(changed)) {
		points := w.programs[id].points
		if len(points) == 1 {
			encodeAttach(&e, id, points[0])
		} else {
			encodeAttach(&e, id, fmt.Sprintf("%s +%d", points[0], len(points)-1))
		}
	}
	f.refreshTailCalls(&e)
	if w.added == 0 {
		f.kernelBTFs = nil
	}
	w.added = 0
	if e.Empty() {
		return nil
	}
	return e
}

// searchLinks reads new links, and all links if a new program may have taken
// over an old one.
func (f *Fetcher) searchLinks(found func(uint32, string), e *payload.Encoder) {
	w := &f.watch
	if w.added > 0 {
		w.lastLinkID = 0
	}
	ids, _ := listIDs(unix.BPF_LINK_GET_NEXT_ID, w.lastLinkID) // kernels before 5.8 have no list
	settled := true
	for _, id := range ids {
		err := withObject(unix.BPF_LINK_GET_FD_BY_ID, id, func(fd int) error { // it may be gone by now
			l := link{fd: fd}
			if err := objectInfo(fd, l.info[:]); err != nil {
				return err
			}
			p := w.programs[l.progID()]
			if p == nil {
				return nil
			}
			point, trampoline := f.describeLink(&l, p)
			if trampoline.trampoline != 0 && !slices.Contains(p.points, point) {
				encodeTrampoline(e, trampoline)
			}
			found(l.progID(), point)
			return nil
		})
		// A link that is still being attached cannot be opened yet: come back to it.
		if settled = settled && !errors.Is(err, unix.EAGAIN); settled {
			w.lastLinkID = id
		}
	}
}

// searchSlowPlaces finds attachments that have no link, or a link that does not
// say where it is, as for kprobes and tracepoints before Linux 6.6.
func (w *watcher) searchSlowPlaces(found func(uint32, string)) {
	start := time.Now()
	if start.Before(w.slowRestedAt) || w.slowPaidAt.Sub(start) > slowSearchBurst*slowSearchShare {
		return
	}
	var network, perf bool
	for id, p := range w.programs {
		p.refreshes++
		if len(p.points) > 0 || p.refreshes > lastSlowSearch || p.refreshes > eagerSlowSearches && p.refreshes&(p.refreshes-1) != 0 {
			continue
		}
		network = network || (p.progType == typeTC || p.progType == typeXDP) && isLoaded(id)
		perf = perf || (p.progType == TypeKprobe || p.progType == typeTracepoint) && isLoaded(id)
	}
	if network {
		searchNetwork(found)
	}
	if perf {
		searchPerfEvents(found)
	}
	if w.slowPaidAt.Before(start) {
		w.slowPaidAt = start
	}
	took := time.Since(start)
	w.slowPaidAt = w.slowPaidAt.Add(took * slowSearchShare)
	w.slowRestedAt = start.Add(took * (1 + slowSearchRest))
}

func isLoaded(id uint32) bool {
	fd, err := OpenID(id)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}

// refreshTailCalls reports filled slots. An emptied slot keeps its last
// program, because the arrays are cleared when their owner exits.
func (f *Fetcher) refreshTailCalls(e *payload.Encoder) {
	for _, id := range slices.Sorted(maps.Keys(f.watch.progArrays)) {
		m := f.watch.progArrays[id]
		calls, err := f.readTailCalls(id, m.MaxEntries, m.TailCalls)
		if err != nil {
			delete(f.watch.progArrays, id)
			continue
		}
		calls = append(calls, m.TailCalls...)
		slices.SortStableFunc(calls, func(a, b TailCall) int { return cmp.Compare(a.Slot, b.Slot) })
		calls = slices.CompactFunc(calls, func(a, b TailCall) bool { return a.Slot == b.Slot })
		if !slices.Equal(calls, m.TailCalls) {
			m.TailCalls = calls
			f.watch.progArrays[id] = m
			encodeTailCalls(e, id, calls)
		}
	}
}
