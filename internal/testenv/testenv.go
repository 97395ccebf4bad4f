// Package testenv gives tests the real parts that they run against: the bpfprof
// binary, the workload, peer tools, privilege and guest kernels.
//
// A part that is missing skips the test, with the reason. With BPFPROF_TEST_STRICT set,
// as in CI, it fails the test instead.
package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

// Missing ends a test that lacks something which CI provides.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if os.Getenv("BPFPROF_TEST_STRICT") != "" {
		t.Fatalf("%s (BPFPROF_TEST_STRICT forbids a skip)", reason)
	}
	t.Skip(reason)
}

// startDir is taken before any test can change directory.
var startDir, _ = os.Getwd()

var findRoot = sync.OnceValue(func() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv", "testenv.go")); err == nil {
			return dir
		}
	}
	return ""
})

// Root returns the absolute path of a file in the checkout.
func Root(t testing.TB, elem ...string) string {
	t.Helper()
	if findRoot() == "" {
		t.Fatalf("%s is not inside a bpfprof checkout", startDir)
	}
	return filepath.Join(findRoot(), filepath.Join(elem...))
}

// Shared returns the absolute path of a file under ../shared, which holds recordings
// that the project may not redistribute. Its absence is a skip even in CI.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	dir := Root(t, "..", "shared")
	if _, err := os.Stat(filepath.Join(dir, "corpus")); err != nil {
		t.Skipf("needs the reference recordings in %s", dir)
	}
	return filepath.Join(dir, filepath.Join(elem...))
}
