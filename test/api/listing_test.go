package api

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite api.txt from the code")

func TestExportedAPIIsAsListed(t *testing.T) {
	var lines []string
	for _, pkg := range publicPackages {
		files, _ := filepath.Glob(testenv.Root(t, pkg, "*.go"))
		for _, file := range files {
			if !strings.HasSuffix(file, "_test.go") {
				lines = append(lines, listFile(t, pkg, file)...)
			}
		}
	}
	slices.Sort(lines)
	if *update {
		if err := os.WriteFile("api.txt", []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	listed, err := os.ReadFile("api.txt")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(listed)), "\n"), lines); diff != "" {
		t.Errorf("the API has changed; if that is meant, run go test ./test/api -update\n%s", diff)
	}
}

func TestEveryReleasedNameIsStillThere(t *testing.T) {
	listed := map[string][]string{}
	for _, name := range []string{"released.txt", "api.txt"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		listed[name] = strings.Split(string(text), "\n")
	}
	for _, line := range listed["released.txt"] {
		if !slices.Contains(listed["api.txt"], line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
}

// A lister writes a line for each exported name of a file.
type lister struct {
	t       *testing.T
	prefix  string
	foreign []string // the names of imports whose types the API must not show
	lines   []string
}

func listFile(t *testing.T, pkg, file string) []string {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	l := &lister{t: t, prefix: pkg}
	if strings.HasSuffix(file, "_linux.go") {
		l.prefix += " (linux)"
	}
	for _, spec := range parsed.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		if strings.Contains(imported, ".") && !slices.Contains(publicPackages, strings.TrimPrefix(imported, module)) {
			l.foreign = append(l.foreign, name)
		}
	}
	for _, decl := range parsed.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			l.function(decl)
		case *ast.GenDecl:
			l.group(decl)
		}
	}
	return l.lines
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, l.prefix+": "+fmt.Sprintf(format, args...))
}

// spell returns a type as text, and objects to one that users should not see.
func (l *lister) spell(expr ast.Expr) string {
	text := types.ExprString(expr)
	ast.Inspect(expr, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok && slices.Contains(l.foreign, types.ExprString(selector.X)) {
			l.t.Errorf("%s shows a type that is internal or a dependency's: %s", l.prefix, text)
		}
		return true
	})
	return text
}

func (l *lister) function(f *ast.FuncDecl) {
	receiver := ""
	if f.Recv != nil {
		receiver = "(" + types.ExprString(f.Recv.List[0].Type) + ") "
	}
	if f.Name.IsExported() && (f.Recv == nil || token.IsExported(strings.TrimLeft(receiver, "(*"))) {
		l.add("func %s%s%s", receiver, f.Name, strings.TrimPrefix(l.spell(f.Type), "func"))
	}
}

func (l *lister) group(decl *ast.GenDecl) {
	var value string // constants repeat the one before
	for position, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Name.IsExported() {
				l.namedType(spec)
			}
		case *ast.ValueSpec:
			if !slices.ContainsFunc(spec.Names, (*ast.Ident).IsExported) {
				continue
			}
			if len(spec.Values) > 0 || spec.Type != nil {
				value = l.value(spec)
			}
			for _, name := range spec.Names {
				l.add("%s %s%s", decl.Tok, name, strings.ReplaceAll(value, "iota", strconv.Itoa(position)))
			}
		}
	}
}

func (l *lister) value(spec *ast.ValueSpec) (text string) {
	if spec.Type != nil {
		text = " " + l.spell(spec.Type)
	}
	for _, value := range spec.Values {
		text += " = " + l.spell(value)
	}
	return text
}

func (l *lister) namedType(spec *ast.TypeSpec) {
	structure, isStruct := spec.Type.(*ast.StructType)
	if spec.Assign.IsValid() {
		l.add("type %s = %s", spec.Name, l.spell(spec.Type))
		return
	} else if !isStruct {
		l.add("type %s %s", spec.Name, l.spell(spec.Type))
		return
	}
	l.add("type %s struct", spec.Name)
	for _, field := range structure.Fields.List {
		if len(field.Names) == 0 {
			l.add("type %s struct, embedded %s", spec.Name, l.spell(field.Type))
		}
		for _, name := range field.Names {
			if name.IsExported() {
				l.add("type %s struct, %s %s", spec.Name, name, l.spell(field.Type))
			}
		}
	}
}
