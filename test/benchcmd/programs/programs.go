// Package programs compiles the BPF programs that bench is tested and measured on.
package programs

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// Source returns the path of a source file, given a name such as "work".
func Source(t testing.TB, name string) string {
	return testenv.Root(t, "test", "benchcmd", "programs", "testdata", name+".bpf.c")
}

// Compile returns the path of a new object. The flags are clang's, such as -DWORK=102.
func Compile(t testing.TB, name string, flags ...string) string {
	t.Helper()
	box := testenv.New(t)
	object := filepath.Join(box.Dir, name+strings.Join(flags, "")+".o")
	common := []string{"-g", "-O2", "-Wall", "-Werror", "-target", "bpfel", "-mcpu=v3", "-c", Source(t, name), "-o", object}
	box.Output(testenv.Tool(t, "clang"), append(common, flags...)...)
	return object
}
