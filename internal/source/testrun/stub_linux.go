package testrun

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// The kernel repeats a test run on the packet as the last run left it, reports only the last
// return value and a mean in whole nanoseconds, and takes some 20 ms to begin an XDP test. So
// what it repeats is a stub. That restores the packet, calls the program, counts what it returned,
// and follows a schedule of timed batches, so that one system call alternates between programs.

const (
	stubName = "bpfprof_stub"
	callName = stubName + "_call"

	maxBatches = 1 << 13
	maxSlots   = 3 // an old program, a new one and an empty one
	// countedValues is how many return values are told apart at most.
	countedValues = 1 << 8
	// packetStart is where the bytes start in a packet's record, after its length.
	packetStart = 8
)

// batch is a number of runs of one program, on the packets from first to end in turn.
type batch struct {
	runs       uint32
	slot       uint32
	first, end uint32
	counters   uint64 // the table of counts that its return values go to
	started    uint64 // the stub sets it to the time
}

type count struct {
	value, runs uint64
}

// shared is the memory that the stub and this process share.
type shared struct {
	current batch // its runs count down
	next    uint64
	packet  uint64
	saved   uint64 // 1 once original is set
	failed  uint64 // 1 if a run could not be undone
	// original has the fields of the context as the first run found them.
	original [16]uint64
	data     uint64 // the address at which the packet first started
	counts   [maxSlots][countedValues]count
	batches  [maxBatches]batch
}

// Offsets in shared.
const (
	atRuns     = int16(unsafe.Offsetof(batch{}.runs))
	atSlot     = int16(unsafe.Offsetof(batch{}.slot))
	atFirst    = int16(unsafe.Offsetof(batch{}.first))
	atEnd      = int16(unsafe.Offsetof(batch{}.end))
	atCounters = int16(unsafe.Offsetof(batch{}.counters))
	atStarted  = int16(unsafe.Offsetof(batch{}.started))
	atNext     = int16(unsafe.Offsetof(shared{}.next))
	atPacket   = int16(unsafe.Offsetof(shared{}.packet))
	atSaved    = int16(unsafe.Offsetof(shared{}.saved))
	atFailed   = int16(unsafe.Offsetof(shared{}.failed))
	atOriginal = int16(unsafe.Offsetof(shared{}.original))
	atData     = int16(unsafe.Offsetof(shared{}.data))
	atCounts   = int16(unsafe.Offsetof(shared{}.counts))
	atBatches  = int16(unsafe.Offsetof(shared{}.batches))
)

// Registers that keep their meaning throughout the stub.
const (
	contextRegister = asm.R6
	sharedRegister  = asm.R7
	recordRegister  = asm.R8 // the packet's record
	lengthRegister  = asm.R9 // the packet's length
)

// label marks a place to jump to.
func label(name string) asm.Instruction {
	return asm.Mov.Reg(sharedRegister, sharedRegister).WithSymbol(name)
}

func loadShared(to asm.Register, offset int16) asm.Instruction {
	return asm.LoadMem(to, sharedRegister, offset, asm.DWord)
}

func storeShared(offset int16, from asm.Register) asm.Instruction {
	return asm.StoreMem(sharedRegister, offset, from, asm.DWord)
}

// function starts a function. The kernel allows a tail call from an inner one only if it has BTF.
func function(name string, linkage btf.FuncLinkage, first asm.Instruction) asm.Instruction {
	prototype := &btf.FuncProto{Return: &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed}}
	return btf.WithFuncMetadata(first.WithSymbol(name), &btf.Func{Name: name, Type: prototype, Linkage: linkage})
}

// stubCode returns the stub.
func stubCode(r *restorer, memory, programs, packets *ebpf.Map, n needs) asm.Instructions {
	begin := asm.Instructions{
		function(stubName, btf.GlobalFunc, asm.Mov.Reg(contextRegister, asm.R1)),
		asm.LoadMapValue(sharedRegister, memory.FD(), 0),
		loadShared(asm.R1, atFailed),
		asm.JNE.Imm(asm.R1, 0, "exit"),
	}
	run := asm.Instructions{
		asm.Mov.Reg(asm.R1, contextRegister),
		asm.Call.Label(callName),
	}
	end := asm.Instructions{
		asm.Mov.Imm(asm.R0, 0).WithSymbol("exit"),
		asm.Return(),
		asm.Mov.Imm(asm.R1, 1).WithSymbol("fail"),
		storeShared(atFailed, asm.R1),
		asm.Ja.Label("exit"),
	}
	return slices.Concat(begin, followSchedule(), r.before(packets, n), run, countReturn(), r.after(), end, callProgram(memory, programs))
}

// callProgram is a function of its own, so that the program that it reaches returns to the stub.
func callProgram(memory, programs *ebpf.Map) asm.Instructions {
	code := asm.Instructions{
		function(callName, btf.StaticFunc, asm.LoadMapValue(sharedRegister, memory.FD(), 0)),
		asm.LoadMapPtr(asm.R2, programs.FD()),
		asm.LoadMem(asm.R4, sharedRegister, atSlot, asm.Word),
	}
	// With a constant slot the jump is direct. An indirect one may be a retpoline, whose samples fall on the program's first line.
	for slot := range int32(maxSlots) {
		other := fmt.Sprint("not ", slot)
		code = append(code, asm.JNE.Imm(asm.R4, slot, other), asm.Mov.Imm(asm.R3, slot), asm.FnTailCall.Call(), asm.Ja.Label("missed"), label(other))
	}
	return append(code,
		asm.Mov.Imm(asm.R1, 1).WithSymbol("missed"),
		storeShared(atFailed, asm.R1),
		loadShared(asm.R0, atData), // the verifier would take a constant for the only return value
		asm.Return())
}

// followSchedule starts the next batch if this one is done, and counts the run.
func followSchedule() asm.Instructions {
	const entry = asm.R8
	return asm.Instructions{
		asm.LoadMem(asm.R1, sharedRegister, atRuns, asm.Word),
		asm.JNE.Imm(asm.R1, 0, "scheduled"),
		loadShared(asm.R2, atNext),
		asm.Mov.Reg(asm.R3, asm.R2),
		asm.Add.Imm(asm.R3, 1),
		storeShared(atNext, asm.R3),
		asm.And.Imm(asm.R2, maxBatches-1),
		asm.Mul.Imm(asm.R2, int32(unsafe.Sizeof(batch{}))),
		asm.Mov.Reg(entry, sharedRegister),
		asm.Add.Reg(entry, asm.R2),
		asm.FnKtimeGetNs.Call(),
		asm.StoreMem(entry, atBatches+atStarted, asm.R0, asm.DWord),
		asm.LoadMem(asm.R1, entry, atBatches+atSlot, asm.Word),
		asm.StoreMem(sharedRegister, atSlot, asm.R1, asm.Word),
		asm.LoadMem(asm.R1, entry, atBatches+atEnd, asm.Word),
		asm.StoreMem(sharedRegister, atEnd, asm.R1, asm.Word),
		asm.LoadMem(asm.R1, entry, atBatches+atFirst, asm.Word),
		asm.StoreMem(sharedRegister, atFirst, asm.R1, asm.Word),
		storeShared(atPacket, asm.R1),
		asm.LoadMem(asm.R1, entry, atBatches+atCounters, asm.DWord),
		storeShared(atCounters, asm.R1),
		asm.LoadMem(asm.R1, entry, atBatches+atRuns, asm.Word),
		asm.Sub.Imm(asm.R1, 1).WithSymbol("scheduled"),
		asm.StoreMem(sharedRegister, atRuns, asm.R1, asm.Word),
	}
}

// countReturn counts R0 in a table with one place for each hash, unless another value has that place.
func countReturn() asm.Instructions {
	const place, countSize = asm.R1, int32(unsafe.Sizeof(count{}))
	return asm.Instructions{
		asm.Mov.Reg32(asm.R0, asm.R0),
		asm.Mov.Reg(asm.R2, asm.R0),
		asm.RSh.Imm(asm.R2, 8),
		asm.Add.Reg(asm.R2, asm.R0),
		asm.And.Imm(asm.R2, countedValues-1),
		loadShared(asm.R3, atCounters),
		asm.JGE.Imm(asm.R3, maxSlots, "fail"),
		asm.Mul.Imm(asm.R3, countedValues),
		asm.Add.Reg(asm.R2, asm.R3),
		asm.Mul.Imm(asm.R2, countSize),
		asm.Mov.Reg(place, sharedRegister),
		asm.Add.Reg(place, asm.R2),
		asm.LoadMem(asm.R2, place, atCounts+8, asm.DWord),
		asm.JNE.Imm(asm.R2, 0, "taken"),
		asm.StoreMem(place, atCounts, asm.R0, asm.DWord),
		asm.LoadMem(asm.R3, place, atCounts, asm.DWord).WithSymbol("taken"),
		// Without a branch, the time does not depend on whether the value is counted.
		asm.Xor.Reg(asm.R3, asm.R0),
		asm.Sub.Imm(asm.R3, 1),
		asm.RSh.Imm(asm.R3, 63),
		asm.Add.Reg(asm.R2, asm.R3),
		asm.StoreMem(place, atCounts+8, asm.R2, asm.DWord),
	}
}
