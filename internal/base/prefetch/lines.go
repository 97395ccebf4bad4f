//go:build amd64 || arm64

package prefetch

import "unsafe"

// lines prefetches the cache lines of size bytes, and at least one.
//
//go:noescape
func lines(start unsafe.Pointer, size uintptr)
