package usym

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

const (
	defaultStallTimeout = 90 * time.Second
	defaultMaxDownload  = 8 << 30
	// missLifetime is how long a server's "not found" is remembered, as in elfutils.
	missLifetime = 10 * time.Minute
)

var errNotOnServer = errors.New("not on the server")

// debuginfod downloads files by build id. It shares its settings and its cache
// directory with the elfutils client, which gdb uses.
type debuginfod struct {
	cacheDir string
	stall    time.Duration
	maxSize  int64
	warn     func(string)

	mu      sync.Mutex
	servers []*url.URL // those that have not failed
}

func debuginfodFromEnv(warn func(string)) *debuginfod {
	d := &debuginfod{stall: defaultStallTimeout, maxSize: defaultMaxDownload, warn: warn}
	for field := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if strings.HasPrefix(field, "ima:") { // a signature policy, not a server
			continue
		}
		if !strings.Contains(field, "://") {
			field = "http://" + field
		}
		if server, err := url.Parse(field); err == nil {
			d.servers = append(d.servers, server)
		} else {
			warn("DEBUGINFOD_URLS has an entry that is not a URL; it is ignored")
		}
	}
	if len(d.servers) == 0 {
		return nil
	}
	if seconds, err := strconv.ParseUint(os.Getenv("DEBUGINFOD_TIMEOUT"), 10, 31); err == nil && seconds > 0 {
		d.stall = time.Duration(seconds) * time.Second
	}
	if size, err := strconv.ParseUint(os.Getenv("DEBUGINFOD_MAXSIZE"), 10, 62); err == nil && size > 0 {
		d.maxSize = int64(size)
	}
	if d.cacheDir = os.Getenv("DEBUGINFOD_CACHE_PATH"); d.cacheDir == "" {
		dir, err := os.UserCacheDir()
		if err != nil {
			warn("debuginfod is not used, for want of a cache directory; set DEBUGINFOD_CACHE_PATH")
			return nil
		}
		d.cacheDir = filepath.Join(dir, "debuginfod_client")
	}
	return d
}

// fetch returns the "executable" or the "debuginfo" with a build id, or nil. d may be nil.
func (d *debuginfod) fetch(id elfobj.BuildID, kind string) *elfobj.File {
	if d == nil || !id.Known() {
		return nil
	}
	name := filepath.Join(d.cacheDir, id.String(), kind)
	if file := elfobj.OpenBuild(id, name); file != nil {
		return file
	}
	if info, err := os.Stat(name); err == nil && info.Size() == 0 && time.Since(info.ModTime()) < missLifetime {
		return nil
	}
	d.mu.Lock()
	servers := slices.Clone(d.servers)
	d.mu.Unlock()
	misses := 0
	for _, server := range servers {
		file, err := d.download(server.JoinPath("buildid", id.String(), kind), id, name)
		switch {
		case err == nil:
			return file
		case errors.Is(err, errNotOnServer):
			misses++
		default:
			d.fail(server, err)
		}
	}
	if misses > 0 && misses == len(servers) && os.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = os.Remove(name)
		_ = os.WriteFile(name, nil, 0o600) // failing to remember only costs another request
	}
	return nil
}

// fail reports a failed download. A server that cannot be reached is not asked
// again, since each object would wait for it in turn.
func (d *debuginfod) fail(server *url.URL, err error) {
	urlErr, unreachable := errors.AsType[*url.Error](err)
	if !unreachable {
		d.warn(fmt.Sprintf("debuginfod server %s: %v", server.Host, err))
		return
	}
	d.mu.Lock()
	i := slices.Index(d.servers, server)
	if i >= 0 {
		d.servers = slices.Delete(d.servers, i, i+1)
	}
	d.mu.Unlock()
	if i >= 0 {
		d.warn(fmt.Sprintf("debuginfod server %s: %v; check DEBUGINFOD_URLS", server.Host, urlErr.Err))
	}
}

func (d *debuginfod) download(from *url.URL, id elfobj.BuildID, name string) (*elfobj.File, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	watchdog := time.AfterFunc(d.stall, func() { cancel(fmt.Errorf("no data for %v (DEBUGINFOD_TIMEOUT)", d.stall)) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, errNotOnServer
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	temp, err := os.CreateTemp(filepath.Dir(name), ".partial-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()
	const chunk = 100 << 10 // the progress that elfutils asks for within the timeout
	for size := int64(0); err == nil; {
		var n int64
		n, err = io.CopyN(temp, response.Body, chunk)
		if size += n; max(size, response.ContentLength) > d.maxSize {
			return nil, fmt.Errorf("build id %s is larger than %d bytes (DEBUGINFOD_MAXSIZE)", id, d.maxSize)
		}
		watchdog.Reset(d.stall)
	}
	if !errors.Is(err, io.EOF) {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if elfobj.OpenBuild(id, temp.Name()) == nil {
		return nil, fmt.Errorf("what it sent for build id %s is not that build", id)
	}
	if err := os.Rename(temp.Name(), name); err != nil {
		return nil, err
	}
	return elfobj.Open(name)
}
