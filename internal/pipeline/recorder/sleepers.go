//go:build linux

package recorder

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A thread that is already waiting when sampling starts, or a new file does, has no
// sample at the start of its wait. One is made for it from /proc.

// sleeperStackBytes is more than a sample copies, since no frame pointer is known here.
const sleeperStackBytes = 4096

// addSleepers adds a sample at the given time for each of the target's threads that waits
// now. If one has run since, the reader can tell from its records.
func (e *editor) addSleepers(b *batch, time uint64) {
	c := &e.source.coverage
	if c.cpus != nil || c.cgroups != nil {
		return // a waiting thread is on no CPU, and its cgroup is not known
	}
	// Without inheritance, the state also has threads that no event follows.
	onlyListed := !c.cpuWide && (c.someThreads || e.waitEvent.Attr.Flags&perffile.FlagInherit == 0)
	processes := e.state.processes.byPID
	for _, pid := range slices.Sorted(maps.Keys(processes)) {
		if pid <= 0 || len(processes[pid].mappings) == 0 || int(pid) == os.Getpid() && c.cpuWide {
			continue
		}
		for _, tid := range slices.Sorted(maps.Keys(processes[pid].threads)) {
			if _, listed := slices.BinarySearch(c.threads, int(tid)); onlyListed && !listed {
				continue
			}
			id := perffile.SampleID{PID: pid, TID: tid, Time: time, ID: e.waitEvent.IDs[0]}
			b.samples.add(appendSleeper(nil, e.waitEvent, id))
		}
	}
}

func appendSleeper(b []byte, event *perffile.Event, id perffile.SampleID) []byte {
	task := procPath(int(id.PID), "task/"+strconv.Itoa(int(id.TID)))
	stat := readText(task + "/stat")
	if state := firstWord(stat[strings.LastIndexByte(stat, ')')+1:]); state == "" || strings.Contains("RZX", state) {
		return b
	}
	sample := perffile.Sample{Event: event, Misc: uint16(perffile.ModeUser), SampleID: id, Period: 1}
	// The line ends with the stack pointer and the instruction pointer. Reading it takes the right to trace.
	fields := strings.Fields(readText(task + "/syscall"))
	if len(fields) < 3 || event.Attr.Flags&perffile.FlagExcludeCallchainUser != 0 {
		return sample.Append(b)
	}
	sp, _ := strconv.ParseUint(fields[len(fields)-2], 0, 64)
	sample.IP, _ = strconv.ParseUint(fields[len(fields)-1], 0, 64)
	if event.Attr.UserStackSize > 0 {
		sample.UserStack = readMemory(int(id.TID), sp, sleeperStackBytes)
	}
	if len(sample.UserStack) == 0 {
		sample.Callchain = []uint64{perffile.ContextUser, sample.IP}
		return sample.Append(b)
	}
	sample.UserRegsABI = unix.PERF_SAMPLE_REGS_ABI_64
	if sp>>32 == 0 {
		sample.UserRegsABI = unix.PERF_SAMPLE_REGS_ABI_32
	}
	sample.UserRegs = perfevent.UserRegisters(&event.Attr, sp, sample.IP)
	return sample.Append(b)
}

// readMemory returns as many whole words as can be read of a range in another process.
func readMemory(tid int, addr uint64, size int) []byte {
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(size)
	n, _ := unix.ProcessVMReadv(tid, local, []unix.RemoteIovec{{Base: uintptr(addr), Len: size}}, 0)
	return data[:max(n, 0)&^7]
}
