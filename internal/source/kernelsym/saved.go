package kernelsym

import (
	"slices"
	"sort"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/format/payload"
)

// Saver picks the symbols that a recording's samples use, so that the
// recording can carry them. Each is saved once.
type Saver struct {
	table   *Table
	seen    intmap.Map[bool] // addresses, a cache in front of saved
	saved   map[uint64]bool  // symbol starts
	pending []Symbol
}

// maxSeen keeps the cache of a recorder that runs for ever to 1 MB.
const maxSeen = 32 << 10

// NewSaver returns a Saver for one recording.
func NewSaver(t *Table) *Saver { return &Saver{table: t, saved: map[uint64]bool{}} }

// Use notes a kernel address of a sample or a call chain. Generated code is
// left out: only ksymbol records can say what was there at the time.
func (s *Saver) Use(addr uint64) {
	if s.seen.Get(addr) {
		return
	}
	if s.seen.Len() == maxSeen {
		s.seen = intmap.Map[bool]{}
	}
	s.seen.Put(addr, true)
	if sym, ok := s.table.Lookup(addr); ok && !sym.Generated() && !s.saved[sym.Addr] {
		s.saved[sym.Addr] = true
		s.pending = append(s.pending, sym)
	}
}

// Take returns the symbols first used since the last call. They are valid until the next Use.
func (s *Saver) Take() []Symbol {
	symbols := s.pending
	s.pending = s.pending[:0]
	return symbols
}

// EncodeSymbols returns a perffile.PrivateKernelSymbols payload.
func EncodeSymbols(symbols []Symbol) []byte {
	e := payload.New()
	for _, s := range symbols {
		e.Uint(s.Addr)
		e.Uint(s.Size)
		e.Text(s.Name)
		e.Text(s.Module)
	}
	return e
}

// EncodeCode returns a perffile.PrivateKernelCode payload: the bytes at addr,
// read at a time on the recording's clock.
func EncodeCode(addr, time uint64, code []byte) []byte {
	e := payload.New()
	e.Uint(addr)
	e.Uint(time)
	return append(e, code...)
}

// saved holds what a recording carries.
type saved struct {
	symbols []Symbol // the first `sorted` are in address order
	sorted  int
	code    []savedCode
}

type savedCode struct {
	addr, time uint64
	bytes      []byte
}

func (s *saved) addSymbols(data []byte) error {
	d := payload.Open(data)
	for len(d.Rest) > 0 {
		if sym := (Symbol{Addr: d.Uint(), Size: d.Uint(), Name: d.Text(), Module: d.Text()}); d.Err == nil {
			s.symbols = append(s.symbols, sym)
		}
	}
	return d.Err
}

func (s *saved) addCode(data []byte) error {
	d := payload.Open(data)
	if c := (savedCode{addr: d.Uint(), time: d.Uint(), bytes: d.Rest}); d.Err == nil {
		s.code = append(s.code, c)
	}
	return d.Err
}

// sort merges the new symbols in. One that is saved again replaces the older.
func (s *saved) sort() {
	fresh := slices.Clone(s.symbols[s.sorted:])
	sort.SliceStable(fresh, func(i, j int) bool { return fresh[i].Addr < fresh[j].Addr })
	for old, to := s.sorted-1, len(s.symbols)-1; len(fresh) > 0; to-- {
		if last := fresh[len(fresh)-1]; old < 0 || last.Addr >= s.symbols[old].Addr {
			s.symbols[to], fresh = last, fresh[:len(fresh)-1]
		} else {
			s.symbols[to] = s.symbols[old]
			old--
		}
	}
	s.symbols = slices.Compact(s.symbols)
	s.sorted = len(s.symbols)
}

func (s *saved) lookup(addr uint64) (Symbol, bool) {
	if s.sorted < len(s.symbols) {
		s.sort()
	}
	i := sort.Search(len(s.symbols), func(i int) bool { return s.symbols[i].Addr > addr }) - 1
	if i < 0 {
		return Symbol{}, false
	}
	return s.symbols[i], addr-s.symbols[i].Addr < s.symbols[i].Size
}

// codeAt returns up to size bytes at addr, from the first copy made since the given time.
func (s *saved) codeAt(addr, size, since uint64) []byte {
	for _, c := range s.code {
		if offset := addr - c.addr; offset < uint64(len(c.bytes)) && c.time >= since {
			return c.bytes[offset:][:min(size, uint64(len(c.bytes))-offset)]
		}
	}
	return nil
}
