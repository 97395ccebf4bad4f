package buildcache

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func buildIDOf(t *testing.T, path string) elfobj.BuildID {
	file, err := elfobj.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	return file.BuildID()
}

// build links a program with the given build id.
func build(t *testing.T, s *testenv.Sandbox, id string) (string, elfobj.BuildID) {
	s.Write("main.c", []byte("int main(void) { return 0; }"))
	s.Output(testenv.Tool(t, "gcc"), "-o", "app", "-Wl,--build-id=0x"+id, "main.c")
	got := buildIDOf(t, s.Path("app"))
	if got.String() != id {
		t.Fatalf("build id %s", got)
	}
	return s.Path("app"), got
}

func TestCopySurvivesOverwrite(t *testing.T) {
	for _, perfFirst := range []bool{false, true} {
		s := testenv.New(t)
		perf, cache := testenv.Perf61(t), Dir(s.Path(".debug"))
		path, id := build(t, s, strings.Repeat("ab", 20))
		original, _ := os.ReadFile(path)
		if perfFirst { // which makes a hard link
			s.Output(perf, "buildid-cache", "--add", path)
		}
		if err := cache.Add(path, 0, id); err != nil {
			t.Fatal(err)
		}
		if got, want := s.Output(perf, "buildid-cache", "--list"), id.String()+" "+path+"\n"; got != want {
			t.Errorf("perf lists %q, want %q", got, want)
		}
		s.Write("app", []byte("overwritten in place"))
		if saved, _ := os.ReadFile(cache.Binaries(id)[0]); !bytes.Equal(saved, original) {
			t.Error("the copy changed")
		}
		if err := cache.Add(path, 0, id); err != nil {
			t.Errorf("adding what is cached: %v", err)
		}
	}
}

func TestAnotherBuildIsNotSaved(t *testing.T) {
	s := testenv.New(t)
	path, _ := build(t, s, "0102030405060708")
	if err := Dir(s.Path("cache")).Add(path, os.Getpid(), []byte("other")); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
}

func TestShortAndLongIDs(t *testing.T) {
	for _, size := range []int{8, 16, 32} {
		s := testenv.New(t)
		cache := Dir(s.Path("cache"))
		path, id := build(t, s, strings.Repeat("5a", size))
		padded := make(elfobj.BuildID, 20)
		copy(padded, id)
		if err := cache.Add(path, 0, id); err != nil || !cache.holds(id) || !cache.holds(padded) {
			t.Errorf("an id of %d bytes is not found again; %v", size, err)
		}
	}
}

func TestVDSO(t *testing.T) {
	testenv.NeedLinux(t)
	cache := Dir(t.TempDir())
	id, err := cache.AddVDSO()
	if err != nil {
		t.Fatal(err)
	}
	if saved := buildIDOf(t, filepath.Join(string(cache), "[vdso]", id.String(), "vdso")); !saved.Matches(id) {
		t.Errorf("saved %s, want %s", saved, id)
	}
}
