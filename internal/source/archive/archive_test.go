package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

const (
	recording = "PERFILE2 and so on"
	id        = "00112233445566778899aabbccddeeff00112233"
	entry     = ".build-id/00/112233445566778899aabbccddeeff00112233/"
)

// member is a tar entry. A link's content is its target.
type member struct {
	kind          byte
	name, content string
}

func tarOf(members ...member) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, m := range members {
		if m.kind == tar.TypeReg {
			_ = w.WriteHeader(&tar.Header{Typeflag: m.kind, Name: m.name, Size: int64(len(m.content))})
			_, _ = w.Write([]byte(m.content))
		} else {
			_ = w.WriteHeader(&tar.Header{Typeflag: m.kind, Name: m.name, Linkname: m.content})
		}
	}
	w.Close()
	return b.Bytes()
}

func gzipOf(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	w.Close()
	return b.Bytes()
}

// unpacked returns the recording's files and those of the store.
func unpacked(t *testing.T, bundle []byte) (map[string]string, error) {
	store, err := files.NewStore()
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	u := unpacker{store: store, budget: unpackLimit(int64(len(bundle))), placed: map[string]string{}}
	defer u.recording.Close()
	if err := u.unpack(bytes.NewReader(bundle), false); err != nil {
		return nil, err
	}
	dir, err := store.Mount("bundle")
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, name := range append(slices.Collect(maps.Values(u.placed)), entry+"debug", ".files/hard", ".files/fifo", ".files/up") {
		if member, ok := files.Stored(dir + "/" + name); ok {
			found[name] = string(member.Data)
		}
	}
	for i, part := range append([]*io.SectionReader{u.recording.Main}, u.recording.Data...) {
		if part != nil {
			content, _ := io.ReadAll(part)
			found[fmt.Sprint("part ", i)] = string(content)
		}
	}
	return found, nil
}

func TestLayouts(t *testing.T) {
	symbols := tarOf(
		member{tar.TypeSymlink, strings.TrimSuffix(entry, "/"), "../../usr/bin/app/" + id},
		member{tar.TypeReg, "usr/bin/app/" + id + "/elf", "binary"},
		member{tar.TypeLink, "usr/bin/app/" + id + "/debug", "usr/bin/app/" + id + "/elf"},
		member{tar.TypeReg, "usr/bin/app/" + id + "/probes", "of no use"},
	)
	for name, c := range map[string]struct {
		bundle []byte
		want   map[string]string
	}{
		"perf archive": {symbols, map[string]string{entry + "elf": "binary", entry + "debug": "binary"}},
		"perf archive --all": {
			gzipOf(tarOf(member{tar.TypeReg, "out/my.data", recording}, member{tar.TypeReg, innerSymbols, string(symbols)})),
			map[string]string{"part 0": recording, entry + "elf": "binary", entry + "debug": "binary"},
		},
		"old perf": {
			tarOf(member{tar.TypeReg, "./bin/app/" + id, "binary"}, member{tar.TypeReg, "[kernel.kallsyms]/" + id, "symbols"}),
			map[string]string{entry + "elf": "binary", entry + "kallsyms": "symbols"},
		},
		"directory format": {
			tarOf(member{tar.TypeReg, "x/data", recording}, member{tar.TypeReg, "x/data.0", "samples"}),
			map[string]string{"part 0": recording, "part 1": "samples"},
		},
		"links and special files": {
			tarOf(member{tar.TypeSymlink, ".files/up", "../.."}, member{tar.TypeReg, ".files/up/x", "stays in"},
				member{tar.TypeLink, ".files/hard", "../outside"}, member{tar.TypeFifo, ".files/fifo", ""}),
			map[string]string{".files/up/x": "stays in"},
		},
	} {
		if got, err := unpacked(t, c.bundle); err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestBadBundlesAreRefused(t *testing.T) {
	var huge bytes.Buffer
	_ = tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: ".files/huge", Size: 1 << 40})
	whole := gzipOf(tarOf(member{tar.TypeReg, "perf.data", recording}))
	for _, c := range []struct {
		bundle []byte
		want   string
	}{
		{tarOf(member{tar.TypeReg, ".files/../../x", "x"}), "leads out"},
		{tarOf(member{tar.TypeReg, "/x", "x"}), "leads out"},
		{tarOf(member{tar.TypeReg, "a", recording}, member{tar.TypeReg, "b", recording}), "more than one recording"},
		{huge.Bytes(), "limit"},
		{whole[:len(whole)-4], "unexpected EOF"},
	} {
		if _, err := unpacked(t, c.bundle); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestTooManyEntriesAreRefused(t *testing.T) {
	one := tarOf(member{tar.TypeReg, ".files/a", ""})[:512]
	bundle := bytes.Repeat(gzipOf(bytes.Repeat(one, 1000)), maxEntries/1000+1)
	if _, err := unpacked(t, bundle); err == nil || !strings.Contains(err.Error(), "entries") {
		t.Errorf("got %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	bundle := tarOf(member{tar.TypeReg, "perf.data", recording}, member{tar.TypeReg, "a/" + id + "/elf", "x"},
		member{tar.TypeLink, ".files/b", "perf.data"}, member{tar.TypeSymlink, ".files/c", ".."})
	f.Add(bundle)
	f.Add(gzipOf(bundle))
	f.Fuzz(func(t *testing.T, bundle []byte) { _, _ = unpacked(t, bundle) })
}
