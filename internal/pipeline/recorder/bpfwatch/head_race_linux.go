//go:build race

package bpfwatch

// loadHead avoids sync/atomic, whose race-detecting form needs the Go scheduler.
//
//go:nosplit
//go:norace
//go:noinline
func loadHead(head *uint64) uint64 { return *head }
