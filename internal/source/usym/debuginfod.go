package usym

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

var (
	errNotOnServer = errors.New("not on the server")
	errTooSlow     = errors.New("too slow")
)

// transientError is a failure that another attempt may not meet.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// debuginfod downloads files by build id, with the settings and the cache of the elfutils client.
type debuginfod struct {
	debuginfodConfig
	shared, own debuginfodCache
	warn        func(string)
	cleaned     sync.Once

	mu sync.Mutex // guards servers, which loses those that cannot be reached
}

// debuginfodFromEnv returns nil if there is no server.
func debuginfodFromEnv(warn func(string)) *debuginfod {
	d := &debuginfod{debuginfodConfig: readDebuginfodConfig(warn), warn: warn}
	if len(d.servers) == 0 {
		return nil
	}
	d.shared = sharedDebuginfodCache()
	d.own = ownDebuginfodCache()
	if d.shared == "" || slices.ContainsFunc(d.servers, func(s *debuginfodServer) bool { return d.cacheFor(s) == "" }) {
		warn("debuginfod is not used, for want of a cache directory; set XDG_CACHE_HOME")
		return nil
	}
	return d
}

func (d *debuginfod) cacheFor(server *debuginfodServer) debuginfodCache {
	if server.signed {
		return d.own
	}
	return d.shared
}

// wanted is a file to download.
type wanted struct {
	id   elfobj.BuildID
	kind string
}

func (w wanted) name() string { return filepath.Join(w.id.String(), w.kind) }

// fetch returns the "executable" or the "debuginfo" with a build id, or nil. d may be nil.
func (d *debuginfod) fetch(id elfobj.BuildID, kind string) *elfobj.File {
	if d == nil || !id.Known() {
		return nil
	}
	w := wanted{id, kind}
	if file := cmp.Or(d.shared.find(id, w.name()), d.own.find(id, w.name())); file != nil || d.shared.missedLately(w.name()) {
		return file
	}
	d.cleaned.Do(d.cleanCaches)
	ctx := context.Background()
	if d.maxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, d.maxTime, fmt.Errorf("%w: no file within %v (DEBUGINFOD_MAXTIME)", errTooSlow, d.maxTime))
		defer cancel()
	}
	d.mu.Lock()
	servers := slices.Clone(d.servers)
	d.mu.Unlock()
	return d.fetchFrom(ctx, servers, w)
}

func (d *debuginfod) cleanCaches() {
	for _, cache := range []debuginfodCache{d.shared, d.own} {
		if files.Exists(string(cache)) {
			cache.cleanIfDue()
		}
	}
}

// fetchFrom goes on while a server is left that has not had its say.
func (d *debuginfod) fetchFrom(ctx context.Context, servers []*debuginfodServer, w wanted) *elfobj.File {
	allMissed := len(servers) > 0
	attempts := map[*debuginfodServer]int{}
	for len(servers) > 0 {
		file, failures := d.race(ctx, servers, w)
		for server, err := range failures {
			attempts[server]++
			_, transient := errors.AsType[transientError](err)
			if transient && file == nil && attempts[server] <= d.retries && ctx.Err() == nil {
				continue
			}
			servers = slices.DeleteFunc(servers, func(s *debuginfodServer) bool { return s == server })
			if !errors.Is(err, errNotOnServer) {
				allMissed = false
				d.fail(server, err)
			}
		}
		if file != nil {
			return file
		}
	}
	if allMissed {
		d.shared.write(w.name(), "")
	}
	return nil
}

// race asks all servers at once, and downloads from the first that has the file.
// It returns no failure for a server that was still thinking by then.
func (d *debuginfod) race(ctx context.Context, servers []*debuginfodServer, w wanted) (*elfobj.File, map[*debuginfodServer]error) {
	transfers := make([]*transfer, len(servers))
	answered := make(chan *transfer, len(servers))
	for i, server := range servers {
		t := d.newTransfer(ctx, server)
		defer t.stop()
		transfers[i] = t
		go func() {
			t.body, t.err = t.request(w)
			answered <- t
		}()
	}
	failures := map[*debuginfodServer]error{}
	for range servers {
		t := <-answered
		if t.err != nil {
			failures[t.server] = t.explain(t.err)
			continue
		}
		for _, other := range transfers {
			if other != t {
				other.stop()
			}
		}
		file, err := t.save(w)
		if err != nil {
			failures[t.server] = t.explain(err)
		}
		return file, failures
	}
	return nil, failures
}

// fail reports a failed download. A server that cannot be reached is not asked
// again, since each object would wait for it in turn.
func (d *debuginfod) fail(server *debuginfodServer, err error) {
	if _, unreachable := errors.AsType[unreachableError](err); !unreachable {
		d.warn(fmt.Sprintf("debuginfod server %s: %v", server, err))
		return
	}
	d.mu.Lock()
	i := slices.Index(d.servers, server)
	if i >= 0 {
		d.servers = slices.Delete(d.servers, i, i+1)
	}
	d.mu.Unlock()
	if i >= 0 {
		d.warn(fmt.Sprintf("debuginfod server %s: %v; check DEBUGINFOD_URLS", server, err))
	}
}

// unreachableError is a failure before any answer.
type unreachableError struct{ error }
