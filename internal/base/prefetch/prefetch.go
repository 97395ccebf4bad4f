// Package prefetch asks the processor to load memory that will be needed soon.
// Unlike a read, that holds nothing up, and it cannot fault.
package prefetch

import "unsafe"

// Value prefetches the start of *p, which may be nil.
func Value[T any](p *T) { lines(unsafe.Pointer(p), 1) }

// Slice prefetches the elements of s.
func Slice[T any](s []T) {
	if len(s) > 0 {
		lines(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}
