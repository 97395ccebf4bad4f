package resolve

import (
	"errors"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// GeneratedFiles returns the paths of the perf maps or the jitdump that name
// generated user code, by their names in a bundle. A forked process also needs its parents' maps.
func (o *Object) GeneratedFiles() map[string]string {
	found := map[string]string{}
	if dumped, ok := o.source.(*dumpSource); ok {
		found[dumped.from.ref.BundledJITDump()] = dumped.from.dump.Path()
	}
	for p, _ := o.source.(*perfMapSource); p != nil; p = p.parent {
		if m := p.open(); m != nil {
			found[usym.BundledPerfMap(int(p.process.pid))] = m.Path()
		}
	}
	return found
}

// perfMapSource is the code that a process generated, named by its perf map.
type perfMapSource struct {
	session *Session
	object  *Object
	process *process
	parent  *perfMapSource // names the code from before a fork, or is nil

	unwinding sync.Mutex // held by the core that looks up a frame
	sought    bool
	symbols   *usym.PerfMap
	refreshed uint64                 // on the recording's clock
	answers   map[uint64]usym.Symbol // of a live session, by address
	changed   bool                   // the map, since answers was last checked
}

// perfMapFreshness is how long a map that has an answer is believed without a look at its file.
const perfMapFreshness = uint64(100 * time.Millisecond)

func (p *perfMapSource) open() *usym.PerfMap {
	if u := &p.session.user; !p.sought {
		var err error
		p.symbols, err = u.finder.PerfMap(p.session.describeProcess(p.process))
		p.sought = true
		p.refreshed = p.session.now
		p.changed = err == nil
		if err == nil && p.symbols.IsEmpty() {
			err = &usym.MissingError{Path: p.object.Path, Cause: usym.NoPerfMap, Err: errors.New("it names nothing")}
		}
		if len(p.process.dumps) == 0 { // a runtime with a jitdump needs no map
			u.noteOutcome(p.object.Path, nil, err)
		}
	}
	return p.symbols
}

// inheritGenerated gives a child the inherited memory that its own map speaks
// of. Both processes go on filling that memory, each with other code.
func (s *Session) inheritGenerated(child, parent *process) {
	if parent.generated == nil {
		return
	}
	own, err := s.user.finder.PerfMap(s.describeProcess(child))
	if err != nil {
		return
	}
	source := s.generatedObject(child).source.(*perfMapSource)
	source.parent, source.symbols, source.sought = parent.generated.source.(*perfMapSource), own, true
	for m := range parent.mappings.mapped.all {
		if _, generated := m.object.source.(*perfMapSource); generated && own.NamesAnyOf(m.start, m.end()) {
			child.mappings.add(mapping{start: m.start, size: m.size, object: child.generated})
		}
	}
}

// refresh reports whether the map has grown.
func (p *perfMapSource) refresh() bool {
	if p.refreshed = p.session.now; !p.symbols.Refresh() {
		return false
	}
	p.changed = true
	p.session.user.noteOutcome(p.object.Path, nil, nil)
	return true
}

func (p *perfMapSource) lookup(addr uint64) (sym usym.Symbol, ok bool) {
	if p.open() == nil {
		return sym, false
	}
	sym, ok = p.symbols.Symbol(addr)
	// A stream may be read while the process still compiles.
	if (!ok || p.session.now-p.refreshed > perfMapFreshness) && p.refresh() {
		return p.symbols.Symbol(addr)
	}
	return sym, ok
}

// nameForUnwinding may be called on several cores while the Session waits.
func (p *perfMapSource) nameForUnwinding(addr uint64) string {
	p.unwinding.Lock()
	defer p.unwinding.Unlock()
	sym, ok := p.lookup(addr)
	if !ok && p.parent != nil {
		return p.parent.nameForUnwinding(addr)
	}
	return sym.Name
}

func (p *perfMapSource) symbol(addr uint64, _ bool) (name string, start, size uint64, ok bool) {
	sym, ok := p.lookup(addr)
	if p.session.opts.Live {
		if p.answers == nil {
			p.answers = map[uint64]usym.Symbol{}
		}
		p.answers[addr] = sym
	}
	if !ok && p.parent != nil {
		return p.parent.symbol(addr, false)
	}
	return sym.Name, sym.Start, sym.Size, ok
}

// dropStaleNames forgets the object's locations if the map now says otherwise
// of any: runtimes reuse memory, and some write their map only when asked.
func (p *perfMapSource) dropStaleNames() {
	if p.sought = p.symbols != nil; len(p.answers) == 0 || p.open() == nil {
		return
	}
	if !p.refresh() && !p.changed {
		return
	}
	p.changed = false
	for addr, old := range p.answers {
		if sym, _ := p.symbols.Symbol(addr); sym != old {
			clear(p.answers)
			clear(p.object.locations[:])
			return
		}
	}
}

func (p *perfMapSource) lines(uint64) []Line { return nil }

func (p *perfMapSource) code(uint64, uint64) ([]byte, error) {
	return nil, errors.New("a perf map holds no code; have the runtime write a jitdump (node --perf-prof, python -X perf_jit)")
}
