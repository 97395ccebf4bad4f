//go:build linux

package main

import (
	"fmt"
	"math"
	"time"

	"github.com/bpfprof/bpfprof/test/workload/programs"
	"golang.org/x/sys/unix"
)

// batch is the number of runs for one system call: about a millisecond's worth.
const batch = 200

func runSteady(object programs.Object, name string, o options) error {
	loaded, err := load(object, nil)
	if err != nil {
		return err
	}
	defer loaded.Close()
	program := loaded.Programs[name]
	fmt.Println(programs.Ready)
	if o.runs > 0 {
		err = testRun(program, o.runs)
	} else {
		err = useCPU(o.duration, func() error { return testRun(program, batch) })
	}
	if err == nil && o.linger {
		fmt.Println(programs.Done)
		time.Sleep(forever)
	}
	return err
}

// runSplit always runs the part that is furthest behind its share of the CPU time.
func runSplit(o options) error {
	loaded, err := load(programs.Split, nil)
	if err != nil {
		return err
	}
	defer loaded.Close()
	fmt.Println(programs.Ready)
	progress := make([]float64, len(programs.SplitShares))
	return useCPU(o.duration, func() error {
		part := 0
		for i := range progress {
			if progress[i] < progress[part] {
				part = i
			}
		}
		if err := loaded.Variables["part"].Set(uint32(part)); err != nil {
			return err
		}
		start := threadCPU()
		err := testRun(loaded.Programs["split"], batch)
		progress[part] += float64(threadCPU()-start) / programs.SplitShares[part].Fraction
		return err
	})
}

var spinResult uint64 = 1

func runSpin(o options) error {
	fmt.Println(programs.Ready)
	return useCPU(o.duration, func() error {
		spinResult = spin(spinResult)
		return nil
	})
}

//go:noinline
func spin(x uint64) uint64 {
	for range 200_000 {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

const forever = time.Duration(math.MaxInt64)

func orForever(d time.Duration) time.Duration {
	if d == 0 {
		return forever
	}
	return d
}

// useCPU repeats step until the thread has used d of CPU time, so that a loaded
// machine yields as many samples as an idle one.
func useCPU(d time.Duration, step func() error) error {
	// A guest's clock runs on while its host holds it back, and no sample is taken then.
	const longestStep = 20 * time.Millisecond
	for left, last := orForever(d), threadCPU(); left > 0; {
		if err := step(); err != nil {
			return err
		}
		now := threadCPU()
		left, last = left-min(now-last, longestStep), now
	}
	return nil
}

func threadCPU() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ts) // cannot fail for this clock
	return time.Duration(ts.Nano())
}
