// Package safetext makes names from recordings harmless to print.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String returns s with everything that a terminal would obey rather than show
// written as an escape: control characters, invalid UTF-8, and the marks that
// reorder text.
func String(s string) string {
	plain := 0
	for plain < len(s) && s[plain] >= ' ' && s[plain] < 0x7f {
		plain++
	}
	if plain == len(s) {
		return s
	}
	var out strings.Builder
	out.WriteString(s[:plain])
	for rest := s[plain:]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case size == 1 && (r == utf8.RuneError || unicode.IsControl(r)):
			fmt.Fprintf(&out, `\x%02x`, rest[0])
		case isObeyed(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(rest[:size])
		}
		rest = rest[size:]
	}
	return out.String()
}

func isObeyed(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// JSON returns encoded JSON with the same meaning, and with escapes for the
// characters that a terminal obeys but JSON allows in a string.
func JSON(encoded []byte) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(encoded); i++ {
		if encoded[i] < 0x7f {
			continue
		}
		r, size := utf8.DecodeRune(encoded[i:])
		if isObeyed(r) {
			out, copied = fmt.Appendf(append(out, encoded[copied:i]...), `\u%04x`, r), i+size
		}
		i += size - 1
	}
	if out == nil {
		return encoded
	}
	return append(out, encoded[copied:]...)
}

// Cell returns s as String does, and such that a spreadsheet takes it for text
// rather than for a formula.
func Cell(s string) string {
	s = String(s)
	if start := strings.TrimLeft(s, " "); start != "" && strings.IndexByte("=+-@", start[0]) >= 0 {
		return "'" + s
	}
	return s
}

// Untab turns the tabs of a source line into spaces, and drops the space at its end.
func Untab(s string) string {
	return strings.ReplaceAll(strings.TrimRight(s, " \t\r"), "\t", "    ")
}
