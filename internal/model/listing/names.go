package listing

import (
	"path"
	"strings"
)

const elidedArguments = "<…>"

// BriefName shortens a long C++ or Rust name to what tells it from its
// neighbours: it drops type arguments, traits, and then outer scopes.
func BriefName(name string) string {
	const longest = 48
	if len(name) <= longest {
		return name
	}
	name = withoutTypeArguments(name, elidedArguments)
	// Rust writes the method of a trait as <Type as Trait>::method.
	if end := Bracketed(name) - 1; name[0] == '<' && end > 0 {
		if kind, _, _ := strings.Cut(name[1:end], " as "); isBalanced(kind) {
			name = kind + name[end+1:]
		}
	}
	for len(name) > longest && strings.Count(name, "::") > 1 {
		scope, rest, _ := strings.Cut(name, "::")
		if !isBalanced(scope) {
			break
		}
		name = rest
	}
	return name
}

func isBalanced(s string) bool {
	return strings.Count(s, "<") == strings.Count(s, ">") && strings.Count(s, "(") == strings.Count(s, ")")
}

// withoutTypeArguments replaces each <...> that follows a name.
func withoutTypeArguments(name, replacement string) string {
	var out strings.Builder
	for i := 0; i < len(name); i++ {
		if name[i] == '<' && i > 0 && strings.IndexByte("<: &(", name[i-1]) < 0 && !strings.HasSuffix(name[:i], "operator") {
			length := Bracketed(name[i:])
			if length == 0 {
				return out.String() + name[i:]
			}
			out.WriteString(replacement)
			i += length - 1
		} else {
			out.WriteByte(name[i])
		}
	}
	return out.String()
}

// Bracketed returns the length of s up to the bracket that closes the < or [ it starts with, or 0.
func Bracketed(s string) int {
	const opensToCloses = '>' - '<' // as for [ and ]
	depth := 0
	for i := range len(s) {
		if s[i] == s[0] {
			depth++
		} else if s[i] == s[0]+opensToCloses && s[i-1] != '-' {
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// FileName returns the shortest end of a source file's path that no other file
// of the listing has: "util.h", or "net/util.h" beside "fs/util.h".
func (l *Listing) FileName(file string) string {
	if name, ok := l.fileNames[file]; ok {
		return name
	}
	return path.Base(file)
}

func distinctFileNames(functions []*Function) map[string]string {
	names, sharers := map[string]string{}, map[string]int{}
	add := func(file string) {
		if _, seen := names[file]; !seen && file != "" {
			names[file] = file
			for tail, more := file, true; more; _, tail, more = strings.Cut(tail, "/") {
				sharers[tail]++
			}
		}
	}
	for _, f := range functions {
		for i := range f.Blocks {
			add(f.Blocks[i].File)
			for _, call := range f.Blocks[i].Inlines {
				add(call.CallFile)
			}
		}
	}
	for file := range names {
		for tail, more := file, true; more && sharers[tail] == 1; _, tail, more = strings.Cut(tail, "/") {
			names[file] = tail
		}
	}
	return names
}
