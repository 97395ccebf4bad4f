package cli

import (
	"os"
	"os/signal"
	"syscall"
)

// catchRecordSignals leaves alone the signals that the caller ignores, as nohup does.
func catchRecordSignals(rotates bool) <-chan os.Signal {
	signals := make(chan os.Signal, 4)
	// A shell's background job ignores SIGINT, yet scripts stop perf with it.
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	if rotates {
		signal.Notify(signals, syscall.SIGUSR2)
	}
	// With these caught, a closed pipe or a file size limit is an error from write.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGXFSZ)
	return signals
}
