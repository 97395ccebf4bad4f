package usym

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// debuginfodTest has one executable to serve, from the directory "served".
type debuginfodTest struct {
	*testing.T
	dir      string
	id       elfobj.BuildID
	warnings []string
}

func newDebuginfodTest(t *testing.T) *debuginfodTest {
	f := newFixture(t)
	ref, _, _ := f.split("gcc")
	f.move(ref.Path, f.Path("served/buildid/"+ref.BuildID.String()+"/executable"))
	t.Setenv("HOME", f.Dir)
	t.Setenv("XDG_CACHE_HOME", f.Path("caches"))
	t.Setenv("DEBUGINFOD_CACHE_PATH", "")
	return &debuginfodTest{T: t, dir: f.Dir, id: ref.BuildID}
}

func (d *debuginfodTest) files(w http.ResponseWriter, r *http.Request) {
	http.FileServer(http.Dir(d.dir+"/served")).ServeHTTP(w, r)
}

func (d *debuginfodTest) start(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	d.Cleanup(server.Close)
	return server.URL
}

func silent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (d *debuginfodTest) fetch(urls ...string) bool {
	d.Setenv("DEBUGINFOD_URLS", strings.Join(urls, " "))
	d.warnings = nil
	return debuginfodFromEnv(func(text string) { d.warnings = append(d.warnings, text) }).fetch(d.id, "executable") != nil
}

// cached lists what is below a cache, other than control files.
func (d *debuginfodTest) cached(cache string) (names []string) {
	_ = fs.WalkDir(os.DirFS(filepath.Join(d.dir, "caches", cache)), ".", func(name string, _ fs.DirEntry, _ error) error {
		if name != "." && !strings.HasSuffix(name, "_s") {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (d *debuginfodTest) write(name, text string) string {
	path := filepath.Join(d.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.Fatal(err)
	}
	return path
}

func (d *debuginfodTest) forget() { _ = os.RemoveAll(d.dir + "/caches") }

func TestDebuginfodServers(t *testing.T) {
	d := newDebuginfodTest(t)
	good := d.start(d.files)
	t.Setenv("DEBUGINFOD_TIMEOUT", "0") // so that asking in turn never ends
	if !d.fetch(d.start(silent), good) || len(d.warnings) > 0 {
		t.Errorf("behind a silent server: %q", d.warnings)
	}
	d.forget()
	if !d.fetch("file://" + d.dir + "/served") {
		t.Errorf("from a directory: %q", d.warnings)
	}
	d.forget()
	impostor := d.start(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("something else")) })
	if !d.fetch(impostor, good) {
		t.Errorf("beside a server of nonsense: %q", d.warnings)
	}
	d.forget()
	var requests atomic.Int32
	flaky := d.start(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < 3 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		d.files(w, r)
	})
	if !d.fetch(flaky) || len(d.warnings) > 0 {
		t.Errorf("at the third attempt: %q", d.warnings)
	}
	d.forget()
	t.Setenv("DEBUGINFOD_MAXTIME", "1")
	if d.fetch(d.start(silent)) || len(d.warnings) != 1 || !strings.Contains(d.warnings[0], "DEBUGINFOD_MAXTIME") {
		t.Errorf("past the time limit: %q", d.warnings)
	}
}

func TestDebuginfodHeadersFile(t *testing.T) {
	d := newDebuginfodTest(t)
	t.Setenv("DEBUGINFOD_HEADERS_FILE", d.write("headers", "\ufeffAuthorization: Bearer a:b\r\n \r\nstray secret\r\n"))
	guarded := d.start(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer a:b" {
			d.files(w, r)
		}
	})
	if !d.fetch(guarded) || len(d.warnings) != 1 || !strings.Contains(d.warnings[0], "first line 3") || strings.Contains(d.warnings[0], "secret") {
		t.Errorf("warnings: %q", d.warnings)
	}
}

func TestDebuginfodCaches(t *testing.T) {
	const shared, own = "debuginfod_client", "bpfprof/debuginfod"
	d := newDebuginfodTest(t)
	good := d.start(d.files)
	if !d.fetch("ima:enforcing", good) || len(d.cached(shared)) > 0 || len(d.cached(own)) != 2 || !d.fetch(d.start(http.NotFound)) {
		t.Errorf("an unchecked file: gdb's cache has %q, and ours %q", d.cached(shared), d.cached(own))
	}
	d.forget()
	if d.fetch("ima:enforcing ima:ignore", d.start(http.NotFound)) || d.fetch(good) {
		t.Error("a miss was forgotten")
	}
	d.write("caches/"+shared+"/cache_miss_s", "0\n")
	if !d.fetch(good) || len(d.cached(own)) > 0 {
		t.Error("a miss outlived cache_miss_s")
	}

	old := time.Now().AddDate(0, 0, -8)
	_ = os.Chtimes(filepath.Join(d.dir, "caches", shared, d.id.String(), "executable"), old, old)
	_ = os.Chtimes(d.write("caches/"+shared+"/cache_clean_interval_s", "86400"), old, old)
	sharedDebuginfodCache().cleanIfDue()
	if left := d.cached(shared); len(left) > 0 {
		t.Errorf("cleaning left %q", left)
	}

	// The client has taken more than the sockets hold, so it is writing.
	d.fetch(d.start(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(make([]byte, 32<<20))
		if left := d.cached(shared); len(left) > 0 {
			t.Errorf("a signal would now leave %q", left)
		}
	}))
}
