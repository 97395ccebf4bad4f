package otlp

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	"google.golang.org/protobuf/proto"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// A server takes the network's place, so that tests can run on synctest's clock.
type server struct {
	status func(attempt int) int // 0 for no connection
	header http.Header
	body   string

	mu       sync.Mutex
	times    []time.Time
	accepted []int // the numbers of the batches
	log      []string
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status(len(s.times))
	if s.times = append(s.times, time.Now()); status == 0 {
		return nil, errors.New("connection refused")
	}
	var request collectorpb.ExportProfilesServiceRequest
	if body, _ := io.ReadAll(r.Body); status == http.StatusOK && proto.Unmarshal(body, &request) == nil {
		s.accepted = append(s.accepted, int(request.ResourceProfiles[0].ScopeProfiles[0].Profiles[0].TimeUnixNano))
	}
	return &http.Response{StatusCode: status, Header: s.header, Body: io.NopCloser(strings.NewReader(s.body))}, nil
}

func (s *server) exporter(t *testing.T) *Exporter {
	config, err := Configure("http://collector", environment())
	if err != nil {
		t.Fatal(err)
	}
	e := NewExporter(config, Source{}, func(line string) { s.log = append(s.log, line) })
	e.client.http.Transport = s
	return e
}

func sampleOf(comm string) *resolve.Sample {
	return &resolve.Sample{
		Sample: perffile.Sample{Event: &perffile.Event{}}, Thread: &resolve.Thread{Comm: comm}, Leaf: &resolve.Location{Object: &resolve.Object{}},
	}
}

func export(e *Exporter, number int, comm string) {
	b, start := NewBatch(), time.Unix(0, int64(number))
	b.Add(sampleOf(comm), start, Process{})
	e.Export(b, start, start.Add(1))
	synctest.Wait()
}

func failing(attempts, status int) func(int) int {
	return func(attempt int) int {
		if attempt < attempts {
			return status
		}
		return http.StatusOK
	}
}

func TestOnlyTheSpecifiedFailuresAreRetried(t *testing.T) {
	for status, retried := range map[int]bool{0: true, 429: true, 502: true, 503: true, 504: true, 400: false, 401: false, 408: false, 413: false, 500: false} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{status: failing(1, status), header: http.Header{"Content-Type": {protobufType}}, body: "\x08\x03\x12\x06reason"}
			e := s.exporter(t)
			export(e, 1, "cut in a character \xc3")
			e.Close(time.Minute)
			want := map[bool]Stats{true: {Sent: 1, Retries: 1}, false: {Refused: 1}}[retried]
			if e.Stats() != want || status != 0 && !strings.Contains(s.log[0], ": reason") {
				t.Errorf("status %d: %+v, %q", status, e.Stats(), s.log)
			}
		})
	}
}

func TestAWebPageIsNoDelivery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{status: failing(0, 0), header: http.Header{"Content-Type": {"text/html; charset=utf-8"}}, body: "<p>Log in"}
		e := s.exporter(t)
		export(e, 1, "")
		e.Close(time.Minute)
		if e.Stats() != (Stats{Refused: 1}) || !strings.Contains(strings.Join(s.log, ""), "web page") {
			t.Errorf("%+v, %q", e.Stats(), s.log)
		}
	})
}

func TestBackoffGrowsWithJitterUpToALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{status: failing(12, 0)}
		e := s.exporter(t)
		export(e, 1, "")
		time.Sleep(time.Hour)
		e.Close(0)
		for i := range 12 {
			nominal := min(firstBackoff<<i, lastBackoff)
			if wait := s.times[i+1].Sub(s.times[i]); wait < nominal/2 || wait > nominal*3/2 || wait == nominal {
				t.Errorf("wait %d is %v, want about %v", i, wait, nominal)
			}
		}
		if len(s.log) != 2 || len(s.accepted) != 1 {
			t.Errorf("accepted %v, log %q", s.accepted, s.log)
		}
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	// synctest's clock starts with the year 2000.
	for header, want := range map[string]time.Duration{"90": 90 * time.Second, "Sat, 01 Jan 2000 00:02:00 GMT": 2 * time.Minute, "99999999999": maxRetryAfter} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{status: failing(1, 503), header: http.Header{"Retry-After": {header}}}
			e := s.exporter(t)
			export(e, 1, "")
			e.Close(time.Hour)
			if wait := s.times[1].Sub(s.times[0]); wait != want {
				t.Errorf("%s: waited %v", header, wait)
			}
		})
	}
}

func TestAFullQueueDropsTheOldest(t *testing.T) {
	for comm, room := range map[string]int{"": maxQueuedBatches, strings.Repeat("x", maxQueuedBytes/4): 3} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{status: failing(1, 503)}
			e := s.exporter(t)
			for i := range room + 2 {
				export(e, i+1, comm)
			}
			e.Close(time.Minute)
			if stats := e.Stats(); stats.Overflowed != 2 || len(s.accepted) != room || s.accepted[0] != 3 || !slices.IsSorted(s.accepted) {
				t.Errorf("%+v, accepted %v", stats, s.accepted)
			}
		})
	}
}

func TestCloseGivesUpInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := (&server{status: failing(1000, 0)}).exporter(t)
		export(e, 1, "")
		export(e, 2, "")
		start := time.Now()
		if e.Close(5 * time.Second); time.Since(start) != 5*time.Second || e.Stats().Abandoned != 2 || e.Stats().Queued != 0 {
			t.Errorf("after %v: %+v", time.Since(start), e.Stats())
		}
	})
}
