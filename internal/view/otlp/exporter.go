package otlp

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// The queue holds ten minutes of ordinary batches.
const (
	maxQueuedBatches = 60
	maxQueuedBytes   = 8 << 20
)

const (
	firstBackoff = 500 * time.Millisecond
	lastBackoff  = 30 * time.Second
	// repeatAfter is how long a kind of trouble stays out of the log once it has been told.
	repeatAfter = 10 * time.Minute
)

// Stats count batches, but for RejectedProfiles.
type Stats struct {
	Sent, Queued, Retries uint64
	// Dropped batches were pushed out of a full queue, refused for good, or unsent at Close.
	Overflowed, Refused, Abandoned uint64
	// RejectedProfiles were left out of batches that the collector accepted in part.
	RejectedProfiles uint64
}

// Dropped returns the number of batches that will never be delivered.
func (s Stats) Dropped() uint64 { return s.Overflowed + s.Refused + s.Abandoned }

// An Exporter delivers batches in order, one at a time, and never makes their
// producer wait. It is safe for concurrent use.
type Exporter struct {
	client *client
	source Source
	log    func(string)

	added   chan struct{}
	closing chan struct{}
	abort   context.CancelFunc
	done    chan struct{}

	mu      sync.Mutex
	queue   [][]byte // oldest first, without the one being sent
	bytes   int
	sending bool
	stats   Stats
	told    map[trouble]time.Time
	failing bool // the log's last word is a failure
}

// A trouble is a kind of message: an HTTP status, 0 for no answer, or one of these.
type trouble int

const (
	troubleQueue trouble = -1 - iota
	troubleEncoding
)

// NewExporter starts an Exporter, which connects when it first has something to
// send. It tells log of trouble, sparingly.
func NewExporter(config *Config, source Source, log func(string)) *Exporter {
	ctx, abort := context.WithCancel(context.Background())
	e := &Exporter{
		client: newClient(config, source.Version), source: source, log: log, told: map[trouble]time.Time{},
		added: make(chan struct{}, 1), closing: make(chan struct{}), abort: abort, done: make(chan struct{}),
	}
	go e.run(ctx)
	return e
}

// Export queues a batch as the profiles of an interval, at the cost of the oldest if there is no room.
func (e *Exporter) Export(b *Batch, start, end time.Time) {
	body, err := e.client.encode(b.request(e.source, start, end))
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		e.stats.Refused++
		e.tell(troubleEncoding, "dropped a batch of profiles that cannot be encoded: "+err.Error())
		return
	}
	e.queue, e.bytes = append(e.queue, body), e.bytes+len(body)
	e.trim()
	select {
	case e.added <- struct{}{}:
	default:
	}
}

func (e *Exporter) trim() {
	for len(e.queue) > maxQueuedBatches || e.bytes > maxQueuedBytes && len(e.queue) > 1 {
		e.pop()
		e.stats.Overflowed++
		e.tell(troubleQueue, "the queue for "+e.client.Destination()+" is full; dropping the oldest profiles")
	}
}

func (e *Exporter) pop() []byte {
	body := e.queue[0]
	e.queue[0] = nil
	e.queue, e.bytes = e.queue[1:], e.bytes-len(body)
	return body
}

// Stats returns the counts so far.
func (e *Exporter) Stats() Stats {
	e.mu.Lock()
	defer e.mu.Unlock()
	stats := e.stats
	if stats.Queued = uint64(len(e.queue)); e.sending {
		stats.Queued++
	}
	return stats
}

// Close delivers what is queued, for at most as long as patience, and drops the rest.
func (e *Exporter) Close(patience time.Duration) {
	close(e.closing)
	defer time.AfterFunc(patience, e.abort).Stop()
	<-e.done
	e.abort()
	e.client.http.CloseIdleConnections()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stats.Abandoned += uint64(len(e.queue))
	e.queue = nil
}

func (e *Exporter) run(ctx context.Context) {
	defer close(e.done)
	backoff, closing := firstBackoff, e.closing
	for ctx.Err() == nil {
		body := e.take()
		if body == nil {
			if closing == nil {
				return
			}
			select {
			case <-e.added:
			case <-closing:
				closing = nil
			}
			continue
		}
		result := e.client.send(ctx, body)
		if e.settle(body, result, ctx.Err() != nil); result.verdict != transient {
			backoff = firstBackoff
			continue
		}
		// The wait that the server asked for holds even at Close; the backoff gives way to a last chance.
		jittered := time.After(backoff/2 + rand.N(backoff))
		backoff = min(2*backoff, lastBackoff)
		select {
		case <-time.After(result.retryAfter):
		case <-ctx.Done():
		}
		select {
		case <-jittered:
		case <-closing:
			backoff, closing = firstBackoff, nil
		case <-ctx.Done():
		}
	}
}

// take returns the oldest batch, or nil.
func (e *Exporter) take() []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.sending = len(e.queue) > 0; !e.sending {
		return nil
	}
	return e.pop()
}

// settle counts a request's outcome, and puts its batch back if it is to be tried again.
func (e *Exporter) settle(body []byte, o outcome, aborted bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sending = false
	kind, destination := trouble(o.status), e.client.Destination()
	switch o.verdict {
	case transient:
		e.queue, e.bytes = append([][]byte{body}, e.queue...), e.bytes+len(body)
		if !aborted {
			e.stats.Retries++
			e.failing = e.tell(kind, fmt.Sprintf("cannot send to %s, and will try again: %s", destination, o.problem)) || e.failing
			e.trim()
		}
	case permanent:
		e.stats.Refused++
		e.failing = e.tell(kind, fmt.Sprintf("%s refuses profiles, which are dropped: %s", destination, o.problem)) || e.failing
	case accepted:
		e.stats.Sent++
		e.stats.RejectedProfiles += o.rejected
		if e.failing {
			e.failing = false
			e.log(destination + " accepts profiles again")
		}
		if o.rejected > 0 || o.problem != "" {
			e.tell(kind, fmt.Sprintf("%s rejected %d profiles of a batch, and says: %s", destination, o.rejected, o.problem))
		}
	}
}

// tell logs a message unless one of its kind was logged lately, and reports whether it did.
func (e *Exporter) tell(kind trouble, message string) bool {
	if last, told := e.told[kind]; told && time.Since(last) < repeatAfter {
		return false
	}
	e.told[kind] = time.Now()
	e.log(message)
	return true
}
