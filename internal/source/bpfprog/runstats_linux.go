package bpfprog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// EnableRunStats makes the kernel count and time every run of every program,
// which adds a little to each. That ends when the result is closed or this
// process dies in any way. It needs CAP_SYS_ADMIN and Linux 5.8.
func EnableRunStats() (io.Closer, error) {
	enabled, err := ebpf.EnableStats(unix.BPF_STATS_RUN_TIME)
	if err != nil {
		return nil, fmt.Errorf("turn on BPF run statistics: %w", err)
	}
	return enabled, nil
}

// readRunStats returns the counts of the program behind fd since it was loaded.
func readRunStats(fd int) (RunStats, error) {
	var info [infoSize]byte
	if err := objectInfo(fd, info[:]); err != nil {
		return RunStats{}, fmt.Errorf("read BPF run statistics: %w", err)
	}
	return runStatsIn(info[:], native), nil
}

// ReadAllRunStats returns the counts of every loaded program, by id. A program
// takes its counts with it when it is unloaded, so read them often.
func ReadAllRunStats() (map[uint32]RunStats, error) {
	ids, err := IDs()
	if err != nil {
		return nil, err
	}
	all := make(map[uint32]RunStats, len(ids))
	for _, id := range ids {
		err := withProgram(id, func(fd int) (err error) {
			all[id], err = readRunStats(fd)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("BPF program %d: %w", id, err)
		}
	}
	return all, nil
}
