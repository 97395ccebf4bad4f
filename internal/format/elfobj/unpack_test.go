package elfobj

import (
	"bytes"
	"compress/zlib"
	"math"
	"testing"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

func TestASectionWithAWrongChecksumGivesNothing(t *testing.T) {
	plain := bytes.Repeat([]byte("section "), 1<<15)
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.NoCompression)
	_, _ = w.Write(plain)
	w.Close()
	size := uint64(len(plain))

	read := unpackedPrefixes(files.Zlib, packed.Bytes(), size)
	if start, err := read(10); err != nil || len(start) < 10 || len(start) == len(plain) {
		t.Errorf("asked for 10 bytes, and got %d: %v", len(start), err)
	}
	if all, err := read(math.MaxUint64); err != nil || !bytes.Equal(all, plain) {
		t.Errorf("got %d of %d bytes: %v", len(all), size, err)
	}
	packed.Bytes()[100] ^= 1
	if all, err := unpackedPrefixes(files.Zlib, packed.Bytes(), size)(math.MaxUint64); err == nil || len(all) > 0 {
		t.Errorf("got %d damaged bytes: %v", len(all), err)
	}
}
