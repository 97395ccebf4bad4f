package kernelsym

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// ErrHidden reports a kallsyms whose addresses are all zero.
var ErrHidden = errors.New("all its addresses are zero, as kernel.kptr_restrict hides them")

// Limits on a kallsyms file. The largest kernels have half a million symbols.
const (
	maxSymbols    = 8 << 20
	maxNameBytes  = 512 << 20
	maxLineLength = 64 << 10
	maxModules    = isText - 1
	maxRejected   = 1000
)

// LiveKallsyms is where the running kernel lists its symbols.
const LiveKallsyms = "/proc/kallsyms"

// LoadKallsyms reads a kallsyms file that the user names, which may be a pipe.
func LoadKallsyms(path string) (*Table, error) {
	open := os.Open
	if _, stored := files.Stored(path); stored {
		open = files.Open
	}
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	t, err := ParseKallsyms(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

// ParseKallsyms reads lines of "ADDRESS TYPE NAME [MODULE]", in any order. They may be compressed.
func ParseKallsyms(input io.Reader) (*Table, error) {
	unpacked, err := files.Unpack(input)
	if err != nil {
		return nil, err
	}
	p := kallsymsParser{
		table:   &Table{modules: []string{""}, entries: make([]entry, 0, 128<<10)},
		modules: map[string]uint16{},
	}
	p.names.Grow(3 << 20)
	lines := bufio.NewScanner(files.Text(unpacked))
	lines.Buffer(make([]byte, maxLineLength), maxLineLength)
	lines.Split(files.ScanLines)
	number := 0
	for lines.Scan() {
		line := lines.Bytes()
		number++
		if number == 1 && bytes.HasPrefix(line, []byte(elf.ELFMAG)) {
			return nil, errors.New("it is an ELF file: give it as --vmlinux")
		}
		if err := p.addLine(line, number); err != nil {
			return nil, err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is longer than %d bytes: %s", number+1, maxLineLength, wantedForm)
	} else if err != nil {
		return nil, err
	}
	t := p.table
	switch {
	case len(t.entries) > 0:
	case p.zeros > 0:
		return nil, ErrHidden
	case t.Rejected > 0:
		return nil, fmt.Errorf("line %d is not a symbol: %s", t.FirstRejected, wantedForm)
	default:
		return nil, errors.New("it lists no symbols: " + wantedForm)
	}
	t.names = p.names.String()
	t.finish()
	return t, nil
}

const wantedForm = `lines must read "ADDRESS TYPE NAME", as in /proc/kallsyms`

type kallsymsParser struct {
	table   *Table
	names   strings.Builder
	modules map[string]uint16
	zeros   int
}

func (p *kallsymsParser) addLine(line []byte, number int) error {
	t := p.table
	address, rest := nextField(line)
	if len(address) == 0 || address[0] == '#' {
		return nil
	}
	kind, rest := nextField(rest)
	name, rest := nextField(rest)
	module, rest := nextField(rest)
	extra, _ := nextField(rest)
	addr, ok := parseHex(address)
	bracketed := len(module) > 2 && module[0] == '[' && module[len(module)-1] == ']'
	switch {
	case !ok || len(kind) != 1 || len(name) == 0 || len(module) > 0 && !bracketed || len(extra) > 0 && extra[0] != '[':
		if t.Rejected++; t.Rejected == 1 {
			t.FirstRejected = number
		}
		if t.Rejected > maxRejected {
			return fmt.Errorf("line %d and %d more are not symbols: %s", t.FirstRejected, maxRejected, wantedForm)
		}
		return nil
	case addr == 0:
		p.zeros++
		return nil
	case name[0] == '$' || kind[0]|0x20 == 'a':
		return nil // Arm's mapping symbols and absolute values name no code
	case len(t.entries) == maxSymbols || p.names.Len() > maxNameBytes || len(t.modules) == maxModules:
		return fmt.Errorf("it passes the limit of %d symbols, %d bytes of names or %d modules", maxSymbols, maxNameBytes, maxModules)
	}
	e := entry{addr: addr, name: uint32(p.names.Len()), nameLength: uint16(len(name))}
	p.names.Write(name)
	if bracketed {
		e.module = p.moduleIndex(module[1 : len(module)-1])
	}
	if lower := kind[0] | 0x20; lower == 't' || lower == 'w' {
		e.module |= isText
	}
	if len(t.entries) == cap(t.entries) {
		t.entries = slices.Grow(t.entries, len(t.entries)/2)
	}
	t.entries = append(t.entries, e)
	return nil
}

func (p *kallsymsParser) moduleIndex(name []byte) uint16 {
	index, known := p.modules[string(name)]
	if !known {
		index = uint16(len(p.table.modules))
		p.table.modules = append(p.table.modules, string(name))
		p.modules[string(name)] = index
	}
	return index
}

// nextField splits at spaces and control characters.
func nextField(b []byte) (field, rest []byte) {
	start := 0
	for start < len(b) && b[start] <= ' ' {
		start++
	}
	end := start
	for ; end+8 <= len(b); end += 8 { // which spares a branch that no processor can predict
		const ones = 0x0101010101010101
		word := binary.LittleEndian.Uint64(b[end:])
		if blanks := (word - ones*(' '+1)) &^ word & (ones << 7); blanks != 0 {
			end += bits.TrailingZeros64(blanks) / 8
			return b[start:end], b[end:]
		}
	}
	for end < len(b) && b[end] > ' ' {
		end++
	}
	return b[start:end], b[end:]
}

func parseHex(b []byte) (value uint64, ok bool) {
	const allDigits = 16
	if len(b) == allDigits {
		var word [8]byte
		if _, err := hex.Decode(word[:], b); err == nil {
			return binary.BigEndian.Uint64(word[:]), true
		}
	}
	digits := strings.TrimPrefix(strings.ToLower(string(b)), "0x")
	value, err := strconv.ParseUint(digits, 16, 64)
	return value, err == nil || digits == "(null)" // how old kernels print a hidden address
}
