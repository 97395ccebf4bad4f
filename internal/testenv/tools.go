package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// cacheDir is where the scripts keep what they build and fetch. It is taken before any
// test can change HOME.
var cacheDir = func() string {
	if dir := os.Getenv("XDG_CACHE_HOME"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".cache")
}()

// Tool returns the path of a program, which Debian may keep in /usr/sbin or under a
// versioned name, as it does clang-19 and llvm-objdump-19.
func Tool(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name + "-19", name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "needs %s, which is not on PATH", name)
	return ""
}

// Perf61 returns the path of perf 6.1, which is Debian 12's.
func Perf61(t testing.TB) string {
	t.Helper()
	path := Tool(t, "perf")
	if out, _ := exec.Command(path, "version").Output(); !strings.HasPrefix(string(out), "perf version 6.1.") {
		Missing(t, "needs perf 6.1, but %s says %q", path, out)
	}
	return path
}

// Perf612 returns the path of perf 6.12, built with libbfd.
func Perf612(t testing.TB) string {
	t.Helper()
	return cached(t, "perf-6.12/build/perf", "scripts/build-perf")
}

// Bpftool returns the path of bpftool 7.5, which has a JIT disassembler.
func Bpftool(t testing.TB) string {
	t.Helper()
	return cached(t, "bpftool-7.5/build/bpftool", "scripts/build-bpftool")
}

// Arm64PerfRoot returns a directory for Guest.Roots that gives an arm64 guest perf 6.1.
func Arm64PerfRoot(t testing.TB) string {
	t.Helper()
	const name = "arm64-perf-root"
	cached(t, name+"/usr/bin/perf", "scripts/arm64-perf-root "+filepath.Join(cacheDir, name))
	return filepath.Join(cacheDir, name)
}

func cached(t testing.TB, name, command string) string {
	t.Helper()
	path := filepath.Join(cacheDir, name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "needs %s: run %s", path, command)
	}
	return path
}
