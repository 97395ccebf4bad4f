package cli

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/archive"
)

// pipeHoldsRecording looks at the data that waits on standard input, and leaves it there.
func pipeHoldsRecording() bool {
	const enough = 4096 // and no more than an empty pipe takes
	copied, sink, err := os.Pipe()
	if err != nil {
		return false
	}
	defer copied.Close()
	_, err = unix.Tee(unix.Stdin, int(sink.Fd()), enough, unix.SPLICE_F_NONBLOCK)
	sink.Close()
	content, _ := archive.Identify(copied)
	return err == nil && content != archive.OtherContent
}
