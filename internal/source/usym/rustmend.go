package usym

import (
	"slices"
	"strconv"
	"strings"
)

// The demangling library misreads two things in Rust names, and would give one
// function another's name. This file respells such names so that it reads them right.

// mendLegacyRust doubles the underscore that an identifier starts with, since
// the library drops one. Only the underscore before an escape should go.
func mendLegacyRust(name string) string {
	rest, _ := strings.CutPrefix(name, "_ZN")
	mended := "_ZN"
	for {
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		size, err := strconv.Atoi(rest[:digits])
		if err != nil || size > len(rest)-digits {
			return name
		}
		id := rest[digits:][:size]
		if rest = rest[digits+size:]; strings.HasPrefix(id, "_") {
			id = "_" + id
		}
		mended += strconv.Itoa(len(id)) + id
		const hashSize = 17
		if (rest == "E" || strings.HasPrefix(rest, "E.")) && size == hashSize && id[0] == 'h' {
			return mended + rest
		}
	}
}

// mendRust puts a separator after each empty identifier, such as a closure's,
// in a name of the v0 scheme. The library takes a digit that follows for part of the length.
func mendRust(name string) string {
	m := rustMender{in: strings.TrimPrefix(name, "_R")}
	m.path()
	if m.peek() >= 'A' && m.peek() <= 'Z' { // the crate that made this instance
		m.path()
	}
	if m.failed {
		return name
	}
	return "_R" + string(m.out) + m.in[len(m.moved):]
}

// rustMender copies a name by its grammar.
type rustMender struct {
	in     string
	out    []byte
	moved  []int // where in out each byte that was read lies, for back references
	failed bool
}

func (m *rustMender) peek() byte {
	if m.failed || len(m.moved) == len(m.in) {
		return 0
	}
	return m.in[len(m.moved)]
}

func (m *rustMender) next() byte {
	c := m.peek()
	if m.failed = c == 0; !m.failed {
		m.moved, m.out = append(m.moved, len(m.out)), append(m.out, c)
	}
	return c
}

func (m *rustMender) accept(c byte) bool { return m.peek() == c && m.next() == c }

// list copies items up to an E.
func (m *rustMender) list(item func()) {
	for !m.failed && !m.accept('E') {
		item()
	}
}

// number copies a number, which ends with an underscore.
func (m *rustMender) number() {
	for !m.failed && !m.accept('_') {
		m.next()
	}
}

func (m *rustMender) numberAfter(tag byte) {
	if m.accept(tag) {
		m.number()
	}
}

func (m *rustMender) identifier() {
	m.numberAfter('s')
	m.accept('u')
	if m.accept('0') {
		if !m.accept('_') {
			m.out = append(m.out, '_')
		}
		return
	}
	size := 0
	for m.peek() >= '0' && m.peek() <= '9' && size < len(m.in) {
		size = 10*size + int(m.next()-'0')
	}
	m.failed = m.failed || size == 0
	for m.accept('_'); size > 0 && !m.failed; size-- {
		m.next()
	}
}

const base62 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// backReference follows a B. Its number is an offset less one, and has no digits for 0.
func (m *rustMender) backReference() {
	from, to := len(m.moved), len(m.out)
	if m.number(); m.failed || len(m.moved) == from+1 {
		return
	}
	offset := 0
	for _, digit := range m.in[from : len(m.moved)-1] {
		offset = min(62*offset+max(strings.IndexRune(base62, digit), 0), len(m.in))
	}
	if m.failed = offset+1 >= from; m.failed {
		return
	}
	m.out = append(m.out[:to], '_')
	for n := m.moved[offset+1] - 1; ; n /= 62 {
		if m.out = slices.Insert(m.out, to, base62[n%62]); n < 62 {
			return
		}
	}
}

func (m *rustMender) path() {
	switch kind := m.next(); kind {
	case 'C':
		m.identifier()
	case 'M', 'X', 'Y': // an impl, that of a trait, or a trait
		if kind != 'Y' {
			m.numberAfter('s')
			m.path()
		}
		if m.typ(); kind != 'M' {
			m.path()
		}
	case 'N':
		m.next() // the namespace
		m.path()
		m.identifier()
	case 'I':
		m.path()
		m.list(m.argument)
	case 'B':
		m.backReference()
	default:
		m.failed = true
	}
}

func (m *rustMender) argument() {
	switch {
	case m.accept('L'):
		m.number()
	case m.accept('K'):
		m.constant()
	default:
		m.typ()
	}
}

func (m *rustMender) constant() {
	switch kind := m.next(); {
	case kind == 'B':
		m.backReference()
	case kind < 'a': // a structure or a reference
		m.failed = true
	case kind != 'p':
		m.number()
	}
}

func (m *rustMender) typ() {
	if strings.IndexByte("CMXYNIB", m.peek()) >= 0 {
		m.path()
		return
	}
	switch kind := m.next(); kind {
	case 'A':
		m.typ()
		m.constant()
	case 'R', 'Q', 'S', 'P', 'O': // references, slices and pointers
		m.numberAfter('L')
		m.typ()
	case 'T':
		m.list(m.typ)
	case 'F':
		m.numberAfter('G')
		if m.accept('U'); m.accept('K') && !m.accept('C') {
			m.identifier()
		}
		m.list(m.typ)
		m.typ()
	case 'D':
		m.numberAfter('G')
		m.list(func() {
			for m.path(); m.accept('p'); m.typ() {
				m.identifier()
			}
		})
		m.numberAfter('L')
	default:
		m.failed = kind < 'a' || kind > 'z'
	}
}
