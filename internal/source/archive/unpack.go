package archive

import (
	"archive/tar"
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// The limits on a bundle. It may unpack to sizeAllowance plus maxRatio times its own size.
const (
	sizeAllowance = 256 << 20
	maxRatio      = 1000
	maxEntries    = 200_000
	maxNameSize   = 8 << 10 // a path, and a build id after it
)

func unpackLimit(packed int64) int64 { return sizeAllowance + maxRatio*packed }

// innerSymbols is the bundle that "perf archive --all" puts beside the recording.
const innerSymbols = "perf.symbols.tar.bz2"

// isRecordingPart reports whether name is a file of perf's directory format.
func isRecordingPart(name string) bool {
	number, numbered := strings.CutPrefix(name, "data.")
	_, err := strconv.ParseUint(number, 10, 16)
	return name == "data" || numbered && err == nil
}

// unpacker stores a bundle's files under names that it derives itself.
type unpacker struct {
	store     *files.Store
	recording perffile.Stored
	budget    int64 // bytes
	entries   int
	placed    map[string]string // where each file went, for hard links
}

func (u *unpacker) unpack(src io.Reader, nested bool) error {
	unpacked, err := files.Unpack(src)
	if err != nil {
		return err
	}
	plain := metered{unpacked, u}
	members := tar.NewReader(plain)
	content := bufio.NewReaderSize(nil, 1<<18)
	for {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // the checksum comes last
			return err
		}
		if err != nil {
			return err
		}
		content.Reset(members)
		if err := u.take(header, content, nested); err != nil {
			return fmt.Errorf("%.200s: %w", header.Name, err)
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
	m.budget -= int64(n)
	if m.budget < 0 {
		return 0, errTooLarge
	}
	return n, err
}

func (u *unpacker) take(header *tar.Header, content *bufio.Reader, nested bool) error {
	name := path.Clean(header.Name)
	u.entries++
	switch {
	case u.entries > maxEntries:
		return fmt.Errorf("the bundle has more than %d entries, which is the limit", maxEntries)
	case len(name) > maxNameSize:
		return fmt.Errorf("this name is longer than the limit of %d bytes", maxNameSize)
	case !filepath.IsLocal(name):
		return errors.New("this path leads out of the bundle")
	case header.Size > u.budget:
		return errTooLarge
	case header.Typeflag == tar.TypeLink:
		if to := destination(name); to != "" {
			u.store.Link(u.placed[path.Clean(header.Linkname)], to)
		}
		return nil
	case header.Typeflag != tar.TypeReg: // links to entries say nothing that the entries' names do not
		return nil
	case name == innerSymbols && !nested:
		return u.unpack(content, true)
	}
	before := u.budget
	err := u.keep(name, content, header.Size)
	u.budget = min(u.budget, before-header.Size) // a sparse file is larger than its entry
	return err
}

func (u *unpacker) keep(name string, content *bufio.Reader, size int64) error {
	if to := destination(name); to != "" {
		u.placed[name] = to
		return u.store.Add(to, content, size)
	}
	head, _ := content.Peek(recordingMagicSize)
	inDirectory := path.Dir(name) != "." && isRecordingPart(path.Base(name))
	isMain := isRecording(head)
	switch {
	case !isMain && !inDirectory:
		return nil
	case isMain && u.recording.Main != nil:
		return errors.New("the bundle has more than one recording")
	}
	// The recording has files of its own, which go as soon as it has been read.
	file, err := files.Spool(name, content)
	if err != nil {
		return err
	}
	if !isMain {
		return u.recording.AdoptData(file)
	}
	u.recording.AdoptMain(file)
	u.recording.Directory = inDirectory
	return nil
}

// destination returns where a file that names samples belongs, or "" for any other.
func destination(name string) string {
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
