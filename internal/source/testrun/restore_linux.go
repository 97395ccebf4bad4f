package testrun

import (
	"encoding/binary"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// A field is a member of a program's context.
type field struct {
	offset int16
	size   asm.Size
}

// Members of struct xdp_md and struct __sk_buff.
var (
	xdpData    = field{0, asm.Word}
	xdpDataEnd = field{4, asm.Word}
	xdpMeta    = field{8, asm.Word}

	skbLength   = field{0, asm.Word}
	skbType     = field{4, asm.Word}
	skbMark     = field{8, asm.Word}
	skbProtocol = field{16, asm.Word}
	skbHasVLAN  = field{20, asm.Word}
	skbPriority = field{32, asm.Word}
	skbTCIndex  = field{44, asm.Word}
	skbControl  = []field{{48, asm.DWord}, {56, asm.DWord}, {64, asm.Word}}
	skbData     = field{76, asm.Word}
	skbDataEnd  = field{80, asm.Word}
	skbTime     = field{152, asm.DWord}
	skbGSOSize  = field{176, asm.Word}
)

func (f field) load(to asm.Register) asm.Instruction {
	return asm.LoadMem(to, contextRegister, f.offset, f.size)
}

// in returns a 32-bit field of a context that may be cut short.
func (f field) in(context []byte) uint32 {
	if len(context) < int(f.offset)+4 {
		return 0
	}
	return binary.NativeEndian.Uint32(context[f.offset:])
}

// needs says what there can be to undo. Each helper that the stub calls makes it slower.
type needs struct {
	calls   func(...asm.BuiltinFunc) bool // reports whether any program calls one of these
	longest int
}

// A restorer writes the part of the stub that undoes a run of one type of program.
type restorer struct {
	// restored are set back before each run, and a run must not change the fixed ones.
	restored, fixed []field
	// resize gives the packet the length in lengthRegister. It is nil if programs cannot write packets.
	resize        func(needs) asm.Instructions
	data, dataEnd field
	// keepsLength says that the kernel cannot undo a run that changed the length.
	keepsLength bool
	// class returns the same for packets that can be written over each other.
	class func(packet []byte) uint32
}

var xdpRestorer = restorer{
	resize: resizeXDP, data: xdpData, dataEnd: xdpDataEnd,
	class: func([]byte) uint32 { return 0 },
}

var tcRestorer = restorer{
	restored: append([]field{skbMark, skbPriority, skbTCIndex, skbTime}, skbControl...),
	fixed:    []field{skbType, skbProtocol, skbHasVLAN},
	resize:   resizeSKB, data: skbData, dataEnd: skbDataEnd, keepsLength: true,
	class: skbClass,
}

var (
	socketRestorer = restorer{restored: skbControl}
	cgroupRestorer = restorer{restored: append([]field{skbMark, skbPriority, skbTime}, skbControl...)}
)

// skbClass has what the kernel derives from a packet once, before the first run: its protocol and its type.
func skbClass(packet []byte) uint32 {
	const host, broadcast, multicast, otherHost = 0, 1, 2, 3
	packetType := uint32(otherHost)
	switch destination := string(packet[:6]); {
	case destination == "\x00\x00\x00\x00\x00\x00": // the loopback device's
		packetType = host
	case destination == "\xff\xff\xff\xff\xff\xff":
		packetType = broadcast
	case packet[0]&1 != 0:
		packetType = multicast
	}
	return packetType<<16 | uint32(etherType(packet))
}

func atField(index int) int16 { return atOriginal + 8*int16(index) }

// before returns the code that prepares the context and the packet for a run.
func (r *restorer) before(packets *ebpf.Map, n needs) asm.Instructions {
	code := asm.Instructions{
		loadShared(asm.R1, atSaved),
		asm.JNE.Imm(asm.R1, 0, "saved"),
		asm.Mov.Imm(asm.R1, 1),
		storeShared(atSaved, asm.R1),
	}
	for i, f := range slices.Concat(r.restored, r.fixed) {
		code = append(code, f.load(asm.R1), storeShared(atField(i), asm.R1))
	}
	if r.resize != nil {
		code = append(code, r.data.load(asm.R1), storeShared(atData, asm.R1))
	}
	code = append(code, label("saved"))
	if r.resize != nil {
		code = slices.Concat(code, nextPacket(packets, n.longest), r.resize(n), r.copyPacket(n.longest))
	}
	for i, f := range r.restored {
		code = append(code, loadShared(asm.R1, atField(i)), asm.StoreMem(contextRegister, f.offset, asm.R1, f.size))
	}
	return code
}

// after returns the code that gives up if a run did what cannot be undone.
func (r *restorer) after() asm.Instructions {
	var code asm.Instructions
	if r.keepsLength {
		code = append(code, skbLength.load(asm.R1), asm.JNE.Reg(asm.R1, lengthRegister, "fail"))
	}
	for i, f := range r.fixed {
		code = append(code, f.load(asm.R1), loadShared(asm.R2, atField(len(r.restored)+i)), asm.JNE.Reg(asm.R1, asm.R2, "fail"))
	}
	return code
}

// nextPacket sets recordRegister and lengthRegister, and moves on in the batch's packets.
func nextPacket(packets *ebpf.Map, longest int) asm.Instructions {
	return asm.Instructions{
		loadShared(asm.R1, atPacket),
		asm.StoreMem(asm.RFP, -4, asm.R1, asm.Word),
		asm.Add.Imm(asm.R1, 1),
		asm.LoadMem(asm.R2, sharedRegister, atEnd, asm.Word),
		asm.JLT.Reg(asm.R1, asm.R2, "moved"),
		asm.LoadMem(asm.R1, sharedRegister, atFirst, asm.Word),
		storeShared(atPacket, asm.R1).WithSymbol("moved"),
		asm.LoadMapPtr(asm.R1, packets.FD()),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, -4),
		asm.FnMapLookupElem.Call(),
		asm.JEq.Imm(asm.R0, 0, "fail"),
		asm.Mov.Reg(recordRegister, asm.R0),
		asm.LoadMem(lengthRegister, recordRegister, 0, asm.DWord),
		asm.JGT.Imm(lengthRegister, int32(longest), "fail"),
		asm.JLT.Imm(lengthRegister, ethernetHeader, "fail"),
	}
}

// resizeXDP moves the packet's start back to where it was at first, and its end to the length from there.
func resizeXDP(n needs) asm.Instructions {
	// adjust moves a pointer of the context to the address in R2. The verifier
	// subtracts a pointer only from a number, which it becomes in memory.
	adjust := func(pointer field, helper asm.BuiltinFunc, done string) asm.Instructions {
		return asm.Instructions{
			pointer.load(asm.R1),
			storeShared(atField(0), asm.R1),
			loadShared(asm.R1, atField(0)),
			asm.Sub.Reg(asm.R2, asm.R1),
			asm.JEq.Imm(asm.R2, 0, done),
			asm.Mov.Reg(asm.R1, contextRegister),
			helper.Call(),
			label(done),
		}
	}
	toStart := asm.Instructions{loadShared(asm.R2, atData)}
	toEnd := asm.Instructions{loadShared(asm.R2, atData), asm.Add.Reg(asm.R2, lengthRegister)}
	var meta asm.Instructions
	if n.calls(asm.FnXdpAdjustMeta) {
		meta = slices.Concat(toStart, adjust(xdpMeta, asm.FnXdpAdjustMeta, "meta"))
	}
	// The start may not pass the end, so it moves before the end if it can, and otherwise after.
	return slices.Concat(
		toStart, adjust(xdpData, asm.FnXdpAdjustHead, "head"),
		toEnd, adjust(xdpDataEnd, asm.FnXdpAdjustTail, "tail"),
		toStart, adjust(xdpData, asm.FnXdpAdjustHead, "head again"),
		meta,
		asm.Instructions{
			xdpDataEnd.load(asm.R1),
			xdpData.load(asm.R2),
			asm.Sub.Reg(asm.R1, asm.R2),
			asm.JNE.Reg(asm.R1, lengthRegister, "fail"),
		})
}

func resizeSKB(n needs) asm.Instructions {
	var code asm.Instructions
	// Even for the same length, the helper tells something: it fails if a run has marked the packet as a tunnel's.
	if !n.calls(asm.FnSkbAdjustRoom) {
		code = append(code, skbLength.load(asm.R1), asm.JEq.Reg(asm.R1, lengthRegister, "resized"))
	}
	code = append(code,
		asm.Mov.Reg(asm.R1, contextRegister),
		asm.Mov.Reg(asm.R2, lengthRegister),
		asm.Mov.Imm(asm.R3, 0),
		asm.FnSkbChangeTail.Call(),
		asm.JNE.Imm(asm.R0, 0, "fail"),
		label("resized"))
	if n.calls(asm.FnGetHashRecalc, asm.FnSetHash) {
		code = append(code, asm.Mov.Reg(asm.R1, contextRegister), asm.FnSetHashInvalid.Call())
	}
	return code
}

// copyPacket writes the record over the packet, in words. With a helper's string
// instruction the program's first loads would stall, and seem to be its own cost.
func (r *restorer) copyPacket(longest int) asm.Instructions {
	const data, dataEnd, word = asm.R2, asm.R3, 8
	code := asm.Instructions{r.data.load(data), r.dataEnd.load(dataEnd)}
	copyWord := func(offset int, otherwise string) asm.Instructions {
		return asm.Instructions{
			asm.Mov.Reg(asm.R4, data),
			asm.Add.Imm(asm.R4, int32(offset+word)),
			asm.JGT.Reg(asm.R4, dataEnd, otherwise),
			asm.LoadMem(asm.R5, recordRegister, int16(packetStart+offset), asm.DWord),
			asm.StoreMem(data, int16(offset), asm.R5, asm.DWord),
		}
	}
	for offset := 0; offset+word <= longest; offset += word {
		code = append(code, copyWord(offset, "last word")...)
	}
	// The last word overlaps the one before it.
	code = append(code,
		r.data.load(data).WithSymbol("last word"),
		asm.Mov.Reg(asm.R1, lengthRegister),
		asm.Sub.Imm(asm.R1, word),
		asm.Add.Reg(data, asm.R1),
		asm.Add.Reg(recordRegister, asm.R1))
	return append(code, copyWord(0, "fail")...)
}
