// Package archive packs a recording with the files that name its samples, and
// unpacks such bundles, perf archive's included.
//
// A bundle is a tar file compressed with zstd. It holds the recording as
// perf.data, and binaries in the layout of the build-id cache, so that
// unpacking it into ~/.debug serves perf too.
package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

const recordingName = "perf.data"

// Writer writes a bundle. After a failure it does nothing, and Close returns the error.
type Writer struct {
	packer  *zstd.Encoder
	tar     *tar.Writer
	written map[string]bool
	entries map[string]string // the directory of each build id
	time    time.Time         // in whole seconds: tar would round it into the future
	err     error
}

// NewWriter returns a Writer that writes to w.
func NewWriter(w io.Writer) *Writer {
	packer, err := zstd.NewWriter(w)
	return &Writer{packer, tar.NewWriter(packer), map[string]bool{}, map[string]string{}, time.Now().Truncate(time.Second), err}
}

// Close ends the bundle.
func (w *Writer) Close() error { return cmp.Or(w.err, w.tar.Close(), w.packer.Close()) }

// AddRecording adds a recording, which may be in perf's directory format.
func (w *Writer) AddRecording(name string) {
	dir := name
	if info, err := os.Stat(name); err == nil && !info.IsDir() && filepath.Base(name) == "data" {
		dir = filepath.Dir(name)
	}
	parts, _ := os.ReadDir(dir)
	parts = slices.DeleteFunc(parts, func(part os.DirEntry) bool { return !isRecordingPart(part.Name()) })
	if len(parts) == 0 {
		w.addFile(recordingName, name)
	}
	for _, part := range parts {
		w.addFile(path.Join(recordingName, part.Name()), filepath.Join(dir, part.Name()))
	}
}

// AddBinary adds the binary that was found for ref, with its debug files.
func (w *Writer) AddBinary(ref usym.Ref, o *usym.Object) {
	name, debugName := ref.BundledName(), ref.BundledName()+usym.BundledDebugSuffix
	if ref.BuildID.Known() {
		dir := w.entry(ref.Path, o.BuildID())
		name, debugName = path.Join(dir, buildcache.BinaryName), path.Join(dir, buildcache.DebugName)
		if ref.Path == procfile.VDSO {
			name = path.Join(dir, buildcache.VDSOName)
		}
	}
	w.addELF(name, o.Binary())
	w.addELF(debugName, o.DebugFile())
	if shared := o.SharedDebugFile(); shared != nil {
		w.addELF(path.Join(w.entry("[dwz]", shared.BuildID()), buildcache.DebugName), shared)
	}
}

// AddPerfMap adds the perf map of a process.
func (w *Writer) AddPerfMap(pid int, m *usym.PerfMap) {
	w.addFile(path.Join(usym.BundledDir, usym.PerfMapPath(pid)), m.Path())
}

// AddKallsyms adds the symbols of the kernel with a build id.
func (w *Writer) AddKallsyms(id elfobj.BuildID, text []byte) {
	w.add(path.Join(w.entry("[kernel.kallsyms]", id), buildcache.KallsymsName), bytes.NewReader(text), int64(len(text)))
}

// entry returns the directory for a build, and links to it from .build-id.
func (w *Writer) entry(original string, id elfobj.BuildID) string {
	link := buildcache.Dir(".").Link(id.Recorded())
	if w.entries[link] == "" {
		original, _ = procfile.CutDeleted(original)
		w.entries[link] = buildcache.EntryDir(original, id)
		w.header(tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: "../../" + w.entries[link]})
	}
	return w.entries[link]
}

func (w *Writer) addELF(name string, file *elfobj.File) {
	if file != nil {
		w.add(name, file, file.Size())
	}
}

func (w *Writer) addFile(name, from string) {
	file, err := files.Open(from)
	if err != nil {
		w.err = cmp.Or(w.err, err)
		return
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	w.err = cmp.Or(w.err, err)
	w.add(name, file, size)
}

func (w *Writer) add(name string, content io.ReaderAt, size int64) {
	if w.written[name] || !w.header(tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size}) {
		return
	}
	w.written[name] = true
	if _, err := io.CopyN(w.tar, io.NewSectionReader(content, 0, size), size); err != nil {
		w.err = fmt.Errorf("packing %s: %w", name, err)
	}
}

func (w *Writer) header(h tar.Header) bool {
	if h.Mode, h.ModTime = 0o600, w.time; w.err == nil {
		w.err = w.tar.WriteHeader(&h)
	}
	return w.err == nil
}
