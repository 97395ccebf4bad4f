package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// The limits on a bundle. It may unpack to sizeAllowance plus maxRatio times its own size.
const (
	sizeAllowance = 256 << 20
	maxRatio      = 1000
	maxEntries    = 200_000
	maxWindow     = 128 << 20 // of memory for zstd
)

// innerSymbols is the bundle that "perf archive --all" puts beside the recording.
const innerSymbols = "perf.symbols.tar.bz2"

// isRecordingPart reports whether name is a file of perf's directory format.
func isRecordingPart(name string) bool {
	number, numbered := strings.CutPrefix(name, "data.")
	_, err := strconv.ParseUint(number, 10, 16)
	return name == "data" || numbered && err == nil
}

// unpacker writes a bundle's files under names that it derives itself, and
// makes no symbolic link, so nothing can lead out of root.
type unpacker struct {
	root    *os.Root
	budget  int64 // bytes
	entries int
	placed  map[string]string // where each file went, for hard links
	buffer  [1 << 18]byte
}

// unpack reads a bundle of the given size into dir.
func unpack(dir string, src io.Reader, size int64) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	u := unpacker{root: root, budget: sizeAllowance + maxRatio*size, placed: map[string]string{}}
	return u.unpack(src, false)
}

func (u *unpacker) unpack(src io.Reader, nested bool) error {
	unpacked, err := decompress(src)
	if err != nil {
		return err
	}
	defer unpacked.Close()
	plain := bufio.NewReader(metered{unpacked, u})
	if head, _ := plain.Peek(headSize); isRecording(head) && !nested { // a recording, merely compressed
		return u.write(recordingName, plain)
	}
	for files := tar.NewReader(plain); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // the checksum comes last
			return err
		}
		if err != nil {
			return err
		}
		if err := u.take(header, bufio.NewReader(files), nested); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
}

var errTooLarge = fmt.Errorf("it unpacks to over %d times its size, which is the limit", maxRatio)

// metered charges what is decompressed to the budget.
type metered struct {
	io.Reader
	*unpacker
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.budget -= int64(n); m.budget < 0 {
		return 0, errTooLarge
	}
	return n, err
}

func (u *unpacker) take(header *tar.Header, content *bufio.Reader, nested bool) error {
	name := path.Clean(header.Name)
	if u.entries++; u.entries > maxEntries {
		return fmt.Errorf("the bundle has more than %d entries, which is the limit", maxEntries)
	}
	switch {
	case !filepath.IsLocal(name):
		return errors.New("this path leads out of the bundle")
	case header.Size > u.budget:
		return errTooLarge
	case header.Typeflag == tar.TypeLink:
		if from, to := u.placed[path.Clean(header.Linkname)], destination(name, nil); from != "" && to != "" && from != to {
			return cmp.Or(u.prepare(to), u.root.Link(from, to))
		}
		return nil
	case header.Typeflag != tar.TypeReg: // links to entries say nothing that the entries' names do not
		return nil
	case name == innerSymbols && !nested:
		return u.unpack(content, true)
	}
	head, _ := content.Peek(8)
	to := destination(name, head)
	if to == "" {
		return nil
	}
	if _, err := u.root.Lstat(to); err == nil && to == recordingName {
		return errors.New("the bundle has more than one recording")
	}
	u.placed[name] = to
	before := u.budget
	err := u.write(to, content)
	u.budget = min(u.budget, before-header.Size) // a sparse file is larger than its entry
	return err
}

// destination returns where a file that starts with head belongs, or "" if it is of no use.
func destination(name string, head []byte) string {
	dir, base := path.Base(path.Dir(name)), path.Base(name)
	link := func(hexID string) string {
		if id, err := hex.DecodeString(hexID); err == nil && len(id) >= 2 && len(id) <= 64 {
			return buildcache.Dir(".").Link(id)
		}
		return ""
	}
	switch {
	case strings.HasPrefix(name, usym.BundledDir+"/"), name == string(Kallsyms), name == string(Vmlinux):
		return name
	case dir != "." && isRecordingPart(base):
		return path.Join(recordingName, base)
	case isRecording(head):
		return recordingName
	case link(dir) != "" && slices.Contains(entryFiles, base):
		return path.Join(link(dir), base)
	case link(base) != "" && dir == "[kernel.kallsyms]": // before perf 4.8 an entry was one file
		return path.Join(link(base), buildcache.KallsymsName)
	case link(base) != "":
		return path.Join(link(base), buildcache.BinaryName)
	}
	return ""
}

var entryFiles = []string{buildcache.BinaryName, buildcache.VDSOName, buildcache.DebugName, buildcache.KallsymsName}

// prepare makes way for a file. Of two with one name, the later stays.
func (u *unpacker) prepare(name string) error {
	_ = u.root.Remove(name)
	return u.root.MkdirAll(path.Dir(name), 0o700)
}

func (u *unpacker) write(name string, content io.Reader) error {
	if err := u.prepare(name); err != nil {
		return err
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, struct{ io.Reader }{content}, u.buffer[:])
	return cmp.Or(err, file.Close())
}
