package listing

import (
	"regexp"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// Query is a name as a user writes it, which is seldom exactly the symbol's.
type Query struct {
	name  string
	plain string // demangled, and without parameters
}

// elisions takes out what ident.Shorten puts in, so that a name can be copied from a screen.
var elisions = strings.NewReplacer("<…>", "", "[…]", "", "…", "")

// NewQuery prepares a name for Search.
func NewQuery(name string) Query {
	plain := elisions.Replace(usym.Demangle(name))
	if rest := strings.TrimSuffix(plain, " const"); strings.HasSuffix(rest, ")") && !strings.HasSuffix(rest, "operator()") {
		plain = withoutParameters(rest)
	}
	return Query{name, plain}
}

func withoutParameters(signature string) string {
	depth := 0
	for i := len(signature) - 1; i > 0; i-- {
		switch signature[i] {
		case ')':
			depth++
		case '(':
			if depth--; depth == 0 {
				return signature[:i]
			}
		}
	}
	return signature
}

// MayMean reports whether Search could return a user or kernel function.
func (q Query) MayMean(f *resolve.Function) bool { return q.names(f) || q.ends(f) }

// names reports whether a function has the name, or is a piece or a copy of one that has.
func (q Query) names(f *resolve.Function) bool {
	return f.Name == q.name || strings.HasPrefix(f.Name, q.plain) && (f.Name == q.plain || sourceName(f.Name) == q.plain)
}

// ends reports whether the name is a function's without its scope or template arguments.
func (q Query) ends(f *resolve.Function) bool {
	if q.plain == "" || !strings.Contains(f.Name, q.plain[strings.LastIndexByte(q.plain, ':')+1:]) {
		return false
	}
	name := sourceName(f.Name)
	for _, form := range []string{name, ident.WithoutTypeArguments(name)} {
		scope, ok := strings.CutSuffix(form, q.plain)
		if ok && (scope == "" || strings.IndexByte(":./", scope[len(scope)-1]) >= 0) {
			return true
		}
	}
	return false
}

// addedSuffix is what compilers and linkers append to the name in the source.
var addedSuffix = regexp.MustCompile(`(\.(abi0|cold|constprop|isra|llvm|localalias|lto_priv|part|specialized|__uniq)(\.\d+)?)*(@@?[A-Z].*)?$`)

func sourceName(symbol string) string { return symbol[:addedSuffix.FindStringIndex(symbol)[0]] }

// Search is Find for a name that a user wrote. It adds the pieces and copies
// that a compiler made of a function. Failing those, the name may lack its scope.
func (c *Collector) Search(q Query) []*Subject {
	if found := c.find(q.name, q.names); len(found) > 0 {
		return found
	}
	return c.sampledIfAny(c.otherFunctions(q.ends))
}
