package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// newRecordedCommand finds a command as the user's shell would.
func newRecordedCommand(std *streams, args []string, stdout *os.File) *exec.Cmd {
	command := exec.Command(args[0], args[1:]...)
	if errors.Is(command.Err, exec.ErrDot) {
		command.Err = nil
	}
	if command.Err == nil && isBareScript(command.Path) {
		command = exec.Command("/bin/sh", append([]string{command.Path}, args[1:]...)...)
	}
	command.Stdin, command.Stdout, command.Stderr = std.in, stdout, std.err
	return command
}

// isBareScript reports whether path is executable text without "#!", which the kernel will not run.
func isBareScript(path string) bool {
	const mayExecute = 1
	f, err := files.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 256)) // what cannot be read is left to the kernel
	return len(start) > 0 && !bytes.HasPrefix(start, []byte("#!")) && bytes.IndexByte(start, 0) < 0 && syscall.Access(path, mayExecute) == nil
}
