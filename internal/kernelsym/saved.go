package kernelsym

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/bpfprof/bpfprof/internal/intmap"
)

// payloadVersion starts both kinds of private payload. See docs/format.md.
const payloadVersion = 1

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
	b := []byte{payloadVersion}
	for _, s := range symbols {
		b = binary.AppendUvarint(binary.AppendUvarint(b, s.Addr), s.Size)
		b = append(binary.AppendUvarint(b, uint64(len(s.Name))), s.Name...)
		b = append(binary.AppendUvarint(b, uint64(len(s.Module))), s.Module...)
	}
	return b
}

// EncodeCode returns a perffile.PrivateKernelCode payload: the bytes at addr,
// read at a time on the recording's clock.
func EncodeCode(addr, time uint64, code []byte) []byte {
	return append(binary.AppendUvarint(binary.AppendUvarint([]byte{payloadVersion}, addr), time), code...)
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

type payloadReader struct {
	rest []byte
	err  error
}

var errTruncated = errors.New("it is shorter than its contents")

func openPayload(payload []byte) payloadReader {
	if len(payload) == 0 {
		return payloadReader{err: errTruncated}
	}
	if payload[0] != payloadVersion {
		return payloadReader{err: fmt.Errorf("it has version %d, which needs a newer bpfprof", payload[0])}
	}
	return payloadReader{rest: payload[1:]}
}

func (r *payloadReader) number() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *payloadReader) text() string {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail()
		return ""
	}
	s := string(r.rest[:n])
	r.rest = r.rest[n:]
	return s
}

func (r *payloadReader) fail() {
	if r.rest = nil; r.err == nil {
		r.err = errTruncated
	}
}

func (s *saved) addSymbols(payload []byte) error {
	r := openPayload(payload)
	for len(r.rest) > 0 {
		if sym := (Symbol{Addr: r.number(), Size: r.number(), Name: r.text(), Module: r.text()}); r.err == nil {
			s.symbols = append(s.symbols, sym)
		}
	}
	return r.err
}

func (s *saved) addCode(payload []byte) error {
	r := openPayload(payload)
	if c := (savedCode{addr: r.number(), time: r.number(), bytes: r.rest}); r.err == nil {
		s.code = append(s.code, c)
	}
	return r.err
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
