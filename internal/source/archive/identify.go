package archive

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Content is what a file holds, whether or not that is compressed.
type Content string

// The contents.
const (
	OtherContent     Content = ""
	RecordingContent Content = "recording"
	BundleContent    Content = "bundle"
)

// Identify tells recordings of either byte order, and bundles, from other data by
// their start. It also returns a reader that gives src from its start again.
func Identify(src io.Reader) (Content, io.Reader) {
	// A live recording may be slow to send more than its magic.
	head, src, _ := files.Sniff(src, recordingMagicSize)
	if isRecording(head) {
		return RecordingContent, src
	}
	const tarMagic, tarMagicOffset = "ustar", 257
	head, src, _ = files.Sniff(src, tarMagicOffset+len(tarMagic))
	if len(head) > tarMagicOffset && string(head[tarMagicOffset:]) == tarMagic {
		return BundleContent, src
	}
	return OtherContent, src
}

// IdentifyFile is Identify for a regular file, or for perf's directory format.
func IdentifyFile(path string) (Content, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, perffile.MainName)
	}
	file, err := files.Open(path)
	if err != nil {
		return OtherContent, err
	}
	defer file.Close()
	content, _ := Identify(file)
	return content, nil
}

const recordingMagicSize = 8

func isRecording(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PERFILE2")) || bytes.HasPrefix(head, []byte("2ELIFREP"))
}
