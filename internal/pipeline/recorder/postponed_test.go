//go:build linux

package recorder

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

func TestCopyWaitsWhileWholeCPUsAreRecorded(t *testing.T) {
	content, err := os.ReadFile("/bin/true")
	path := filepath.Join(t.TempDir(), "app")
	if err != nil || os.WriteFile(path, content, 0o600) != nil {
		t.Fatal("cannot copy a binary")
	}
	file, err := elfobj.Parse(path, content)
	if err != nil || !file.BuildID().Known() {
		t.Skip("/bin/true has no build id")
	}
	id := file.BuildID().Recorded()
	c := &cacher{dir: buildcache.Dir(t.TempDir()), notes: &notebook{}, holder: newHolder(), cpuWide: true}
	isCached := func() bool { return elfobj.OpenBuild(id, c.dir.Binaries(id)...) != nil }

	c.save(sampledObject{objectOf(&perffile.Mmap{Mode: perffile.ModeUser, Path: path, BuildID: id}), int32(os.Getpid())})
	c.copyPostponed(time.Now(), false)
	if isCached() {
		t.Error("it was copied while its process runs")
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	c.copyPostponed(time.Now().Add(2*longestPostponement), false)
	if !isCached() {
		t.Error("it was not copied from the held file")
	}
}
