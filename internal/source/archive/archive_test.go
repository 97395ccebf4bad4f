package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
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

// unpacked returns all files that unpacking made, in its directory or beside it.
func unpacked(t *testing.T, bundle []byte) (map[string]string, error) {
	parent := t.TempDir()
	dir := filepath.Join(parent, "bundle")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	err := unpack(dir, bytes.NewReader(bundle), int64(len(bundle)))
	files := map[string]string{}
	_ = filepath.WalkDir(parent, func(path string, d fs.DirEntry, _ error) error {
		name, inside := strings.CutPrefix(path, dir+"/")
		if !d.IsDir() {
			if !inside || !d.Type().IsRegular() {
				t.Fatalf("made %s, of type %v", path, d.Type())
			}
			content, _ := os.ReadFile(path)
			files[name] = string(content)
		}
		return nil
	})
	return files, err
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
			map[string]string{"perf.data": recording, entry + "elf": "binary", entry + "debug": "binary"},
		},
		"old perf": {
			tarOf(member{tar.TypeReg, "./bin/app/" + id, "binary"}, member{tar.TypeReg, "[kernel.kallsyms]/" + id, "symbols"}),
			map[string]string{entry + "elf": "binary", entry + "kallsyms": "symbols"},
		},
		"directory format": {
			tarOf(member{tar.TypeReg, "x/data", recording}, member{tar.TypeReg, "x/data.0", "samples"}),
			map[string]string{"perf.data/data": recording, "perf.data/data.0": "samples"},
		},
		"compressed recording": {gzipOf([]byte(recording)), map[string]string{"perf.data": recording}},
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

func TestOnlyAbandonedDirectoriesAreRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	used, usedErr := newBundle()
	left, leftErr := newBundle()
	old := time.Now().Add(-time.Hour)
	if err := errors.Join(usedErr, leftErr, left.lock.Close(), os.Chtimes(used.Dir, old, old), os.Chtimes(left.Dir, old, old)); err != nil {
		t.Fatal(err)
	}
	defer used.Close()
	removeAbandoned()
	if dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), "*")); len(dirs) != 1 || dirs[0] != used.Dir {
		t.Errorf("left %q, want %s", dirs, used.Dir)
	}
}

func FuzzUnpack(f *testing.F) {
	bundle := tarOf(member{tar.TypeReg, "perf.data", recording}, member{tar.TypeReg, "a/" + id + "/elf", "x"},
		member{tar.TypeLink, ".files/b", "perf.data"}, member{tar.TypeSymlink, ".files/c", ".."})
	f.Add(bundle)
	f.Add(gzipOf(bundle))
	f.Fuzz(func(t *testing.T, bundle []byte) { _, _ = unpacked(t, bundle) })
}
