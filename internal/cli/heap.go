package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// keepHeapWithin collects garbage when the heap has grown by percent, unless
// the user has set GOGC. Nearly all of the heap is buffers and tables that stay
// and hold no pointers, so collecting often costs little.
func keepHeapWithin(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// collectLate is keepHeapWithin from a heap of 32 MB on. Reading a recording
// starts with filling tables, where a dozen collections would free nothing.
func collectLate(percent int) {
	const firstAt32MB = 800 // the runtime's least heap is 4 MB at 100
	keepHeapWithin(firstAt32MB)
	runtime.AddCleanup(new([64]byte), keepHeapWithin, percent)
}
