package archive

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Bundle is a bundle unpacked into files that have no name.
type Bundle struct {
	// Recording is the caller's to close. It is nil in a bundle that holds only
	// symbols, as perf archive makes by default.
	Recording *perffile.Stored
	// Dir is a files.Store that is laid out like the build-id cache.
	Dir   string
	store *files.Store
}

// Unpack reads a bundle. Messages about its files call it name.
func Unpack(name string, packed *io.SectionReader) (*Bundle, error) {
	store, err := files.NewStore()
	if err != nil {
		return nil, fmt.Errorf("cannot unpack it: %w", err)
	}
	u := unpacker{store: store, budget: unpackLimit(packed.Size()), placed: map[string]string{}}
	b := &Bundle{store: store}
	err = u.unpack(packed, false)
	if err == nil {
		b.Dir, err = store.Mount(name)
	}
	if err != nil {
		u.recording.Close()
		store.Close()
		return nil, explain(err, packed)
	}
	if u.recording.Main != nil {
		b.Recording = &u.recording
	} else {
		u.recording.Close()
	}
	return b, nil
}

func explain(err error, packed *io.SectionReader) error {
	offset, _ := packed.Seek(0, io.SeekCurrent) // which is ahead of the fault by what was buffered
	_, ofThisMachine := errors.AsType[syscall.Errno](err)
	switch {
	case ofThisMachine:
		return fmt.Errorf("cannot unpack it: %w", err)
	case offset == packed.Size() && errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("not a usable bundle: it is cut off at offset %d, or damaged before; copy or pack it again", offset)
	}
	return fmt.Errorf("not a usable bundle: before offset %d: %w; copy or pack it again", offset, err)
}

// Close takes Dir away. Files that are open or mapped stay usable.
func (b *Bundle) Close() { b.store.Close() }
