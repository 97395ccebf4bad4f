package cli

import (
	"os"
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
