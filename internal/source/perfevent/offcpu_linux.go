package perfevent

import (
	"math/bits"
	"runtime"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// newSwitchEvent returns the event that takes a sample whenever a thread leaves the CPU.
func newSwitchEvent(settings Settings) (*Event, error) {
	graph := settings.WaitStacks
	graph.UserOnly = graph.UserOnly || settings.Levels == User
	e, err := newEvent(Selector{
		Name: perffile.OffCPUSwitches, Type: perffile.TypeSoftware, Config: perffile.SoftwareContextSwitches,
		Levels: User | Kernel, // a switch happens in the kernel, so without that there would be no sample
	}, Settings{
		Period: 1, CallGraph: graph, Clock: settings.Clock,
		CPU: settings.CPU, Cgroup: settings.Cgroup, NoInherit: settings.NoInherit,
	})
	if err != nil {
		return nil, err
	}
	e.Leads = 1
	e.Attr.Flags |= perffile.FlagDisabled
	return e, nil
}

// WaitStacks is how the stacks of waits are recorded unless the user names a method. A thread
// mostly waits in the C library, which often lacks frame pointers, and those alone would
// then skip the very function that waits. A small copy of the stack leads out of the library.
func WaitStacks() CallGraph {
	if unwindRegisters[runtime.GOARCH] == 0 {
		return CallGraph{Unwinder: FramePointers}
	}
	return CallGraph{Unwinder: DWARF, StackSize: 512}
}

// UserRegisters returns a sample's registers for a thread of which only these two are known.
func UserRegisters(attr *perffile.Attr, sp, ip uint64) []uint64 {
	spBit, ipBit := 7, 8
	if runtime.GOARCH == "arm64" {
		spBit, ipBit = 31, 32
	}
	registers := make([]uint64, bits.OnesCount64(attr.UserRegs))
	for bit, value := range map[int]uint64{spBit: sp, ipBit: ip} {
		if attr.UserRegs>>bit&1 != 0 {
			registers[bits.OnesCount64(attr.UserRegs&(1<<bit-1))] = value
		}
	}
	return registers
}
