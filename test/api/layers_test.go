package api

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

const module = "github.com/bpfprof/bpfprof/"

var publicPackages = []string{"perfdata", "ksym", "profile", "record"}

// layers lists the folders from the bottom up, without "internal/". No package
// imports one of a later layer, and each has the layer of its nearest listed folder.
var layers = [][]string{
	{"base"}, {"format"}, {"source"}, {"pipeline"}, {"model"},
	publicPackages,
	{"view"}, {"app"}, {"cli"},
	{"cmd", "packaging"},
	{"test", "testenv", "format/disasm/disasmtest", "format/perffile/perffiletest"},
}

func layerOf(pkg string) int {
	for name := strings.TrimPrefix(pkg, "internal/"); name != "."; name = path.Dir(name) {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) }); i >= 0 {
			return i
		}
	}
	return -1
}

// TestImportsPointDown reads the files themselves, so that it sees those of every system.
func TestImportsPointDown(t *testing.T) {
	root, unplaced := testenv.Root(t), map[string]bool{}
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && file != root && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go"):
			return nil
		}
		name, _ := filepath.Rel(root, file)
		pkg := path.Dir(name)
		if layerOf(pkg) < 0 {
			unplaced[pkg] = true
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			imported, ours := strings.CutPrefix(importPath, module)
			if ours && layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s, in layer %d, imports %s, in layer %d", name, layerOf(pkg), imported, layerOf(imported))
			}
			if ours && path.Dir(pkg) == "internal/view" && path.Dir(imported) == "internal/view" {
				t.Errorf("%s imports %s, which is another view", name, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range unplaced {
		t.Errorf("%s has no layer: add it to the table in this test", pkg)
	}
}
