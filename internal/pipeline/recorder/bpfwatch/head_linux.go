//go:build !race

package bpfwatch

import "sync/atomic"

//go:nosplit
func loadHead(head *uint64) uint64 { return atomic.LoadUint64(head) }
