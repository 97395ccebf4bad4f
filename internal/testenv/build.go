package testenv

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
)

// Bpfprof returns the path of the bpfprof binary, built from this checkout.
func Bpfprof(t testing.TB) string {
	t.Helper()
	return build(t, "cmd/bpfprof", runtime.GOOS, runtime.GOARCH)
}

// Workload returns the path of the test/workload binary.
func Workload(t testing.TB) string {
	t.Helper()
	NeedLinux(t)
	return Build(t, "test/workload", runtime.GOARCH)
}

// Build returns the path of a static Linux binary of a command in this checkout, such
// as "cmd/bpfprof". Every user can run it; tests must not change it.
func Build(t testing.TB, command, arch string) string {
	t.Helper()
	return build(t, command, "linux", arch)
}

var builds = struct {
	sync.Mutex
	done map[string]error
}{done: map[string]error{}}

// build writes to a path that all of the checkout's test packages share, so that only
// the first links anything: the go command leaves a binary that is up to date alone.
func build(t testing.TB, command, goos, arch string) string {
	t.Helper()
	root := Root(t)
	checkout := sha256.Sum256([]byte(root))
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("bpfprof-test-%d-%x", os.Getuid(), checkout[:4]))
	binary := filepath.Join(dir, goos+"-"+arch, filepath.Base(command))

	builds.Lock()
	defer builds.Unlock()
	err, done := builds.done[binary]
	if !done {
		cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./"+command)
		cmd.Dir = root
		cmd.Env = append(startEnv[:len(startEnv):len(startEnv)], "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+arch)
		err = runLocked(dir, cmd)
		builds.done[binary] = err
		dependOnSources(root)
	}
	if err != nil {
		t.Fatalf("build %s: %v", command, err)
	}
	return binary
}

// runLocked runs cmd while it holds a lock on dir, which it creates.
func runLocked(dir string, cmd *exec.Cmd) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if info, err := os.Lstat(dir); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// dependOnSources lists the checkout's directories. The go command notes what a test
// opens, and would otherwise reuse a cached result after the binary's source changed.
func dependOnSources(root string) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		return nil
	})
}
