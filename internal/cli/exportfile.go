package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// exportFile is where export and diff write a document: a path, or - for standard output.
type exportFile string

func (f exportFile) isStdout() bool { return f == standardStream || f == "/dev/stdout" }

// check refuses, before any time is spent, what would fail or destroy a recording.
func (f exportFile) check(std *streams, inputs []string) error {
	path := string(f)
	target, err := os.Stat(path)
	if f.isStdout() {
		path = "standard output"
		target, err = std.out.Stat()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: there is no directory %s", path, filepath.Dir(path))
		}
		return nil
	case err != nil:
		return err
	case target.IsDir():
		return fmt.Errorf("cannot write %s: it is a directory", path)
	case !target.Mode().IsRegular():
		return nil
	}
	for _, input := range inputs {
		source, err := os.Stat(input)
		if input == standardStream {
			source, err = std.in.Stat()
		}
		if err == nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is the recording that is being read; choose another name for the output", path)
		}
	}
	if f.isStdout() {
		return nil
	}
	return checkOverwrite(path, archive.OtherContent)
}

// write makes the file only if render succeeds and is not interrupted.
func (f exportFile) write(std *streams, render func(io.Writer) error) error {
	if f.isStdout() {
		return (&outputFlags{std: std, noPager: true}).write(render)
	}
	path := string(f)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writePrivately(path, render) // a device or a pipe, which is written in place
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// Unlike a recording, it is made to be passed on.
	umask := syscall.Umask(0o077)
	syscall.Umask(umask)
	mode := 0o666 &^ fs.FileMode(umask)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := writePrivately(path, func(w io.Writer) error { return render(interruptible{ctx, w}) }); err != nil {
		return err
	}
	_ = os.Chmod(path, mode) // some file systems have no modes
	return nil
}

// interruptible is a writer that fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Writer
}

func (w interruptible) Write(b []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	return w.Writer.Write(b)
}
