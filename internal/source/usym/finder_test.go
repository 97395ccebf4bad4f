package usym

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"weak"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

const otherBuild = "gcc -UVARIANT -DVARIANT=1 -Dhidden=impostor"

// start runs a build of sample.c, which waits until the test ends.
func (f *fixture) start(path string, args ...string) int {
	f.t.Helper()
	cmd := f.Command(path, append(args, "wait")...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() {
		in.Close()
		_ = cmd.Wait()
	})
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		f.t.Fatal(err)
	}
	return cmd.Process.Pid
}

func inodeOf(t *testing.T, path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return info.Sys().(*syscall.Stat_t).Ino
}

func TestReplacedBinaryIsFoundByBuildID(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc")
	ref, hidden := f.ref(path), locate(t, path, "hidden")
	pid := f.start(path)
	f.move(f.compile("next", otherBuild), path)
	f.wantMissing(ref, OtherBuild)

	running := ref
	running.PID = pid
	wantSample(t, f.open(running), hidden)
	running.Path += " (deleted)"
	wantSample(t, f.open(running), hidden)

	if err := buildcache.Dir(f.opts.CacheDir).Add(running.Path, pid, ref.BuildID); err != nil {
		t.Fatal(err)
	}
	wantSample(t, f.open(ref), hidden)
}

func TestReplacedBinaryWithoutBuildID(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc -Wl,--build-id=none")
	ref, hidden := Ref{Path: path, Inode: inodeOf(t, path), Local: true}, locate(t, path, "hidden")
	wantSample(t, f.open(ref), hidden)
	f.wantMissing(Ref{Path: path, InUseAt: time.Now().Add(-time.Hour), Local: true}, Replaced)
	pid := f.start(path)
	f.move(f.compile("next", otherBuild+" -Wl,--build-id=none"), path)
	f.wantMissing(ref, Replaced)
	f.wantMissing(Ref{Path: path + " (deleted)"}, NotFound)
	ref.PID = pid
	wantSample(t, f.open(ref), hidden)
}

func TestBinaryOverwrittenWhileOpen(t *testing.T) {
	for _, name := range []string{"another build", "nothing"} {
		f := newFixture(t)
		path := f.compile("sample", "gcc")
		hidden, o := locate(t, path, "hidden"), f.open(f.ref(path))
		var content []byte
		if name != "nothing" {
			content, _ = os.ReadFile(f.compile("next", otherBuild))
		}
		f.Write("sample", content)
		if sym, ok := o.Symbol(hidden.Start); ok || o.Lines(hidden.Start) != nil || len(f.warnings) != 1 {
			t.Errorf("overwritten with %s: symbol %q, warnings %q", name, sym.Name, f.warnings)
		}
	}
}

func TestBinaryInContainer(t *testing.T) {
	testenv.NeedRoot(t)
	f := newFixture(t)
	path := f.compile("sample", "gcc -static")
	ref, hidden := f.ref(path), locate(t, path, "hidden")
	f.move(path, f.Path("root/app/sample"))
	ref.Path, ref.PID = "/app/sample", f.start(testenv.Tool(t, "chroot"), "root", "/app/sample")
	wantSample(t, f.open(ref), hidden)
	ref.Local = false // the pid is then some other machine's
	f.wantMissing(ref, NotFound)
}

func TestSymfsAndForeignRecordings(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc")
	ref, hidden := f.ref(path), locate(t, path, "hidden")
	f.wantMissing(Ref{Path: path}, Unverified)
	f.opts.Symfs = f.Path("root")
	f.wantMissing(Ref{Path: "/../sample"}, NotFound)
	f.move(path, filepath.Join(f.opts.Symfs, path))
	wantSample(t, f.open(ref), hidden)
	wantSample(t, f.open(Ref{Path: path}), hidden)
	f.wantMissing(Ref{Path: path, BuildID: []byte("other")}, OtherBuild)
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	f := newFixture(t)
	if err := syscall.Mkfifo(f.Path("fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{f.Path("fifo"), f.Dir, f.Write("text", []byte("#!/bin/sh\n"))} {
		f.wantMissing(Ref{Path: path, Local: true}, Unreadable)
	}
}

func TestObjectsHoldNoDescriptorAndAreCollected(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc -Wl,--build-id=none")
	finder, hidden := NewFinder(f.opts), locate(t, path, "hidden")
	before, _ := os.ReadDir("/proc/self/fd")
	var objects []*Object
	for range 500 {
		o, err := finder.Open(Ref{Path: path, Local: true})
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, o)
	}
	if after, _ := os.ReadDir("/proc/self/fd"); len(after) > len(before) {
		t.Errorf("descriptors grew from %d to %d", len(before), len(after))
	}
	wantSample(t, objects[0], hidden)

	ref := f.ref(f.compile("shared", "gcc"))
	first, _ := finder.Open(ref)
	if second, _ := finder.Open(ref); first == nil || first != second {
		t.Error("one build gave two objects")
	}
	file := weak.Make(first.Binary())
	runtime.GC()
	if file.Value() != nil {
		t.Error("the Finder keeps an unused object alive")
	}
	runtime.KeepAlive(finder)
}

func TestSummarize(t *testing.T) {
	errs := []*MissingError{{Path: "/bin/new", Cause: OtherBuild}}
	for i := range 16 {
		errs = append(errs, &MissingError{Path: fmt.Sprint("/lib/", i/2), Cause: NotFound})
	}
	lines := Summarize(errs)
	if len(lines) != 2 || !strings.Contains(lines[0], "/lib/4 and 3 more: not found; give") ||
		!strings.Contains(lines[1], "/bin/new: build id differs") {
		t.Errorf("got %q", lines)
	}
}
