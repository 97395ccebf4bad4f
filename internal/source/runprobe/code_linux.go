package runprobe

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/base/histogram"
)

// MaxEvents is how many readings fit on a probe's stack.
const MaxEvents = 32

// control is the one value of a map that all probes of a meter read.
type control struct {
	On    uint64
	Floor uint64 // nanoseconds to take off each time
}

// totals is what one CPU has measured of one program.
type totals struct {
	Times   histogram.Histogram
	Started uint64 // runs that got a slot
	Crowded uint64 // runs that found none
	Events  [MaxEvents]uint64
}

// slot is a run in progress. In its map it ends after the events in use.
type slot struct {
	Key    uint64 // 0 if it is free
	Start  uint64
	Events [MaxEvents]uint64
}

// A run's key picks one of 1<<setBits sets, and it may take any slot there.
const (
	setBits     = 6
	slotsPerSet = 4
)

const (
	onAt      = int16(unsafe.Offsetof(control{}.On))
	floorAt   = int16(unsafe.Offsetof(control{}.Floor))
	bucketsAt = int16(unsafe.Offsetof(totals{}.Times.Counts))
	sumAt     = int16(unsafe.Offsetof(totals{}.Times.Sum))
	maxAt     = int16(unsafe.Offsetof(totals{}.Times.Max))
	startedAt = int16(unsafe.Offsetof(totals{}.Started))
	crowdedAt = int16(unsafe.Offsetof(totals{}.Crowded))
	gainsAt   = int16(unsafe.Offsetof(totals{}.Events))
	keyAt     = int16(unsafe.Offsetof(slot{}.Key))
	startAt   = int16(unsafe.Offsetof(slot{}.Start))
	countsAt  = int16(unsafe.Offsetof(slot{}.Events))
	countSize = 8

	// On the stack.
	indexAt    = -8
	readingsAt = indexAt - MaxEvents*countSize
)

// The registers that survive calls.
const (
	keyReg     = asm.R6
	valueReg   = asm.R7 // the run's set, and later the totals
	slotReg    = asm.R8
	elapsedReg = asm.R9
)

// An assembler writes the probes of one program.
type assembler struct {
	control, slots, totals *ebpf.Map
	events                 []*ebpf.Map
}

func slotSize(events int) int16 { return countsAt + int16(events)*countSize }

// entry notes the start of a run.
func (a assembler) entry() asm.Instructions {
	code := slices.Concat(
		asm.Instructions{
			asm.LoadMapValue(asm.R2, a.control.FD(), 0),
			load(asm.R2, asm.R2, onAt),
			asm.JEq.Imm(asm.R2, 0, "return"),
		},
		a.findSet(),
		a.findSlot(asm.JEq.Reg(asm.R1, keyReg, "claim")), // left by a run whose end was missed
		a.findSlot(asm.JEq.Imm(asm.R1, 0, "claim")),
		a.findTotals(),
		asm.Instructions{
			asm.Mov.Imm(asm.R1, 1),
			add(valueReg, crowdedAt, asm.R1),
			asm.Ja.Label("return"),

			store(slotReg, keyAt, keyReg).WithSymbol("claim"),
		},
		a.findTotals(),
		asm.Instructions{
			asm.Mov.Imm(asm.R1, 1),
			add(valueReg, startedAt, asm.R1),
			asm.FnKtimeGetNs.Call(),
			store(slotReg, startAt, asm.R0),
		},
		a.readEvents(slotReg, countsAt),
	)
	return append(code, leave()...)
}

// exit adds a run to the totals, if it finds the run's slot, and frees that.
func (a assembler) exit() asm.Instructions {
	return slices.Concat(
		a.findSet(),
		a.findSlot(asm.JEq.Reg(asm.R1, keyReg, "found")),
		asm.Instructions{asm.Ja.Label("return"), label("found")},
		a.readEvents(asm.RFP, readingsAt),
		asm.Instructions{
			asm.FnKtimeGetNs.Call(),
			asm.Mov.Reg(elapsedReg, asm.R0),
			load(asm.R1, slotReg, startAt),
			asm.Sub.Reg(elapsedReg, asm.R1),
		},
		a.findTotals(),
		a.addEvents(),
		asm.Instructions{
			asm.Mov.Imm(asm.R1, 0),
			store(slotReg, keyAt, asm.R1),
		},
		a.addTime(),
		addToBucket(),
		leave(),
	)
}

// findSet turns the context in R1 into the run's key, and looks up its set.
func (a assembler) findSet() asm.Instructions {
	const goldenRatio = 0x61c8864680b583eb
	return append(asm.Instructions{
		// The verifier takes the difference of two pointers for a plain number.
		asm.Mov.Reg(keyReg, asm.R1),
		asm.LoadMapValue(asm.R1, a.control.FD(), 0),
		asm.Sub.Reg(keyReg, asm.R1),
		asm.LoadImm(asm.R1, goldenRatio, asm.DWord),
		asm.Mul.Reg(asm.R1, keyReg),
		asm.RSh.Imm(asm.R1, 64-setBits),
	}, lookUp(a.slots)...)
}

// findSlot runs a jump for each slot of the set, with the slot's key in R1.
func (a assembler) findSlot(jump asm.Instruction) asm.Instructions {
	code := asm.Instructions{asm.Mov.Reg(slotReg, valueReg)}
	for range slotsPerSet {
		code = append(code, load(asm.R1, slotReg, keyAt), jump, asm.Add.Imm(slotReg, int32(slotSize(len(a.events)))))
	}
	return code
}

func (a assembler) findTotals() asm.Instructions {
	return append(asm.Instructions{asm.Mov.Imm(asm.R1, 0)}, lookUp(a.totals)...)
}

// lookUp finds the value at the index in R1.
func lookUp(array *ebpf.Map) asm.Instructions {
	return asm.Instructions{
		asm.StoreMem(asm.RFP, indexAt, asm.R1, asm.Word),
		asm.LoadMapPtr(asm.R1, array.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, indexAt),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "return"),
		asm.Mov.Reg(valueReg, asm.R0),
	}
}

// readEvents stores this CPU's counts, or a negative error number. The helper that also
// gives the times of multiplexing is closed to tracing programs in some releases of Linux 6.12.
func (a assembler) readEvents(base asm.Register, offset int16) (code asm.Instructions) {
	for i, event := range a.events {
		code = append(code,
			asm.LoadMapPtr(asm.R1, event.FD()),
			asm.LoadImm(asm.R2, unix.BPF_F_CURRENT_CPU, asm.DWord),
			asm.FnPerfEventRead.Call(),
			store(base, offset+int16(i)*countSize, asm.R0),
		)
	}
	return code
}

func (a assembler) addEvents() (code asm.Instructions) {
	for i := range a.events {
		at := int16(i) * countSize
		next := fmt.Sprint("event", i)
		code = append(code,
			load(asm.R1, asm.RFP, readingsAt+at),
			load(asm.R2, slotReg, countsAt+at),
			asm.JSLT.Imm(asm.R2, 0, next),
			asm.JSLT.Reg(asm.R1, asm.R2, next),
			asm.Sub.Reg(asm.R1, asm.R2),
			add(valueReg, gainsAt+at, asm.R1),
			label(next),
		)
	}
	return code
}

// addTime takes the floor off the elapsed time, leaving at least a nanosecond, and updates the sum and the maximum.
func (a assembler) addTime() asm.Instructions {
	return asm.Instructions{
		asm.LoadMapValue(asm.R1, a.control.FD(), 0),
		load(asm.R1, asm.R1, floorAt),
		asm.Sub.Reg(elapsedReg, asm.R1),
		asm.JSGT.Imm(elapsedReg, 0, "positive"),
		asm.Mov.Imm(elapsedReg, 1),
		add(valueReg, sumAt, elapsedReg).WithSymbol("positive"),
		load(asm.R1, valueReg, maxAt),
		asm.JGE.Reg(asm.R1, elapsedReg, "no record"),
		store(valueReg, maxAt, elapsedReg),
		label("no record"),
	}
}

// addToBucket does what histogram.BucketOf does. It finds the shift by bisection, in R1.
func addToBucket() asm.Instructions {
	code := asm.Instructions{asm.Mov.Imm(asm.R1, 0)}
	for shift := int32(32); shift > 0; shift /= 2 {
		next := fmt.Sprint("shift", shift)
		code = append(code,
			asm.Mov.Reg(asm.R2, elapsedReg),
			asm.RSh.Imm(asm.R2, shift),
			asm.JLT.Imm(asm.R2, histogram.Steps, next),
			asm.Mov.Reg(elapsedReg, asm.R2),
			asm.Add.Imm(asm.R1, shift),
			label(next),
		)
	}
	return append(code,
		asm.LSh.Imm(asm.R1, histogram.StepBits),
		asm.Add.Reg(asm.R1, elapsedReg),
		asm.JLT.Imm(asm.R1, histogram.Buckets, "in range"),
		asm.Mov.Imm(asm.R1, histogram.Buckets-1),
		asm.LSh.Imm(asm.R1, 3).WithSymbol("in range"),
		asm.Add.Reg(valueReg, asm.R1),
		asm.Mov.Imm(asm.R1, 1),
		add(valueReg, bucketsAt, asm.R1),
	)
}

func leave() asm.Instructions {
	return asm.Instructions{asm.Mov.Imm(asm.R0, 0).WithSymbol("return"), asm.Return()}
}

// label is a jump to the next instruction, which the verifier removes.
func label(name string) asm.Instruction {
	return asm.Instruction{OpCode: asm.Ja.Op(asm.ImmSource)}.WithSymbol(name)
}

func load(to, base asm.Register, offset int16) asm.Instruction {
	return asm.LoadMem(to, base, offset, asm.DWord)
}

func store(base asm.Register, offset int16, from asm.Register) asm.Instruction {
	return asm.StoreMem(base, offset, from, asm.DWord)
}

// add is atomic, since one exit probe can interrupt the other.
func add(base asm.Register, offset int16, amount asm.Register) asm.Instruction {
	return asm.AddAtomic.Mem(base, amount, asm.DWord, offset)
}
