package cli

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/view/stat"
)

// A statOutput changes its file only once there are counts, so that a failed run costs no earlier result.
type statOutput struct {
	file     *os.File
	truncate bool
	heading  string
}

func (f *statFlags) openOutput(std *streams, format stat.Format) (*statOutput, error) {
	switch {
	case f.logFD > 0:
		// The copy is ours to close, and the command does not inherit it.
		fd, err := unix.FcntlInt(uintptr(f.logFD), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("--log-fd %d: %w", f.logFD, err)
		}
		return &statOutput{file: os.NewFile(uintptr(fd), "--log-fd")}, nil
	case f.output != "" && f.output != standardStream:
		return f.openOutputFile(format)
	case format == stat.Document:
		return &statOutput{file: std.out}, nil
	}
	return &statOutput{file: std.err}, nil // perf takes "-o -" for this too
}

func (f *statFlags) openOutputFile(format stat.Format) (*statOutput, error) {
	if _, err := files.Resolve(f.output); err != nil {
		return nil, files.WriteError(f.output, err)
	}
	file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return nil, files.WriteError(f.output, err)
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	output := &statOutput{file: file, truncate: !f.appendOutput && info.Mode().IsRegular()}
	if format == stat.Text || format == stat.Separated {
		output.heading = "# started on " + time.Now().Format(time.ANSIC) + "\n\n"
	}
	return output, nil
}

func (o *statOutput) Write(p []byte) (int, error) {
	if o.truncate {
		o.truncate = false
		if err := o.file.Truncate(0); err != nil {
			return 0, err
		}
	}
	text := o.heading + string(p)
	o.heading = ""
	if _, err := o.file.WriteString(text); err != nil {
		return 0, err
	}
	return len(p), nil
}
