package testrun

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// Input is what programs run on.
type Input struct {
	Packets [][]byte
	Context []byte // nil for the default
}

// Rig runs the programs of one type on one Input.
type Rig struct {
	// Refused counts the packets that the kernel does not take for this type, which are left out.
	Refused int

	like    *ebpf.ProgramSpec
	kind    kind
	context []byte
	empty   *Program
	// packets has one nil packet for a type that takes none. numbers has their places in the Input.
	packets [][]byte
	numbers []int
	// groups divide the packets into those that one system call of the stub can run.
	groups []span
	// harness is nil if noHarness says why.
	harness   *harness
	noHarness error
	seed      maphash.Seed
}

// A span is the packets from first to end.
type span struct{ first, end int }

// NewRig prepares to run those programs of some objects that have the type of the given one.
func NewRig(like *Program, objects []*Object, input Input) (*Rig, error) {
	r := &Rig{like: like.spec, kind: kinds[like.spec.Type], context: input.Context, seed: maphash.MakeSeed()}
	empty, err := loadLike(r.like, stubName+"_empty", asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()})
	if err != nil {
		return nil, fmt.Errorf("load an empty program: %w", err)
	}
	r.empty = &Program{loaded: empty}
	packets := input.Packets
	if !r.kind.takesPacket {
		packets = [][]byte{nil}
	}
	if err := r.accept(packets); err != nil {
		r.Close()
		return nil, err
	}
	r.noHarness = r.whyNoHarness()
	if r.noHarness == nil {
		r.group()
		r.harness, r.noHarness = newHarness(r.like, r.kind.restore, r.packets, objects)
	}
	return r, nil
}

// Fits reports whether the Rig can run a program.
func (r *Rig) Fits(p *Program) bool {
	return p.spec.Type == r.like.Type && p.spec.AttachType == r.like.AttachType && p.spec.Flags == r.like.Flags
}

// Close unloads the Rig's own programs.
func (r *Rig) Close() {
	r.empty.loaded.Close()
	if r.harness != nil {
		r.harness.close()
	}
}

func loadLike(like *ebpf.ProgramSpec, name string, code asm.Instructions) (*ebpf.Program, error) {
	return ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: name, Type: like.Type, AttachType: like.AttachType, Flags: like.Flags, Instructions: code, License: "Dual MIT/GPL",
	})
}

// accept keeps the packets on which the kernel runs the empty program.
func (r *Rig) accept(packets [][]byte) error {
	var refusal error
	for number, packet := range packets {
		call := newTestRun(r.empty.loaded, packet, r.contextFor(packet))
		if refusal = call.run(); refusal != nil {
			r.Refused++
			continue
		}
		if r.like.Type == ebpf.FlowDissector && call.returned == 1 { // before Linux 6.1: whether it was BPF_OK
			r.kind.returns = map[int32]string{1: "BPF_OK", 0: "BPF_DROP"}
		}
		r.packets = append(r.packets, packet)
		r.numbers = append(r.numbers, number)
	}
	if len(r.packets) > 0 {
		return nil
	}
	withoutContext := &Rig{like: r.like, kind: r.kind, empty: r.empty}
	switch {
	case r.context != nil && withoutContext.accept(packets) == nil:
		return fmt.Errorf("the kernel refuses the context of %d bytes (%w); it takes only some fields, and the rest must be zero", len(r.context), refusal)
	case r.kind.takesPacket && (errors.Is(refusal, unix.EINVAL) || errors.Is(refusal, unix.ENOMEM)):
		return fmt.Errorf("the kernel refuses the packet of %d bytes (%w); it needs whole Ethernet and IP headers, and may take no more than %d bytes",
			len(packets[0]), refusal, longestRestored)
	}
	return fmt.Errorf("the kernel refuses a test run: %w", refusal)
}

// contextFor returns a context of its own, since a run may write to it.
func (r *Rig) contextFor(packet []byte) []byte {
	if r.context == nil && r.kind.context != nil {
		return r.kind.context(packet)
	}
	context := slices.Clone(r.context)
	// XDP's context repeats the packet's length.
	if end := xdpDataEnd.in(context); r.like.Type == ebpf.XDP && context != nil && (end == 0 || int(end) > len(packet)) {
		context = append(context, make([]byte, max(0, int(xdpMeta.offset)-len(context)))...)
		binary.NativeEndian.PutUint32(context[xdpDataEnd.offset:], uint32(len(packet)))
	}
	return context
}

func (r *Rig) whyNoHarness() error {
	restore := r.kind.restore
	switch {
	case restore == nil:
		return errors.New("the kernel cannot repeat a run of its type from the same state")
	case restore.resize == nil:
		return nil
	case len(longestOf(r.packets)) > longestRestored:
		return fmt.Errorf("a packet is longer than %d bytes", longestRestored)
	case restore.data.in(r.context) != 0 || restore.keepsLength && skbGSOSize.in(r.context) != 0:
		return errors.New("the context has metadata or segments")
	}
	return nil
}

// group brings together the packets that the stub can write over each other.
func (r *Rig) group() {
	class := r.kind.restore.class
	if class != nil {
		order := make([]int, len(r.packets))
		for i := range order {
			order[i] = i
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(class(r.packets[a]), class(r.packets[b])) })
		packets := slices.Clone(r.packets)
		numbers := slices.Clone(r.numbers)
		for to, from := range order {
			r.packets[to] = packets[from]
			r.numbers[to] = numbers[from]
		}
	}
	for i, packet := range r.packets {
		if i == 0 || class == nil || class(packet) != class(r.packets[i-1]) {
			r.groups = append(r.groups, span{first: i})
		}
		r.groups[len(r.groups)-1].end = i + 1
	}
}

// Outcome is what one run did.
type Outcome struct {
	Packet   int // its index in the Input
	Returned string
	Length   int    // of the packet afterwards
	Hash     uint64 // of the packet afterwards; comparable within a Rig
}

// Observe runs a program once on each packet, with nothing between it and the kernel.
func (t *Timer) Observe(p *Program) ([]Outcome, error) {
	r := t.rig
	outcomes := make([]Outcome, len(r.packets))
	out := make([]byte, 2*MaxPacketSize)
	fastest := math.Inf(1)
	for i, packet := range r.packets {
		call := newTestRun(p.loaded, packet, r.contextFor(packet))
		if r.kind.takesPacket {
			call.dataOut = start(out)
			call.dataOutSize = uint32(len(out))
		}
		if err := call.run(); err != nil {
			return nil, fmt.Errorf("the kernel refuses the test run: %w", err)
		}
		after := out[:call.dataOutSize]
		outcomes[i] = Outcome{Packet: r.numbers[i], Returned: r.kind.returnName(call.returned), Length: len(after), Hash: maphash.Bytes(r.seed, after)}
		fastest = min(fastest, float64(call.duration))
		t.ringShare = max(t.ringShare, p.drain())
	}
	t.pace = max(t.pace, fastest)
	slices.SortFunc(outcomes, func(a, b Outcome) int { return a.Packet - b.Packet })
	return outcomes, nil
}
