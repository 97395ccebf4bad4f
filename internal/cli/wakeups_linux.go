package cli

import (
	"os"
	"runtime"
	"strconv"
	"time"
)

// useCores limits the cores that Go uses, unless the user has set GOMAXPROCS. Others
// would only be woken to find no work, at a cost that grows with the machine.
func useCores(most int) {
	if os.Getenv("GOMAXPROCS") == "" && most < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(most)
	}
}

// calmRuntimeMonitor lets the kernel wake Go's monitor thread late. That thread
// naps for 20 µs at a time whenever any goroutine runs, which in a recorder comes
// to most of the context switches. Call it only when no command is left to
// start, since threads pass the setting on. Without CAP_SYS_NICE it does nothing.
func calmRuntimeMonitor() {
	const slack = 2 * time.Millisecond // a fifth of the monitor's own longest nap
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return
	}
	defer tasks.Close()
	// Threads are listed by age, and the runtime starts its monitor first.
	if oldest, _ := tasks.Readdirnames(2); len(oldest) == 2 {
		_ = os.WriteFile("/proc/"+oldest[1]+"/timerslack_ns", []byte(strconv.FormatInt(slack.Nanoseconds(), 10)), 0)
	}
}
