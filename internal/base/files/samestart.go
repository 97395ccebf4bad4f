package files

import (
	"bytes"
	"io"
)

// SameStart reports whether both files have size bytes, and these are the same.
func SameStart(a, b io.ReaderAt, size int64) bool {
	const chunk = 256 << 10
	ours := make([]byte, min(size, chunk))
	theirs := make([]byte, len(ours))
	for at := int64(0); at < size; at += chunk {
		want := int(min(size-at, chunk))
		gotOurs, _ := a.ReadAt(ours[:want], at)
		gotTheirs, _ := b.ReadAt(theirs[:want], at)
		if gotOurs < want || gotTheirs < want || !bytes.Equal(ours[:want], theirs[:want]) {
			return false
		}
	}
	return true
}
