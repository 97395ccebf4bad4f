package buildcache

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func numbered(event uint64) Recording { return Recording{event: event, booted: 10, written: 20} }

func TestKeptFilesAreFoundByLaterPartsButNotAfterABoot(t *testing.T) {
	dir := Dir(t.TempDir())
	k := dir.NewKeeper(numbered(1), KeptLimit)
	defer k.Close()
	if err := k.Add("file", bytes.NewReader(nil), 0); err != nil {
		t.Fatal(err)
	}
	for r, want := range map[Recording]bool{{1, 10, 20}: true, {1, 11, 90}: true, {2, 10, 20}: false, {1, 30, 40}: false, {1, 1, 5}: false} {
		if found := dir.Kept(r).Find("file") != ""; found != want {
			t.Errorf("%+v: found is %v", r, found)
		}
	}
}

func TestKeeperRemovesTheOldestToStayWithinItsLimit(t *testing.T) {
	const size, limit, recordings = leastCharge, 4 * leastCharge, 9
	dir := Dir(t.TempDir())
	content := bytes.NewReader(make([]byte, limit))
	for recording := uint64(1); recording <= recordings; recording++ {
		k := dir.NewKeeper(numbered(recording), limit)
		written := time.Unix(int64(recording), 0)
		if err := errors.Join(k.Add("file", content, size), os.Chtimes(dir.Kept(numbered(recording)).Find("file"), written, written)); err != nil {
			t.Fatal(err)
		}
		if err := k.Add("large", content, limit); !errors.Is(err, ErrTooLarge) {
			t.Errorf("a file as large as the limit: %v", err)
		}
		k.Close()
	}
	left, _ := os.ReadDir(filepath.Join(string(dir), keptDir))
	if len(left) > limit/size || dir.Kept(numbered(recordings)).Find("file") == "" || dir.Kept(numbered(recordings-1)).Find("file") == "" {
		t.Errorf("left are %v", left)
	}
}

func TestRecordingsShareABinaryOnlyIfItIsTheSame(t *testing.T) {
	dir := Dir(t.TempDir())
	path := filepath.Join(t.TempDir(), "app")
	var copies []os.FileInfo
	for i, content := range []string{"old", "old", "new"} {
		fixed := time.Unix(1, 0)
		err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, fixed, fixed))
		src, openErr := os.Open(path)
		k := dir.NewKeeper(numbered(uint64(i+1)), KeptLimit)
		if err = errors.Join(err, openErr, k.AddBinary("app", src), src.Close()); err != nil {
			t.Fatal(err)
		}
		k.Close()
		info, _ := os.Stat(dir.Kept(numbered(uint64(i + 1))).Find("app"))
		copies = append(copies, info)
	}
	if !os.SameFile(copies[0], copies[1]) || os.SameFile(copies[1], copies[2]) {
		t.Error("want one copy of the old file, and one of the new")
	}
}

func TestKeptPerfMapIsThatOfTheProcessAtTheTime(t *testing.T) {
	dir := Dir(t.TempDir())
	k := dir.NewKeeper(numbered(1), KeptLimit)
	defer k.Close()
	for _, ended := range []uint64{100, 200, StillRunning} {
		if err := k.Add(KeptPerfMap(7, ended), bytes.NewReader(nil), 0); err != nil {
			t.Fatal(err)
		}
	}
	for at, ended := range map[uint64]uint64{50: 100, 150: 200, 250: StillRunning} {
		if path, final := dir.Kept(numbered(1)).PerfMap(7, at); path != dir.Kept(numbered(1)).Find(KeptPerfMap(7, ended)) || final != (ended != StillRunning) {
			t.Errorf("at %d: %s, final %v", at, path, final)
		}
	}
}
