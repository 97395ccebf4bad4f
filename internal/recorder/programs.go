//go:build linux

package recorder

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/bpfprog"
	"github.com/bpfprof/bpfprof/internal/perffile"
)

// maxUnwritten bounds the programs that wait for a stalled output.
const maxUnwritten = 50_000

// programs reads BPF programs from the kernel while they live.
type programs struct {
	loaded chan struct{} // hastens the next refresh
	stop   chan struct{}
	done   chan struct{}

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
}

func newPrograms(runs *runCounter, refreshPauses []time.Duration) *programs {
	p := &programs{
		loaded: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
		known: map[uint32]*knownProgram{}, runs: runs,
	}
	go p.keepRefreshing(refreshPauses)
	return p
}

// adopt reads the program behind fd, unless that has been done, and disposes of fd.
func (p *programs) adopt(id uint32, fd int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known[id] == nil && len(p.unwritten) < maxUnwritten {
		p.read(fd)
	}
	if p.runs == nil || !p.runs.hold(id, fd) {
		unix.Close(fd)
	}
}

func (p *programs) read(fd int) {
	program, _, err := p.fetcher.Fetch(fd)
	if err != nil {
		return // it counts as missed
	}
	known := &knownProgram{tag: program.Tag, loadTime: program.LoadTime}
	for _, f := range program.Funcs {
		if f.Addr != 0 {
			known.symbols = append(known.symbols, perffile.Ksymbol{Addr: f.Addr, Len: f.Size, Type: perffile.KsymbolBPF, Name: f.Symbol})
		}
	}
	p.known[program.ID] = known
	p.unwritten = append(p.unwritten, program)
	select {
	case p.loaded <- struct{}{}:
	default:
	}
}

// find returns a program, reading it if need be, or nil if that is too late. A
// program that a watcher has caught can still be opened, since the watcher holds it.
func (p *programs) find(id uint32) *knownProgram {
	if known := p.lookup(id); known != nil {
		return known
	}
	if fd, err := bpfprog.OpenID(id); err == nil {
		p.adopt(id, fd)
	}
	return p.lookup(id)
}

func (p *programs) lookup(id uint32) *knownProgram {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known[id]
}

// list reads and returns all programs that are loaded now.
func (p *programs) list() (map[uint32]*knownProgram, error) {
	ids, err := bpfprog.IDs()
	loaded := make(map[uint32]*knownProgram, len(ids))
	for _, id := range ids {
		if known := p.find(id); known != nil {
			loaded[id] = known
		}
	}
	return loaded, err
}

// take moves what has been learnt since the last call into b, and forgets the
// programs that b unloads.
func (p *programs) take(b *batch, kernel *kernel) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.programs, b.news, p.unwritten, p.news = p.unwritten, p.news, nil, nil
	b.stats.Programs = uint64(len(b.programs))
	for _, program := range b.programs {
		if symbols, ok := kernel.callees(); ok {
			p.fetcher.NameCallees(program, symbols)
		}
	}
	if p.runs != nil {
		b.runs = p.runs.advance()
	}
	for _, id := range b.unloaded {
		delete(p.known, id)
	}
}

// keepRefreshing looks for attach points, which are made after a program's load
// and vanish with its owner: several times soon after a load, then at leisure.
// Under a steady stream of loads, only some of them get that haste.
func (p *programs) keepRefreshing(pauses []time.Duration) {
	const hasteEvery, hasteBurst = 10 * time.Second, 16
	defer close(p.done)
	timer := time.NewTimer(pauses[0])
	defer timer.Stop()
	paidUntil := time.Now()
	for step := 0; ; {
		loaded := p.loaded
		if step < 2 || time.Until(paidUntil) > hasteBurst*hasteEvery {
			loaded = nil
		}
		select {
		case <-p.stop:
			return
		case <-loaded:
			step, paidUntil = 0, time.Now().Add(max(time.Until(paidUntil), 0)+hasteEvery)
		case <-timer.C:
			p.refresh()
			step = min(step+1, len(pauses)-1)
		}
		timer.Reset(pauses[step])
	}
}

func (p *programs) refresh() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.news) >= maxUnwritten {
		return
	}
	if news := p.fetcher.Refresh(); news != nil {
		p.news = append(p.news, news)
	}
}

func (p *programs) close() {
	close(p.stop)
	<-p.done
	if p.runs != nil {
		p.runs.close()
	}
}
