package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// stdinState tells "record -o - | report" from a pipe that ssh, CI or a test
// merely left attached, which must neither hide perf.data nor be waited for.
type stdinState uint8

const (
	stdinUnused    stdinState = iota // a terminal, or a file that is not a recording
	stdinRecording                   // a file
	stdinFilled                      // a pipe with data
	stdinIdle                        // a pipe that is still open
	stdinEmpty                       // a pipe that was closed without data
)

func awaitStdin(in *os.File) stdinState {
	info, err := in.Stat()
	switch {
	case err != nil:
		return stdinUnused
	case info.Mode().IsRegular() && archive.Identify(io.NewSectionReader(in, 0, info.Size())) != archive.OtherContent:
		return stdinRecording
	case info.Mode()&fs.ModeNamedPipe == 0:
		return stdinUnused
	}
	const patienceMS = 1000
	stdin := []unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}}
	_, err = unix.Poll(stdin, patienceMS)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Poll(stdin, patienceMS)
	}
	switch {
	case stdin[0].Revents&unix.POLLIN != 0:
		return stdinFilled
	case stdin[0].Revents != 0:
		return stdinEmpty
	}
	return stdinIdle
}

func (s stdinState) hasInput() bool { return s == stdinRecording || s == stdinFilled }

// sayPassedOver keeps a slow or failed producer from being mistaken for what is read in its place.
func (s stdinState) sayPassedOver(std *streams, instead string) {
	switch s {
	case stdinIdle:
		std.say("reading " + instead + ", as nothing came from the pipe within a second; '-i -' waits for the pipe")
	case stdinEmpty:
		std.say("reading " + instead + ", as the pipe closed with nothing in it; '-i -' reads only the pipe")
	}
}
