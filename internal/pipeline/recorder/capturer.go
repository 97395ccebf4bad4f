//go:build linux

package recorder

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// maxUnwritten bounds the programs that wait for a stalled output.
const maxUnwritten = 50_000

// A capturer reads BPF programs from the kernel while they live.
type capturer struct {
	loaded chan struct{} // hastens the next refresh
	stop   chan struct{}

	pauses     []time.Duration // between refreshes
	refreshing sync.WaitGroup

	// These belong to the goroutine that makes batches.
	objects *objectFinder
	notes   *notebook
	ended   bool

	mu        sync.Mutex
	fetcher   bpfprog.Fetcher
	known     map[uint32]*knownProgram // until its unload has been seen
	unwritten []*bpfprog.Program
	news      [][]byte    // on attach points and tail calls
	runs      *runCounter // nil without run statistics
}

// A knownProgram is what it takes to announce a program in the kernel's stead.
type knownProgram struct {
	tag      [8]byte
	symbols  []perffile.Ksymbol
	loadTime time.Duration // since boot
	loader   string        // the name of the thread that loaded it, if that was read in time
}

func newCapturer(runs *runCounter, objects *objectFinder, notes *notebook, refreshPauses []time.Duration) *capturer {
	return &capturer{
		loaded: make(chan struct{}, 1), stop: make(chan struct{}), pauses: refreshPauses,
		known: map[uint32]*knownProgram{}, runs: runs, objects: objects, notes: notes,
	}
}

// adopt reads the program behind fd, unless that has been done, and disposes of fd.
func (c *capturer) adopt(id uint32, fd int, loader loader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known[id] == nil && len(c.unwritten) < maxUnwritten {
		c.read(fd, loader)
	}
	if c.runs == nil || !c.runs.hold(id, fd) {
		unix.Close(fd)
	}
}

func (c *capturer) read(fd int, loader loader) {
	program, _, err := c.fetcher.Fetch(fd)
	if err != nil {
		return // it counts as missed
	}
	if loader.process.PID != 0 {
		c.fetcher.SetLoader(program, loader.process)
	}
	known := &knownProgram{tag: program.Tag, loadTime: program.LoadTime, loader: loader.thread}
	for _, f := range program.Funcs {
		if f.Addr != 0 {
			known.symbols = append(known.symbols, perffile.Ksymbol{Addr: f.Addr, Len: f.Size, Type: perffile.KsymbolBPF, Name: f.Symbol})
		}
	}
	c.known[program.ID] = known
	c.unwritten = append(c.unwritten, program)
	select {
	case c.loaded <- struct{}{}:
	default:
	}
}

// find returns a program, reading it if need be, or nil if that is too late. A
// program that a watcher has caught can still be opened, since the watcher holds it.
// loaded is of the record of its load, or zero.
func (c *capturer) find(id uint32, loaded perffile.SampleID) *knownProgram {
	if known := c.lookup(id); known != nil {
		return known
	}
	if fd, err := bpfprog.OpenID(id); err == nil {
		c.adopt(id, fd, findLoader(loaded.PID, loaded.TID))
	}
	return c.lookup(id)
}

func (c *capturer) lookup(id uint32) *knownProgram {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known[id]
}

// list reads and returns all programs that are loaded now.
func (c *capturer) list() (map[uint32]*knownProgram, error) {
	ids, err := bpfprog.IDs()
	loaded := make(map[uint32]*knownProgram, len(ids))
	for _, id := range ids {
		if known := c.find(id, perffile.SampleID{}); known != nil {
			loaded[id] = known
		}
	}
	return loaded, err
}

// take moves what has been learnt since the last call into b, and forgets the
// programs that b unloads.
func (c *capturer) take(b *batch, kernel *kernel) {
	c.takeGathered(b, kernel)
	c.findObjects(b.programs)
	if c.ended {
		for i, note := range c.objects.unused() {
			c.notes.add("bpf-object-"+strconv.Itoa(i), note)
		}
	}
}

// findObjects may read large binaries, so it does not keep new programs waiting for the lock.
func (c *capturer) findObjects(programs []*bpfprog.Program) {
	defer c.objects.forgetOwners()
	for _, p := range programs {
		c.mu.Lock()
		owners := c.fetcher.OwnersOf(p)
		c.mu.Unlock()
		c.objects.explain(p, owners)
	}
}

func (c *capturer) takeGathered(b *batch, kernel *kernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b.programs = c.unwritten
	b.news = c.news
	c.unwritten = nil
	c.news = nil
	b.stats.Programs = uint64(len(b.programs))
	for _, program := range b.programs {
		if symbols, ok := kernel.callees(); ok {
			c.fetcher.NameCallees(program, symbols)
		}
	}
	if c.runs != nil {
		b.runs, b.runSpan = c.runs.advance()
	}
	for _, id := range b.unloaded {
		delete(c.known, id)
	}
}

// keepRefreshing looks for attach points, which are made after a program's load
// and vanish with its owner: several times soon after a load, then at leisure.
// Under a steady stream of loads, only some of them get that haste.
func (c *capturer) keepRefreshing() {
	const hasteEvery, hasteBurst = 10 * time.Second, 16
	pauses := c.pauses
	timer := time.NewTimer(pauses[0])
	defer timer.Stop()
	paidUntil := time.Now()
	for step := 0; ; {
		loaded := c.loaded
		if step < 2 || time.Until(paidUntil) > hasteBurst*hasteEvery {
			loaded = nil
		}
		select {
		case <-c.stop:
			return
		case <-loaded:
			step, paidUntil = 0, time.Now().Add(max(time.Until(paidUntil), 0)+hasteEvery)
		case <-timer.C:
			c.gatherNews(c.fetcher.Refresh)
			step = min(step+1, len(pauses)-1)
		}
		timer.Reset(pauses[step])
	}
}

// begin makes the slow searches for the programs that are loaded already, so
// that they are not among the samples. It then starts the refreshes.
func (c *capturer) begin() {
	c.gatherNews(c.fetcher.RefreshAll)
	c.mu.Lock()
	programs := slices.Clone(c.unwritten)
	c.mu.Unlock()
	c.findObjects(programs)
	c.refreshing.Go(c.keepRefreshing)
}

// refresh looks everywhere once more, before the last take.
func (c *capturer) refresh() {
	c.ended = true
	c.gatherNews(c.fetcher.RefreshAll)
}

func (c *capturer) gatherNews(refresh func() []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.news) >= maxUnwritten {
		return
	}
	if news := refresh(); news != nil {
		c.news = append(c.news, news)
	}
}

func (c *capturer) close() {
	close(c.stop)
	c.refreshing.Wait()
	if c.runs != nil {
		c.runs.close()
	}
}
