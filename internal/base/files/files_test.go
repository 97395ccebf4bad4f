package files

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func put(path string, opts Options, text string) error {
	return Replace(path, opts, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

func content(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestTextFollowsTheByteOrderMark(t *testing.T) {
	for saved, want := range map[string]string{
		"\xef\xbb\xbfé": "é", "\xff\xfe\xe9\x00": "é", "\xfe\xff\x00\xe9": "é", "caf\xe9": "caf\xe9", "a": "a", "": "",
	} {
		if got, err := io.ReadAll(Text(strings.NewReader(saved))); string(got) != want || err != nil {
			t.Errorf("%q: got %q, %v", saved, got, err)
		}
	}
	if _, err := ReadText("/dev/zero", 1000); err == nil || !strings.Contains(err.Error(), "limit of 1000") {
		t.Errorf("an endless file: %v", err)
	}
}

func TestScanLinesAgreesWithLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a\r\n"))).Draw(t, "text")
		lines := bufio.NewScanner(iotest.OneByteReader(strings.NewReader(text)))
		lines.Split(ScanLines)
		var got []string
		for lines.Scan() {
			got = append(got, lines.Text())
		}
		want := Lines(text)
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out")
	must(t, os.Symlink("out", path+".link"), put(path+".link", Options{}, "first"), put(path, Options{KeepOld: true}, "second"))
	failure := errors.New("failed")
	err := Replace(path, Options{KeepOld: true}, func(io.Writer) error {
		if entries, _ := os.ReadDir(dir); runtime.GOOS == "linux" && len(entries) != 3 {
			t.Errorf("a signal would now leave %v", entries)
		}
		return failure
	})
	entries, _ := os.ReadDir(dir)
	if !errors.Is(err, failure) || content(path) != "second" || content(path+OldSuffix) != "first" || len(entries) != 3 {
		t.Errorf("%v, with %q, %q and %v", err, content(path), content(path+OldSuffix), entries)
	}
}

const otherUser = 54321

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make another user's files")
	}
}

func theirLink(target, name string) error {
	return errors.Join(os.Symlink(target, name), os.Lchown(name, otherUser, otherUser))
}

func TestAnotherUserCannotSteerAWrite(t *testing.T) {
	needRoot(t)
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("tmp", 0o777), os.Chmod("tmp", 0o777|fs.ModeSticky), os.Mkdir("home", 0o755), os.Chown("home", otherUser, otherUser),
		os.WriteFile("precious", []byte("kept"), 0o600),
		theirLink("../precious", "tmp/link"), theirLink("../absent", "tmp/dangling"), theirLink("../home/own", "tmp/homeward"),
		os.Symlink("tmp/link", "ours"), theirLink("../precious", "home/link"), theirLink("../absent", "home/dangling"),
		theirLink("own", "home/good"), syscall.Mkfifo("tmp/pipe", 0o666), os.Chown("tmp/pipe", otherUser, otherUser))
	for _, path := range []string{"tmp/link", "tmp/dangling", "tmp/homeward", "tmp/pipe", "ours", "home/link", "home/dangling"} {
		if err := put(path, Options{}, "new"); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: %v", path, err)
		}
	}
	must(t, put("home/good", Options{}, "new"))
	if content("precious") != "kept" || Exists("absent") || content("home/own") != "new" {
		t.Errorf("root's file has %q, and the user's %q", content("precious"), content("home/own"))
	}
}

func TestACacheInAnotherUsersHomeStaysInIt(t *testing.T) {
	needRoot(t)
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("etc", 0o755), os.Mkdir("home", 0o755), os.Chown("home", otherUser, otherUser),
		theirLink("../etc", "home/out"), theirLink("etc", "link"))
	for _, path := range []string{"home/out", "home/out/below", "link", "link/below"} {
		if _, err := OpenDir(path, 0o700); !errors.Is(err, ErrForeign) {
			t.Errorf("%s: %v", path, err)
		}
	}
	root, err := OpenDir("home/.cache/ours", 0o700)
	must(t, err)
	root.Close()
	if Exists("etc/below") || !Exists("home/.cache/ours") {
		t.Error("the directories are in the wrong place")
	}
}

func TestLinksStayInTheirRoot(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("root/etc", 0o755), os.WriteFile("root/etc/passwd", []byte("inside"), 0o600), os.Symlink("/etc/passwd", "root/link"))
	f, err := OpenIn("root", "/link")
	must(t, err)
	defer f.Close()
	if text, _ := io.ReadAll(f); string(text) != "inside" {
		t.Errorf("read %q", text)
	}
}

func TestAStoreIsFoundByPathAndLeavesNothing(t *testing.T) {
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	store, err := NewStore()
	must(t, err)
	large := strings.Repeat("large", 1<<18)
	want := map[string]string{"a/small": "small", "a/large": large, "empty": ""}
	for name, text := range want {
		must(t, store.Add(name, strings.NewReader(text), int64(len(text))))
	}
	store.Link("a/small", "b/link")
	want["b/link"] = "small"
	dir, err := store.Mount("some/bundle.tar")
	must(t, err)
	for name, text := range want {
		f, err := Open(filepath.Join(dir, name))
		must(t, err)
		if got, _ := io.ReadAll(f); string(got) != text {
			t.Errorf("%s has %.20q", name, got)
		}
		f.Close()
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 || !Exists(dir+"/b") || Exists(dir+"/c") {
		t.Errorf("left %v, or has the wrong directories", left)
	}
	member, _ := Stored(dir + "/a/large")
	store.Close()
	runtime.GC()
	if Exists(dir+"/a/large") || !bytes.Equal(member.Data, []byte(large)) {
		t.Error("after Close, only what is in use must stay")
	}
	runtime.KeepAlive(member)
}

func FuzzUnpack(f *testing.F) {
	for _, magic := range []string{"\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18\x00\x00\x00\x00", "\xfd7zXZ\x00", "BZh9", "\xff\xfea"} {
		f.Add([]byte(magic))
	}
	f.Fuzz(func(_ *testing.T, packed []byte) {
		if src, err := Unpack(bytes.NewReader(packed)); err == nil {
			_, _ = io.CopyN(io.Discard, Text(src), 1<<20)
		}
	})
}
