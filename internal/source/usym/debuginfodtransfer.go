package usym

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// transfer is one request to one server.
type transfer struct {
	*debuginfod
	server   *debuginfodServer
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer // nil without a timeout
	body     io.Reader   // closed when ctx ends
	err      error
}

func (d *debuginfod) newTransfer(ctx context.Context, server *debuginfodServer) *transfer {
	t := &transfer{debuginfod: d, server: server}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	if d.stall > 0 {
		t.watchdog = time.AfterFunc(d.stall, func() { t.cancel(fmt.Errorf("%w: no data for %v (DEBUGINFOD_TIMEOUT)", errTooSlow, d.stall)) })
	}
	return t
}

func (t *transfer) stop() {
	t.cancel(nil)
	if t.watchdog != nil {
		t.watchdog.Stop()
	}
}

// explain puts a timeout in place of what it caused, and drops the URL, which may have a password.
func (t *transfer) explain(err error) error {
	urlErr, unanswered := errors.AsType[*url.Error](err)
	cause := context.Cause(t.ctx)
	switch timedOut := errors.Is(cause, errTooSlow); {
	case unanswered && timedOut:
		return unreachableError{cause}
	case unanswered:
		return transientError{unreachableError{urlErr.Err}}
	case timedOut && !errors.Is(err, errNotOnServer):
		return cause
	}
	return err
}

func (t *transfer) request(w wanted) (io.Reader, error) {
	address := t.server.url.JoinPath("buildid", w.id.String(), w.kind)
	if address.Scheme == "file" {
		file, err := files.Open(address.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, errNotOnServer
		} else if err != nil {
			return nil, err
		}
		context.AfterFunc(t.ctx, func() { file.Close() })
		return file, nil
	}
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = t.headers.Clone()
	request.Host = t.headers.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.ctx, func() { response.Body.Close() })
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return nil, errNotOnServer
	case status == http.StatusNotAcceptable || status == http.StatusOK && response.ContentLength > t.maxSize:
		return nil, t.tooLarge(w)
	case status >= http.StatusInternalServerError:
		return nil, transientError{fmt.Errorf("it answered with status %d", status)}
	case status != http.StatusOK:
		return nil, fmt.Errorf("it answered with status %d", status)
	}
	return response.Body, nil
}

func (t *transfer) tooLarge(w wanted) error {
	return fmt.Errorf("build id %s is larger than %d bytes (DEBUGINFOD_MAXSIZE)", w.id, t.maxSize)
}

// save gives the file a name in the cache once it is whole, and the right build.
func (t *transfer) save(w wanted) (*elfobj.File, error) {
	root, err := t.cacheFor(t.server).open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	saved, err := files.CreateIn(root, w.name())
	if err != nil {
		return nil, err
	}
	defer saved.Close()
	const chunk = 100 << 10 // the progress that elfutils asks for within the timeout
	for size := int64(0); err == nil; {
		var n int64
		n, err = io.CopyN(saved.File, t.body, chunk)
		size += n
		if size > t.maxSize {
			return nil, t.tooLarge(w)
		}
		if t.watchdog != nil {
			t.watchdog.Reset(t.stall)
		}
	}
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return nil, err
	} else if !errors.Is(err, io.EOF) {
		return nil, transientError{err}
	}
	file, err := elfobj.Map(saved.File)
	if err != nil || !file.BuildID().Matches(w.id) {
		return nil, fmt.Errorf("what it sent for build id %s is not that build", w.id)
	}
	if err := saved.Commit(); err != nil {
		return nil, err
	}
	return file, nil
}
