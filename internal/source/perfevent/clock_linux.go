package perfevent

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Now reads a clock as the kernel does when it stamps a record, which is without
// the offset that a time namespace adds for this process.
func Now(clock int32) uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // every clock that events accept can be read
	return uint64(now.Nano() - ClockOffset(clock))
}

// ClockOffset returns by how many nanoseconds this process sees a clock ahead of the kernel.
func ClockOffset(clock int32) int64 {
	switch clock {
	case unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW:
		return namespaceOffsets()["monotonic"]
	case unix.CLOCK_BOOTTIME:
		return namespaceOffsets()["boottime"]
	}
	return 0
}

var namespaceOffsets = sync.OnceValue(func() map[string]int64 {
	text, _ := os.ReadFile("/proc/self/timens_offsets") // absent without time namespaces
	offsets := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		var name string
		var seconds, nanoseconds int64
		if _, err := fmt.Sscan(line, &name, &seconds, &nanoseconds); err == nil {
			offsets[name] = seconds*1e9 + nanoseconds
		}
	}
	return offsets
})
