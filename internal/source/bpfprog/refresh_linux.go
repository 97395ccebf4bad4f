package bpfprog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/payload"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// watcher remembers what has been reported about things that change after load.
type watcher struct {
	programs   map[uint32]*watchedProgram
	progArrays map[uint32]Map
	lastLinkID link.ID
	added      int // programs since the last Refresh
	pruneAt    int // the number of programs at which unloaded ones are dropped
	refreshes  int
	slowBudget slowBudget
}

type watchedProgram struct {
	name     string
	progType ProgType
	target   target
	loaded   time.Time
	// old says that it was loaded well before it was fetched.
	old bool

	points    map[string]bool // as the kernel gave them
	linked    bool            // a link has said where it is attached
	owners    []Owner
	loader    int               // the process, while it is thought to live; or 0
	mapMemory map[uint32]uint64 // of the maps that can grow
	refreshes int
}

func (w *watcher) add(p *Program) {
	const settling = 10 * time.Second
	age := time.Duration(perfevent.Now(unix.CLOCK_BOOTTIME)) - p.LoadTime
	watched := &watchedProgram{
		name:     strings.Clone(p.Name), // which lets go of the BTF that it points into
		progType: p.Type, target: p.target, loaded: time.Now().Add(-age), old: age > settling,
	}
	setIn(&w.programs, p.ID, watched)
	for _, m := range p.Maps {
		if m.Type == mapTypeProgArray {
			setIn(&w.progArrays, m.ID, m)
		} else if m.Type != mapTypeArray && m.Type != 0 {
			setIn(&watched.mapMemory, m.ID, m.Memory)
		}
	}
	w.added++
}

// SetLoader says which process loaded a fetched program. That is its owner, and
// spares the search for one while it lives.
func (f *Fetcher) SetLoader(p *Program, loader Owner) {
	p.Owners = []Owner{loader}
	if watched := f.watch.programs[p.ID]; watched != nil {
		watched.owners = p.Owners
		watched.loader = loader.PID
	}
}

// OwnersOf returns what is known so far of a fetched program's owners.
func (f *Fetcher) OwnersOf(p *Program) []Owner {
	if watched := f.watch.programs[p.ID]; watched != nil {
		return watched.owners
	}
	return p.Owners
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
// owners, tail-call targets, trampolines and the growth of maps. It returns a
// PrivateProgram payload with the news about fetched programs, or nil. When
// nothing was loaded lately it mostly costs a few system calls and a lookup for
// each slot of a program array.
func (f *Fetcher) Refresh() []byte { return f.refresh(false) }

// RefreshAll is Refresh for the first and the last time: it also looks where a
// search is not yet due, whatever earlier ones have cost.
func (f *Fetcher) RefreshAll() []byte { return f.refresh(true) }

// refreshRound is the state of one Refresh.
type refreshRound struct {
	*Fetcher
	news    payload.Encoder
	uprobes uprobeNamer
	// unnamed are the uprobes that wait for their program's owner to be known.
	unnamed []foundPoint
}

type foundPoint struct {
	progID uint32
	point  AttachPoint
	pid    int // who attached it; 0 if unknown
}

func (f *Fetcher) refresh(all bool) []byte {
	w := &f.watch
	w.prune()
	r := refreshRound{Fetcher: f, news: payload.New(), uprobes: uprobeNamer{}}
	r.searchLinks()
	r.searchSlowPlaces(all)
	r.nameUprobes()
	f.refreshTailCalls(&r.news)
	if w.added == 0 {
		f.kernelBTFs = nil
	}
	w.added = 0
	if r.news.Empty() {
		return nil
	}
	return r.news
}

// found reports an attach point, and whether it is new.
func (r *refreshRound) found(found foundPoint) bool {
	p := r.watch.programs[found.progID]
	point := found.point
	if p == nil || point.Hook == "" || len(p.points) >= maxParts {
		return false
	}
	key := fmt.Sprint(point, point.Path, point.Program, point.Addrs[:min(len(point.Addrs), 8)])
	if p.points[key] {
		return false
	}
	setIn(&p.points, key, true)
	if point.Path != "" {
		r.unnamed = append(r.unnamed, found)
	} else {
		encodeAttachPoint(&r.news, found.progID, point)
	}
	return true
}

func (r *refreshRound) nameUprobes() {
	for _, found := range r.unnamed {
		p := r.watch.programs[found.progID]
		if found.pid == 0 && len(p.owners) > 0 {
			found.pid = p.owners[0].PID
		}
		// A probe that was made just now is on the file that is there now.
		var notAfter time.Time
		if p.old && p.refreshes <= 1 {
			notAfter = p.loaded
		}
		encodeAttachPoint(&r.news, found.progID, r.uprobes.name(found.point, found.pid, notAfter))
	}
}

// searchLinks reads new links, and all links if a new program may have taken
// over an old one. It stops at a link that is still being attached, which
// cannot be opened yet, and starts there the next time.
func (r *refreshRound) searchLinks() {
	w := &r.watch
	newest := w.lastLinkID
	if w.added > 0 {
		w.lastLinkID = 0
	}
	links := link.Iterator{ID: w.lastLinkID}
	defer links.Close()
	for links.Next() {
		w.lastLinkID = links.ID
		if open, ok := links.Link.(interface{ FD() int }); ok {
			r.readLink(open.FD(), links.ID > newest)
		}
	}
}

func (r *refreshRound) readLink(fd int, isNew bool) {
	l := linkInfo{fd: fd}
	if objectInfo(fd, l.raw[:]) != nil {
		return
	}
	progID := l.progID()
	p := r.watch.programs[progID]
	if p == nil {
		return
	}
	point, trampoline := r.describeLink(&l, p)
	if point.Hook == "" {
		if isNew {
			p.refreshes = 0 // it was attached just now, and only the slow places say where
		}
		return
	}
	p.linked = true
	if r.found(foundPoint{progID: progID, point: point}) && trampoline.trampoline != 0 {
		encodeTrampoline(&r.news, trampoline)
	}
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
