package osthread

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Go runs f on a thread that ends when f returns, and takes along its policy,
// affinity and perf events.
func Go(f func()) { go run(f, make(chan struct{})) }

func run(f func(), settled chan struct{}) {
	runtime.LockOSThread()
	if unix.Gettid() == unix.Getpid() {
		// The main thread cannot end, and stands for the process in ps. Hold it until another has taken over.
		defer runtime.UnlockOSThread()
		go run(f, settled)
		<-settled
		return
	}
	close(settled)
	f()
}
