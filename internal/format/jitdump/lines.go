package jitdump

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// entrySize is that of an entry of debug information, before its file name: address, line and column.
const entrySize = 16

// Line is the source position of the instructions from an offset in their Code
// up to the next Line. Its Number is 0 if they have none.
type Line struct {
	Offset uint64
	File   string
	Number int
}

// Lines returns the source positions of c, by offset.
func (r *Reader) Lines(file io.ReaderAt, c *Code) ([]Line, error) {
	const injectedHeaderSize, sameFile = 0x40, "\xff"
	record, err := c.lines.read(file)
	if err != nil || len(record) == 0 {
		return nil, err
	}
	base := c.Addr
	if r.LinesAreShifted {
		base += injectedHeaderSize
	}
	startsEntry := func(b []byte) bool { return len(b) > entrySize && r.order.Uint64(b)-base <= c.Size }

	var lines []Line
	var stored, source string
	rest := record[debugInfoSize:]
	for count := r.order.Uint64(record[prefixSize+8:]); count > 0 && len(rest) > entrySize; count-- {
		name, after, _ := bytes.Cut(rest[entrySize:], []byte{0})
		if r.isV8 {
			name, after = cutV8FileName(rest[entrySize:], stored, startsEntry)
		}
		if string(name) != sameFile && string(name) != stored {
			stored = string(name)
			source = stored
			if r.isV8 {
				source = mendV8FileName(stored, c.Name)
			}
		}
		line := Line{Offset: r.order.Uint64(rest) - base, File: source}
		if source != "" {
			line.Number = int(int32(r.order.Uint32(rest[8:])))
		}
		if line.Offset < c.Size {
			lines = append(lines, line)
		}
		rest = after
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.Offset, b.Offset) })
	return lines, nil
}

// The V8 of Node.js 20 writes many file names from memory that it has freed.
// They have the right length, but start with the allocator's pointers.
const spoiltBytes = 16

// cutV8FileName cuts a name that may hold zeros: it ends where an entry or the padding follows.
func cutV8FileName(b []byte, previous string, startsEntry func([]byte) bool) (name, after []byte) {
	if n := len(previous); n > 0 && n < len(b) && b[n] == 0 && string(b[:n]) == previous {
		return b[:n], b[n+1:]
	}
	for i, char := range b {
		if char == 0 && startsEntry(b[i+1:]) {
			return b[:i], b[i+1:]
		}
	}
	return bytes.TrimRight(b, "\x00"), nil
}

// v8Position ends the name of a function, as in "JS:*burn /srv/app.js:4:14".
var v8Position = regexp.MustCompile(`:\d+:\d+$`)

// mendV8FileName takes a spoilt name from that of the function, or returns "" if it is another file's.
func mendV8FileName(name, function string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) {
		return name
	}
	function = v8Position.ReplaceAllString(function, "")
	start := len(function) - len(name)
	if start < 1 || function[start-1] != ' ' || !strings.HasSuffix(function, name[min(spoiltBytes, len(name)):]) {
		return ""
	}
	return function[start:]
}
