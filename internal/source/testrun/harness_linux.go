package testrun

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// longestRestored is the longest packet that lies in one piece in every kernel's test buffer.
const longestRestored = 3400

var errCannotRestore = errors.New("it changes its packet in a way that the kernel cannot undo")

// A harness is a loaded stub, with its packets.
type harness struct {
	stub     *ebpf.Program
	programs *ebpf.Map
	memory   []byte
	shared   *shared
	owned    []io.Closer
}

// newHarness loads a stub that can call programs like the given one, on packets.
func newHarness(like *ebpf.ProgramSpec, r *restorer, packets [][]byte, objects []*Object) (_ *harness, err error) {
	h := &harness{}
	defer func() {
		if err != nil {
			h.close()
		}
	}()
	const sharedSize = int(unsafe.Sizeof(shared{}))
	memory, err := h.newMap(ebpf.Array, sharedSize, 1, unix.BPF_F_MMAPABLE)
	if err != nil {
		return nil, err
	}
	h.memory, err = unix.Mmap(memory.FD(), 0, sharedSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	h.shared = (*shared)(unsafe.Pointer(&h.memory[0]))
	h.programs, err = h.newMap(ebpf.ProgramArray, 4, maxSlots, 0)
	if err != nil {
		return nil, err
	}
	var records *ebpf.Map
	longest := len(longestOf(packets))
	if r.resize != nil {
		records, err = h.storePackets(packets, longest)
		if err != nil {
			return nil, err
		}
	}
	anyCalls := func(helpers ...asm.BuiltinFunc) bool {
		return slices.ContainsFunc(objects, func(o *Object) bool { return slices.ContainsFunc(helpers, o.calls) })
	}
	h.stub, err = loadLike(like, stubName, stubCode(r, memory, h.programs, records, needs{anyCalls, longest}))
	if err != nil {
		return nil, fmt.Errorf("this kernel does not load the stub that restores packets: %w", err)
	}
	h.owned = append(h.owned, h.stub)
	return h, nil
}

func longestOf(packets [][]byte) []byte {
	return slices.MaxFunc(packets, func(a, b []byte) int { return len(a) - len(b) })
}

func (h *harness) newMap(typ ebpf.MapType, valueSize, entries int, flags uint32) (*ebpf.Map, error) {
	m, err := ebpf.NewMap(&ebpf.MapSpec{Name: stubName, Type: typ, KeySize: 4, ValueSize: uint32(valueSize), MaxEntries: uint32(entries), Flags: flags})
	if err == nil {
		h.owned = append(h.owned, m)
	}
	return m, err
}

func (h *harness) storePackets(packets [][]byte, longest int) (*ebpf.Map, error) {
	record := make([]byte, packetStart+longest)
	records, err := h.newMap(ebpf.Array, len(record), len(packets), 0)
	if err != nil {
		return nil, err
	}
	for i, packet := range packets {
		binary.NativeEndian.PutUint64(record, uint64(len(packet)))
		copy(record[packetStart:], packet)
		if err := records.Put(uint32(i), record); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (h *harness) close() {
	if h.memory != nil {
		_ = unix.Munmap(h.memory) // fails only for what is not a mapping
	}
	for _, resource := range h.owned {
		resource.Close()
	}
}

// begin puts programs into the slots, and clears the counts.
func (h *harness) begin(programs []*Program) error {
	for slot, program := range programs {
		if err := h.programs.Put(uint32(slot), program.loaded); err != nil {
			return fmt.Errorf("the kernel allows no tail call to it: %w", err)
		}
	}
	clear(h.shared.counts[:])
	return nil
}

// run follows a schedule in one system call, and sets when each batch started.
// The last batch only marks the end of the one before it.
func (h *harness) run(schedule []batch, packet, context []byte) error {
	call := newTestRun(h.stub, packet, context)
	for _, b := range schedule {
		call.repeat += b.runs
	}
	copy(h.shared.batches[:], schedule)
	h.shared.current = batch{}
	h.shared.next = 0
	h.shared.saved = 0
	h.shared.failed = 0
	if err := uninterrupted(call.run); err != nil {
		return err
	}
	if h.shared.failed != 0 {
		return errCannotRestore
	}
	copy(schedule, h.shared.batches[:])
	return nil
}

// uninterrupted keeps signals from this thread, since any would end a test run. Other threads handle them.
func uninterrupted(run func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return err
	}
	return errors.Join(run(), unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil))
}
