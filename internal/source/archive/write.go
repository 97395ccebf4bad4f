// Package archive packs a recording with the files that name its samples, and
// unpacks such bundles, perf archive's included.
//
// A bundle is a tar file compressed with zstd. It holds the recording as
// perf.data, and binaries in the layout of the build-id cache, so that
// unpacking it into ~/.debug serves perf too.
package archive

import (
	"archive/tar"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

const recordingName = "perf.data"

// Writer writes a bundle. After a failure it does nothing, and Close returns the error.
type Writer struct {
	packed, unpacked countingWriter
	packer           *zstd.Encoder
	tar              *tar.Writer
	written          map[string]bool
	entries          map[string]string // the directory of each build id
	time             time.Time         // in whole seconds: tar would round it into the future
	err              error
}

type countingWriter struct {
	io.Writer
	size int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	return w.Writer.Write(p)
}

// NewWriter returns a Writer that writes to out.
func NewWriter(out io.Writer) *Writer {
	w := &Writer{written: map[string]bool{}, entries: map[string]string{}, time: time.Now().Truncate(time.Second)}
	w.packed.Writer = out
	w.packer, w.err = zstd.NewWriter(&w.packed)
	w.unpacked.Writer = w.packer
	w.tar = tar.NewWriter(&w.unpacked)
	return w
}

// Close ends the bundle.
func (w *Writer) Close() error {
	if err := cmp.Or(w.err, w.tar.Close(), w.packer.Close()); err != nil {
		return err
	}
	excess := w.unpacked.size - unpackLimit(w.packed.size)
	if excess <= 0 {
		return nil
	}
	// It packs so well that readers would refuse it, so it is padded with a frame that zstd skips.
	padding := make([]byte, excess/maxRatio+1)
	frame := binary.LittleEndian.AppendUint32([]byte("\x50\x2a\x4d\x18"), uint32(len(padding)))
	_, err := w.packed.Write(append(frame, padding...))
	return err
}

// AddRecording adds a recording, without any compression that it had as a whole.
func (w *Writer) AddRecording(recording *perffile.Stored) {
	content, size, err := recording.Unpacked()
	w.err = cmp.Or(w.err, err)
	if !recording.Directory {
		w.add(recordingName, content, size)
		return
	}
	main := path.Join(recordingName, perffile.MainName)
	w.add(main, content, size)
	for i, data := range recording.Data {
		w.add(fmt.Sprintf("%s.%d", main, i), files.Whole(data), data.Size())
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

// AddModule adds the file of a kernel module that the recording has at a path.
func (w *Writer) AddModule(recorded string, file *elfobj.File) {
	name := buildcache.DebugName
	if file.HasCode() {
		name = buildcache.BinaryName
	}
	w.addELF(path.Join(w.entry(recorded, file.BuildID()), name), file)
}

// AddKallsyms adds the symbols of the kernel with a build id.
func (w *Writer) AddKallsyms(id elfobj.BuildID, text string) {
	w.AddText(path.Join(w.entry("[kernel.kallsyms]", id), buildcache.KallsymsName), text)
}

// AddText adds a KernelFile, or a file under usym.BundledDir.
func (w *Writer) AddText(name, text string) {
	w.add(name, strings.NewReader(text), int64(len(text)))
}

// AddFile is AddText for the file at a path.
func (w *Writer) AddFile(name, from string) {
	if w.written[name] {
		return
	}
	file, err := files.Open(from)
	if err != nil {
		w.err = cmp.Or(w.err, err)
		return
	}
	defer file.Close()
	content := files.Whole(file)
	w.add(name, content, content.Size())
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
		w.add(name, io.NewSectionReader(file, 0, file.Size()), file.Size())
	}
}

func (w *Writer) add(name string, content io.Reader, size int64) {
	if w.written[name] || !w.header(tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size}) {
		return
	}
	w.written[name] = true
	if _, err := io.CopyN(w.tar, content, size); err != nil {
		w.err = fmt.Errorf("packing %s: %w", name, err)
	}
}

func (w *Writer) header(h tar.Header) bool {
	h.Mode = 0o600
	h.ModTime = w.time
	if w.err == nil {
		w.err = w.tar.WriteHeader(&h)
	}
	return w.err == nil
}
