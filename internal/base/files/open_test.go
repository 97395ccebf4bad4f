package files

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
)

func TestOnlyRegularFilesOpen(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{fifo, dir, "/dev/null"} {
		if _, err := Open(path); !errors.Is(err, errNotRegular) {
			t.Errorf("Open(%s): %v, want errNotRegular", path, err)
		}
	}
	f, err := Open("open.go")
	if err != nil {
		t.Fatal(err)
	}
	f.Close()
}
