package usym

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sort"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// maxPerfMapLine bounds one line of a perf map.
const maxPerfMapLine = 1 << 16

// PerfMap names generated code from the file that a runtime writes as it
// compiles, one "START SIZE name" a line. Where lines overlap the later one
// holds, since the file has no times.
type PerfMap struct {
	path string
	warn func(string)

	mu       sync.Mutex
	pieces   []piece     // disjoint, by address
	seen     fs.FileInfo // the file when it was last read
	consumed int64       // whole lines end here
	lines    int
	warned   bool
	decoded  bool // it has a byte order mark, so consumed is no offset in the file
}

// PerfMapPath returns the name of a process's perf map, which is also what perf calls its generated code.
func PerfMapPath(pid int) string { return fmt.Sprintf("/tmp/perf-%d.map", pid) }

// Path returns the name of the file that was found.
func (m *PerfMap) Path() string { return m.path }

// IsEmpty reports whether the map names nothing so far.
func (m *PerfMap) IsEmpty() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.pieces) == 0
}

// Symbol returns the code at an address.
func (m *PerfMap) Symbol(addr uint64) (Symbol, bool) {
	return m.firstIn(addr, addr+1)
}

// NamesAnyOf reports whether the map has code in a range of addresses.
func (m *PerfMap) NamesAnyOf(start, end uint64) bool {
	_, ok := m.firstIn(start, end)
	return ok
}

func (m *PerfMap) firstIn(start, end uint64) (Symbol, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].end > start })
	if i == len(m.pieces) || end <= m.pieces[i].start {
		return Symbol{}, false
	}
	return *m.pieces[i].symbol, true
}

// Refresh reads what was appended to the file, and reports whether earlier
// answers may have changed. Without news it costs one system call.
func (m *PerfMap) Refresh() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if info, err := os.Stat(m.path); err != nil || info.Size() == m.seen.Size() && os.SameFile(info, m.seen) {
		return false
	}
	changed, _ := m.read()
	return changed
}

func (m *PerfMap) read() (changed bool, err error) {
	file, err := files.Open(m.path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false, err
	}
	if m.seen != nil && (m.decoded || !os.SameFile(info, m.seen) || info.Size() < m.seen.Size()) {
		m.pieces, m.consumed, m.lines, changed = nil, 0, 0, true
	}
	m.seen = info
	var text io.Reader = io.NewSectionReader(file, m.consumed, info.Size()-m.consumed)
	if m.consumed == 0 {
		var first [1]byte
		_, _ = file.ReadAt(first[:], 0) // an empty file has no mark
		m.decoded = first[0] >= utf8.RuneSelf
		text = files.Text(text)
	}
	symbols, err := m.parse(text)
	if len(symbols) > 0 {
		m.pieces, changed = overlay(m.pieces, symbols), true
	}
	return changed, err
}

// parse reads lines. A last one without an end may still be being written: it
// is used, but read again next time.
func (m *PerfMap) parse(src io.Reader) (symbols []Symbol, err error) {
	var rejected, first int
	lines := bufio.NewReaderSize(src, maxPerfMapLine)
	for err == nil {
		var line []byte
		line, err = lines.ReadSlice('\n')
		sym, ok := parsePerfMapLine(line)
		size, blank := len(line), len(bytes.TrimSpace(line)) == 0
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = lines.ReadSlice('\n')
			size, ok = size+len(line), false
		}
		if ok && sym.Size > 0 {
			symbols = append(symbols, sym)
		} else if !ok && !blank && (err == nil || len(m.pieces)+len(symbols) == 0) {
			if rejected++; rejected == 1 {
				first = m.lines + 1
			}
		}
		if err == nil {
			m.consumed += int64(size)
			m.lines++
		}
	}
	if rejected > 0 && !m.warned {
		m.warned = true
		m.warn(fmt.Sprintf("%s: ignored %d of its lines, first line %d; each must be \"START SIZE name\", with hexadecimal numbers, in UTF-8, under 64 KiB and ended by a line feed",
			m.path, rejected, first))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return symbols, err
}

func parsePerfMapLine(line []byte) (Symbol, bool) {
	line = bytes.TrimSpace(line)
	start, line, startOK := cutHex(line)
	size, name, sizeOK := cutHex(line)
	if !startOK || !sizeOK || start+size < start || bytes.ContainsAny(name, "\r\x00") {
		return Symbol{}, false
	}
	return Symbol{string(name), start, size}, true
}

// cutHex cuts a hexadecimal number, and the blanks that must follow it, from the front of b.
func cutHex(b []byte) (value uint64, rest []byte, ok bool) {
	end := bytes.IndexAny(b, " \t")
	if end < 0 {
		return 0, nil, false
	}
	digits := b[:end]
	if len(digits) > 2 && digits[0] == '0' && digits[1]|0x20 == 'x' {
		digits = digits[2:]
	}
	value, err := strconv.ParseUint(string(digits), 16, 64)
	return value, bytes.TrimLeft(b[end:], " \t"), err == nil
}
