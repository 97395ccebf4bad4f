package perfevent

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const cpuDirectory = "/sys/devices/system/cpu/"

// ThisMachine returns the events of the running kernel.
func ThisMachine() Machine {
	m := Machine{PMUs: os.DirFS("/sys/bus/event_source/devices")}
	for _, directory := range []string{"/sys/kernel/tracing", "/sys/kernel/debug/tracing"} {
		if _, err := os.Stat(directory + "/events"); !errors.Is(err, fs.ErrNotExist) {
			m.Tracing = os.DirFS(directory)
			break
		}
	}
	return m
}

// OnlineCPUs returns the CPUs that can run code now. Where sysfs is hidden,
// they are those that this process may use.
func OnlineCPUs() ([]int, error) {
	list, err := os.ReadFile(cpuDirectory + "online")
	if err == nil {
		return ParseCPUs(string(list))
	}
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil, err
	}
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// PresentCPUs returns the CPUs that are online or can be brought online.
func PresentCPUs() ([]int, error) {
	list, err := os.ReadFile(cpuDirectory + "present")
	if err != nil {
		return OnlineCPUs()
	}
	return ParseCPUs(string(list))
}

// CPUGeneration returns a number that changes when a CPU goes offline and comes
// back, which ends its CPU-wide events for good. The kernel makes the topology
// directory anew each time, and asking for its inode disturbs no other CPU.
func CPUGeneration(cpu int) uint64 {
	var stat unix.Stat_t
	if unix.Stat(cpuDirectory+"cpu"+strconv.Itoa(cpu)+"/topology", &stat) != nil {
		return 0
	}
	return stat.Ino
}
