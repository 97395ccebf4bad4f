package top

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/listing"
)

// FitName makes a function's name safe to print, and shortens it towards a
// width. Long names tend to differ at the end, so template arguments go first
// and then the outer scopes. What is left may still have to be cut.
func FitName(name string, width int) string {
	if name = safetext.String(name); ansi.StringWidth(name) <= width {
		return name
	}
	name = withoutTypeArguments(name)
	fitted, depth := name, 0
	for i := 0; i < len(name)-1 && ansi.StringWidth(fitted) > width; i++ {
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

// withoutTypeArguments elides C++'s and Rust's <T>, and Go's [go.shape.T].
func withoutTypeArguments(name string) string {
	var s strings.Builder
	for i := 0; i < len(name); i++ {
		s.WriteByte(name[i])
		// Rust's <T as Trait> follows no name, and says what the method is of.
		isArguments := name[i] == '<' && i > 0 && isWordByte(name[i-1]) && !strings.HasSuffix(name[:i], "operator") ||
			strings.HasPrefix(name[i:], "[go.shape.")
		if !isArguments {
			continue
		}
		if length := listing.Bracketed(name[i:]); length > len("<T>") {
			s.WriteString("…")
			i += length - 2
		}
	}
	return s.String()
}

func startsOperator(name string, i int) bool {
	rest, found := strings.CutPrefix(name[i:], "operator")
	return found && (i == 0 || name[i-1] == ':') && (rest == "" || !isWordByte(rest[0]))
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}
