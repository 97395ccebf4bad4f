package bundle

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// unwoundStacks carries frames from a session, which sees samples in time
// order, to the copy of the recording, which sees them in file order.
type unwoundStacks struct {
	hash     maphash.Hash
	scratch  []byte
	bySample map[uint64][]uint64
	distinct map[uint64][]uint64 // so that equal stacks share their memory
}

func newUnwoundStacks() *unwoundStacks {
	return &unwoundStacks{bySample: map[uint64][]uint64{}, distinct: map[uint64][]uint64{}}
}

func (u *unwoundStacks) add(sample *resolve.Sample, frames []uint64) {
	u.hash.Reset()
	u.hashWords(frames...)
	stack := u.hash.Sum64()
	if !slices.Equal(u.distinct[stack], frames) {
		u.distinct[stack] = slices.Clone(frames)
	}
	u.bySample[u.key(&sample.Sample)] = u.distinct[stack]
}

func (u *unwoundStacks) framesOf(sample *perffile.Sample) []uint64 { return u.bySample[u.key(sample)] }

// key covers all that unwinding depends on, since not every recording has times.
func (u *unwoundStacks) key(sample *perffile.Sample) uint64 {
	u.hash.Reset()
	u.hashWords(uint64(sample.TID), sample.Time)
	u.hashWords(sample.UserRegs...)
	_, _ = u.hash.Write(sample.UserStack) // it never fails
	return u.hash.Sum64()
}

func (u *unwoundStacks) hashWords(words ...uint64) {
	u.scratch = u.scratch[:0]
	for _, word := range words {
		u.scratch = binary.LittleEndian.AppendUint64(u.scratch, word)
	}
	_, _ = u.hash.Write(u.scratch)
}

// replaceMemory returns a copy of a recording that has the unwound frames in place of stack memory.
func (u *unwoundStacks) replaceMemory(original *perffile.Stored, unwindNotes []string) (*perffile.Stored, error) {
	var notes []perffile.Note
	for _, text := range unwindNotes {
		notes = append(notes, perffile.Note{Text: text})
	}
	file, err := files.Scratch("a temporary file")
	if err != nil {
		return nil, err
	}
	if err := original.DropStackMemory(file, u.framesOf, notes); err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot leave out the stack memory: %w", files.ScratchError(err))
	}
	var copied perffile.Stored
	copied.AdoptMain(file)
	return &copied, nil
}
