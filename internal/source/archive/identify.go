package archive

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Content is what a file holds, whether or not that is compressed.
type Content string

// The contents.
const (
	OtherContent     Content = ""
	RecordingContent Content = "recording"
	BundleContent    Content = "bundle"
)

// Identify tells recordings of either byte order, and bundles, from other data by their start.
func Identify(src io.Reader) Content {
	unpacked, err := decompress(src)
	if err != nil {
		return OtherContent
	}
	defer unpacked.Close()
	switch head, _ := io.ReadAll(io.LimitReader(unpacked, headSize)); {
	case isRecording(head):
		return RecordingContent
	case format(head) == "tar":
		return BundleContent
	}
	return OtherContent
}

// IdentifyFile is Identify for a regular file, or for perf's directory format.
func IdentifyFile(path string) (Content, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "data")
	}
	file, err := files.Open(path)
	if err != nil {
		return OtherContent, err
	}
	defer file.Close()
	return Identify(file), nil
}

// decompress passes on data that is not compressed as it is.
func decompress(src io.Reader) (io.ReadCloser, error) {
	packed := bufio.NewReaderSize(src, 1<<16)
	switch head, _ := packed.Peek(headSize); format(head) {
	case "zstd":
		d, err := zstd.NewReader(packed, zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	case "bzip2":
		return io.NopCloser(bzip2.NewReader(packed)), nil
	case "gzip":
		return gzip.NewReader(packed)
	}
	return io.NopCloser(packed), nil
}

// headSize covers a tar header's magic.
const headSize = 262

// format returns the name of the compression that head starts with, "tar" for none, or "".
func format(head []byte) string {
	for name, magic := range map[string]string{"zstd": "\x28\xb5\x2f\xfd", "bzip2": "BZh", "gzip": "\x1f\x8b"} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return name
		}
	}
	if len(head) >= headSize && string(head[257:headSize]) == "ustar" && !isRecording(head) {
		return "tar"
	}
	return ""
}

func isRecording(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PERFILE2")) || bytes.HasPrefix(head, []byte("2ELIFREP"))
}
