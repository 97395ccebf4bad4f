//go:build linux

package recorder

import (
	"iter"
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// blocks hold whole records, in order. One buffer would be copied each time that
// it grew, which is when the rings can least afford to wait.
type blocks [][]byte

var spareBlocks sync.Pool // of *[]byte

// newBlock returns an empty block that can hold size bytes.
func newBlock(size int) []byte {
	for {
		spare, ok := spareBlocks.Get().(*[]byte)
		if !ok {
			return make([]byte, 0, size)
		}
		if cap(*spare) == size {
			return (*spare)[:0]
		}
	}
}

// withRoom returns the last block, after adding one of blockSize if that lacks the room.
func (bs *blocks) withRoom(room, blockSize int) *[]byte {
	if n := len(*bs); n == 0 || cap((*bs)[n-1])-len((*bs)[n-1]) < room {
		*bs = append(*bs, newBlock(blockSize))
	}
	return &(*bs)[len(*bs)-1]
}

// add adds a block of any size, unless it is empty.
func (bs *blocks) add(block []byte) {
	if len(block) > 0 {
		*bs = append(*bs, block)
	}
}

func (bs blocks) size() (bytes int) {
	for _, block := range bs {
		bytes += len(block)
	}
	return bytes
}

func (bs blocks) records() iter.Seq[*perffile.Record] {
	return func(yield func(*perffile.Record) bool) {
		for _, block := range bs {
			for rec := range perffile.Records(block) {
				if !yield(rec) {
					return
				}
			}
		}
	}
}

// trim replaces the blocks that are far from full by copies, for keeping.
func (bs blocks) trim() {
	for i, block := range bs {
		if len(block) < cap(block)*3/4 {
			bs[i] = append([]byte(nil), block...)
			spareBlocks.Put(&block)
		}
	}
}

// free gives up the memory of the blocks.
func (bs *blocks) free() {
	for _, block := range *bs {
		spareBlocks.Put(&block)
	}
	*bs = nil
}
