// This program spends its time on the runtime's system stack.
package main

import "runtime"

//go:noinline
func trace(pcs []uintptr) int { return runtime.Callers(0, pcs) }

func main() {
	pcs := make([]uintptr, 16)
	for range 200_000 {
		trace(pcs)
	}
}
