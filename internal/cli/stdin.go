package cli

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// stdinState is what standard input offers to a command that was given no -i.
type stdinState uint8

const (
	stdinUnused    stdinState = iota // a terminal, or a file that is not a recording
	stdinRecording                   // a file
	stdinFilled                      // a pipe with data
	stdinIdle                        // a pipe that is still open
	stdinEmpty                       // a pipe that was closed without data
)

// awaitStdin gives a pipe a second to send something.
func awaitStdin(in *os.File) stdinState {
	if file := files.Whole(in); file != nil {
		if content, _ := archive.Identify(file); content != archive.OtherContent {
			return stdinRecording
		}
	}
	if info, err := in.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 {
		return stdinUnused
	}
	const patienceMS = 1000
	stdin := []unix.PollFd{{Fd: int32(in.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(stdin, patienceMS)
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

// sayPassedOver is for prog, which like bpftool must work under ssh and in shell loops.
// It keeps a slow or failed producer from being mistaken for what is read in its place.
func (s stdinState) sayPassedOver(std *streams, instead string) {
	switch s {
	case stdinIdle:
		std.say("reading " + instead + ", as nothing came from the pipe within a second; '-i -' waits for the pipe")
	case stdinEmpty:
		std.say("reading " + instead + ", as the pipe closed with nothing in it; '-i -' reads only the pipe")
	}
}
