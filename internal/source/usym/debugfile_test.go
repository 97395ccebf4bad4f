package usym

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// split builds sample.c, and moves its symbols and DWARF into sample.debug.
func (f *fixture) split(command string) (ref Ref, hidden Symbol, debug string) {
	path := f.compile("sample", command)
	hidden, debug = locate(f.t, path, "hidden"), f.Path("sample.debug")
	f.tool("objcopy", "--only-keep-debug", "--compress-debug-sections", path, debug)
	f.tool("objcopy", "--strip-all", "--add-gnu-debuglink="+debug, path)
	return f.ref(path), hidden, debug
}

func TestDebugFileByLink(t *testing.T) {
	for _, command := range []string{"gcc", "gcc -Wl,--build-id=none", "clang -fuse-ld=lld"} {
		f := newFixture(t)
		ref, hidden, debug := f.split(command)
		wantSample(t, f.open(ref), hidden)
		f.move(debug, f.Path(".debug/sample.debug"))
		wantSample(t, f.open(ref), hidden)

		f.move(f.compile("next", command+strings.TrimPrefix(otherBuild, "gcc")), f.Path(".debug/sample.debug"))
		if sym, ok := f.open(ref).Symbol(hidden.Start); ok {
			t.Errorf("%s: another build's debug file gave %q", command, sym.Name)
		}
	}
}

func TestDebugFileByBuildID(t *testing.T) {
	f := newFixture(t)
	ref, hidden, debug := f.split("gcc")
	f.opts.Symfs = f.Path("root")
	f.move(ref.Path, filepath.Join(f.opts.Symfs, ref.Path))
	installed := buildcache.Dir(f.Path("root/usr/lib/debug")).Link(ref.BuildID) + ".debug"
	f.move(debug, installed)
	wantSample(t, f.open(ref), hidden)
	for _, tool := range []string{"xz", "gzip", "zstd"} {
		f.tool(tool, "-k", installed)
		f.move(installed, f.Path("aside"))
		wantSample(t, f.open(ref), hidden)
		if err := os.RemoveAll(filepath.Dir(installed)); err != nil {
			t.Fatal(err)
		}
		f.move(f.Path("aside"), installed)
	}
}

func TestDWARFSharedByDwz(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc")
	f.tool("dwz", "-m", "common.debug", "-M", "common.debug", "sample", f.compile("twin", "gcc -UVARIANT -DVARIANT=1"))
	wantSample(t, f.open(f.ref(path)), locate(t, path, "hidden"))
}

func TestMiniDebugInfo(t *testing.T) {
	f := newFixture(t)
	path := f.compile("sample", "gcc")
	hidden, exported := locate(t, path, "hidden"), locate(t, path, "exported")
	f.tool("objcopy", "--only-keep-debug", path, "mini")
	f.tool("objcopy", "--strip-all", "--keep-symbol=hidden", "mini")
	f.tool("xz", "mini")
	f.tool("objcopy", "--strip-all", "--add-section=.gnu_debugdata=mini.xz", path)
	o := f.open(f.ref(path))
	wantSymbol(t, o, hidden)
	wantSymbol(t, o, exported)
}

// serve starts a debuginfod server, and counts its requests.
func (f *fixture) serve(handler http.HandlerFunc) *atomic.Int32 {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	f.t.Cleanup(server.Close)
	f.t.Setenv("DEBUGINFOD_URLS", strings.Replace(server.URL, "//", "//me:secret@", 1)+"/")
	f.t.Setenv("DEBUGINFOD_CACHE_PATH", f.t.TempDir())
	f.opts.NoDebuginfod, f.warnings = false, nil
	return &requests
}

func TestDebuginfod(t *testing.T) {
	f := newFixture(t)
	ref, hidden, debug := f.split("gcc")
	served := f.Path("served/buildid/" + ref.BuildID.String())
	f.move(debug, served+"/debuginfo")
	f.move(ref.Path, served+"/executable")
	files := http.FileServer(http.Dir(f.Path("served"))).ServeHTTP

	requests := f.serve(files)
	for range 2 {
		wantSample(t, f.open(ref), hidden)
		f.wantMissing(Ref{Path: "/absent", BuildID: []byte("absent")}, NotFound)
	}
	if requests.Load() != 3 || len(f.warnings) > 0 {
		t.Errorf("%d requests, want one for each file; warnings %q", requests.Load(), f.warnings)
	}

	impostor := f.compile("next", otherBuild)
	for want, handler := range map[string]http.HandlerFunc{
		"is not that build":  func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, impostor) },
		"status 503":         func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"DEBUGINFOD_TIMEOUT": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"DEBUGINFOD_MAXSIZE": files,
	} {
		t.Setenv("DEBUGINFOD_TIMEOUT", map[string]string{"DEBUGINFOD_TIMEOUT": "1"}[want])
		t.Setenv("DEBUGINFOD_MAXSIZE", map[string]string{"DEBUGINFOD_MAXSIZE": "100"}[want])
		f.serve(handler)
		f.wantMissing(ref, NotFound)
		if len(f.warnings) != 1 || !strings.Contains(f.warnings[0], want) || strings.Contains(f.warnings[0], "secret") {
			t.Errorf("warnings %q, want one with %q and no password", f.warnings, want)
		}
	}
}

func TestSplitDWARF(t *testing.T) {
	// binutils packs only DWARF 4.
	for command, packer := range map[string]string{
		"gcc -gdwarf-4": "dwp", "gcc -gdwarf-5 -gz": "", "clang -gdwarf-4": "dwp", "clang -gdwarf-5 -ffunction-sections": "llvm-dwp",
	} {
		t.Run(command, func(t *testing.T) {
			f, words := newFixture(t), strings.Fields(command)
			compile := func(output, input string) {
				f.tool(words[0], append(words[1:], "-O1", "-gsplit-dwarf", "-c", "-DVARIANT=0", "-o", output, input)...)
			}
			// With another unit ahead of it, no table of sample.c starts at 0.
			compile("first.o", f.Write("first.c", []byte(`int rand(void);
static inline int twice(int n) { return n ? rand() * 2 : rand() + 1; }
int first(int n) { return twice(n) + twice(n + 1); }`)))
			compile("sample.o", source(t, "sample.c"))
			f.tool(words[0], "-o", "sample", "first.o", "sample.o")
			ref, hidden := f.ref(f.Path("sample")), locate(t, f.Path("sample"), "hidden")
			wantSample(t, f.open(ref), hidden)
			if packer != "" {
				f.tool(packer, "-o", "packed", "first.dwo", "sample.dwo")
			}

			f.move(f.Path("first.dwo"), f.Path("sample.dwo"))
			o := f.open(ref)
			for offset := hidden.Start; offset < hidden.Start+hidden.Size; offset++ {
				if frames := o.Lines(offset); len(frames) != 1 || frames[0].Function != "hidden" {
					t.Fatalf("with another unit's file: %+v", frames)
				}
			}
			if len(f.warnings) != 1 || !strings.Contains(f.warnings[0], f.Path("sample.dwo")) {
				t.Errorf("warnings: %q", f.warnings)
			}
			if packer != "" {
				f.move(f.Path("packed"), f.Path("sample.dwp"))
				wantSample(t, f.open(ref), hidden)
			}
		})
	}
}
