package top

import (
	"sync/atomic"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// MinInterval is the shortest time between updates.
const MinInterval = 200 * time.Millisecond

// LiveOptions configures a Live profile.
type LiveOptions struct {
	Options
	Resolve resolve.Options
	// Interval is the time between updates, and FirstInterval that before the first.
	Interval, FirstInterval time.Duration
	// Flush asks the recorder for a round. Waking costs more than reading the
	// samples does, so there are only as many rounds as the intervals need.
	Flush func()
	// RunStats says that the stream has the kernel's run statistics, and NoBPF that it has no programs.
	RunStats, NoBPF bool
	// PIDs, if not empty, leaves out the programs that these processes neither run nor own.
	PIDs []int
}

// Live is a Profile that follows a recorder's stream, in flat memory.
type Live struct {
	*Profile
	opts   LiveOptions
	stream *Stream
	paused atomic.Bool
	alarm  *time.Timer // asks for the next round
	// closing says that the interval ends with the next round, which releases
	// the samples that the last one brought.
	closing bool

	// These are the recorder's times, so that rates stay true when reading falls behind.
	began, due, polled time.Time // of the interval under way
	// The samples of an interval reach up to the round before its last.
	sampledFrom, sampledTo time.Time
	lastRound              time.Time
	arrivals               int // programs that the recorder has described since lastRound
}

// NewLive starts the first interval, so call it once the recorder is sampling. It waits for the header of a recording in pipe format.
func NewLive(stream *Stream, opts LiveOptions) (*Live, error) {
	l := &Live{opts: opts, stream: stream, began: time.Now(), sampledFrom: time.Now(), lastRound: time.Now()}
	reader, err := perffile.NewReader(stream.reader)
	if err != nil {
		return nil, err
	}
	opts.Resolve.Live = true
	opts.Resolve.JoinCores = true
	opts.Resolve.NoStacks = !opts.Stacks
	opts.Resolve.BPFStacks = true
	opts.Resolve.Filter.Loading = true
	opts.Filter = opts.Resolve.Filter
	session, err := resolve.NewSession(reader, opts.Resolve)
	if err != nil {
		reader.Close()
		return nil, err
	}
	l.Profile = New(session, opts.Options)
	l.live = l
	return l, nil
}

// Pause holds the views as they are. The intervals that end meanwhile count nowhere.
func (l *Live) Pause(paused bool) { l.paused.Store(paused) }

// Run reads the stream to its end, or until updated returns an error. It calls
// updated, which may query the profile, after each interval and for what is
// left of the last.
func (l *Live) Run(updated func() error) error {
	defer l.session.Reader().Close()
	l.mu.Lock()
	l.due, l.alarm = time.Now().Add(l.opts.FirstInterval), time.AfterFunc(MinInterval, l.opts.Flush)
	defer l.alarm.Stop()
	err := l.session.Run(resolve.Handler{
		Sample: func(s *resolve.Sample) error { l.Add(s); return nil },
		Record: func(r *perffile.Record) error { l.countArrival(r); return nil },
		Round:  func() error { return l.endRound(updated) },
	})
	if err == nil {
		l.advance(spans{max(time.Since(l.sampledFrom), MinInterval), max(time.Since(l.began), MinInterval)}, l.paused.Load())
	}
	l.mu.Unlock()
	if err != nil {
		return err
	}
	return updated()
}

func (l *Live) countArrival(r *perffile.Record) {
	if r.Type == perffile.RecordPrivate {
		if kind, _ := r.Private(); kind == perffile.PrivateProgram {
			l.arrivals++
		}
	}
}

func (l *Live) askForRound(now time.Time) {
	if l.closing {
		l.opts.Flush()
		return
	}
	l.alarm.Reset(min(time.Until(l.due), l.longestRound(now)))
	l.lastRound, l.arrivals = now, 0
}

// longestRound is well below the seconds for which the session keeps a program
// that has gone. For the sake of their run counts, the recorder holds a few
// hundred new programs from one round to the next, so many make it shorter.
func (l *Live) longestRound(now time.Time) time.Duration {
	const manyASecond = 25
	switch {
	case !l.opts.RunStats:
		return 2100 * time.Millisecond
	case float64(l.arrivals) > manyASecond*now.Sub(l.lastRound).Seconds():
		return MinInterval
	}
	return 1100 * time.Millisecond
}

// endRound is the one place where the session stands still, so it lets queries
// in, and stays until there is more to read.
func (l *Live) endRound(updated func() error) error {
	const roundRecordSize = 8
	read := l.session.Reader().Offset() + roundRecordSize
	now := l.stream.timeOfRound(read)
	isDue := l.closing
	l.closing = !isDue && !now.Before(l.due)
	if l.closing {
		l.sampledTo = now
	}
	if isDue || !l.closing && now.Sub(l.polled) >= time.Second {
		l.polled = now
		l.programs.poll(l.session)
	}
	if isDue {
		l.advance(spans{l.sampledTo.Sub(l.sampledFrom), now.Sub(l.began)}, l.paused.Load())
		l.sampledFrom = l.sampledTo
		l.began = now
		l.due = l.due.Add(l.opts.Interval)
		if fellBehind := l.due.Sub(now) < l.opts.Interval/2; fellBehind {
			l.due = now.Add(l.opts.Interval)
		}
	}
	l.askForRound(now)
	l.mu.Unlock()
	defer l.mu.Lock()
	if isDue {
		if err := updated(); err != nil {
			return err
		}
	}
	l.stream.awaitMoreThan(read)
	return nil
}
