package perffile

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// bufferSize fits a core's second-level cache, and several of the largest records.
const bufferSize = 256 << 10

// buffer is memory that records are read into and then used from, uncopied.
type buffer struct {
	data []byte
	refs atomic.Int32
}

var spareBuffers = sync.Pool{New: func() any { return &buffer{data: make([]byte, bufferSize)} }}

func newBuffer() *buffer {
	b := spareBuffers.Get().(*buffer)
	b.refs.Store(1)
	return b
}

func (b *buffer) release() {
	if b != nil && b.refs.Add(-1) == 0 {
		spareBuffers.Put(b)
	}
}

// chunk is a run of whole records, or the news that ends a stream.
type chunk struct {
	records []byte
	count   int
	buffer  *buffer
	offset  int64  // in the file; for inflated records, of the compressed one
	packed  bool   // the records were compressed
	payload []byte // the tracing data that followed the last record
	// stopped says why no more records can be read, and err that reading failed.
	stopped string
	err     error

	index *index // once a Sorter needs it
	users int    // the Reader and the Sorter
	runs  int    // that the Sorter holds
}

// bytes returns the memory that an indexed chunk takes.
func (c *chunk) bytes() int {
	return len(c.records) + cap(c.index.entries)*int(unsafe.Sizeof(entry{}))
}

func (c *chunk) release() {
	if c.users--; c.users > 0 {
		return
	}
	if c.buffer.release(); c.index != nil {
		spareIndexes.Put(c.index)
	}
}
