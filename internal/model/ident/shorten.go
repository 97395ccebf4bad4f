package ident

import (
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
)

// UsualWidth is the width for a function's name within a line of text.
const UsualWidth = 48

// Shorten makes a function's name safe to print, and shortens it towards a width.
// Long names tend to differ at the end, so type arguments go first, then a Rust
// trait, and then the outer scopes. What is left may still have to be cut.
func Shorten(name string, width int) string {
	name = safetext.String(name)
	for _, step := range []func(string) string{elideTypeArguments, withoutTrait} {
		if table.Width(name) > width {
			name = step(name)
		}
	}
	fitted, depth := name, 0
	for i := 0; i < len(name)-1 && table.Width(fitted) > width; i++ {
		switch c := name[i]; {
		case startsOperator(name, i):
			return fitted
		case strings.IndexByte("<([{", c) >= 0:
			depth++
		case strings.IndexByte(">)]}", c) >= 0 && !strings.HasSuffix(name[:i], "-"):
			depth--
		case depth == 0 && (c == '/' || c == ':' && strings.HasSuffix(name[:i], ":")):
			fitted = "…" + name[i+1:]
		}
	}
	return fitted
}

// WithoutTypeArguments drops C++'s and Rust's <T>, and Go's [go.shape.T].
func WithoutTypeArguments(name string) string {
	return replaceTypeArguments(name, func(string) string { return "" })
}

func elideTypeArguments(name string) string {
	return replaceTypeArguments(name, func(arguments string) string {
		return arguments[:1] + "…" + arguments[len(arguments)-1:]
	})
}

func replaceTypeArguments(name string, replacement func(arguments string) string) string {
	var s strings.Builder
	for i := 0; i < len(name); i++ {
		// Rust's <T as Trait> follows no name, and says what the method is of.
		isArguments := name[i] == '<' && i > 0 && isWordByte(name[i-1]) && !strings.HasSuffix(name[:i], "operator") ||
			strings.HasPrefix(name[i:], "[go.shape.")
		if !isArguments {
			s.WriteByte(name[i])
			continue
		}
		length := bracketed(name[i:])
		if length == 0 {
			return s.String() + name[i:]
		}
		s.WriteString(replacement(name[i : i+length]))
		i += length - 1
	}
	return s.String()
}

// withoutTrait turns Rust's <Type as Trait>::method into Type::method.
func withoutTrait(name string) string {
	if !strings.HasPrefix(name, "<") {
		return name
	}
	length := bracketed(name)
	if length == 0 {
		return name
	}
	typ, _, _ := strings.Cut(name[1:length-1], " as ")
	if strings.Count(typ, "<") != strings.Count(typ, ">") {
		return name
	}
	return typ + name[length:]
}

// bracketed returns the length of s up to the bracket that closes the < or [ it starts with, or 0.
func bracketed(s string) int {
	const opensToCloses = '>' - '<' // as for [ and ]
	depth := 0
	for i := range len(s) {
		switch {
		case s[i] == s[0]:
			depth++
		case s[i] == s[0]+opensToCloses && s[i-1] != '-':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

func startsOperator(name string, i int) bool {
	rest, found := strings.CutPrefix(name[i:], "operator")
	return found && (i == 0 || name[i-1] == ':') && (rest == "" || !isWordByte(rest[0]))
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}
