package top

import (
	"io"
	"sync"
	"time"
)

// Stream is the pipe from a recorder to a Live profile. It knows when each part was written.
type Stream struct {
	reader *io.PipeReader
	writer *io.PipeWriter

	mu      sync.Mutex
	changed sync.Cond
	written int64
	writes  []streamWrite // since the last round that was read
	ended   bool
}

type streamWrite struct {
	offset int64
	time   time.Time
}

// NewStream returns an empty Stream.
func NewStream() *Stream {
	s := &Stream{}
	s.reader, s.writer = io.Pipe()
	s.changed.L = &s.mu
	return s
}

// Write waits until the profile has taken p.
func (s *Stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	s.writes, s.written = append(s.writes, streamWrite{s.written, time.Now()}), s.written+int64(len(p))
	s.mu.Unlock()
	s.changed.Broadcast()
	return s.writer.Write(p)
}

// End ends the recording, with the error that Live.Run is to return, if any.
// Writes fail from then on, also one that is waiting.
func (s *Stream) End(err error) {
	s.writer.CloseWithError(err)
	s.mu.Lock()
	s.ended = true
	s.mu.Unlock()
	s.changed.Broadcast()
}

// timeOfRound returns when the recorder began to write the round that ends at an offset.
func (s *Stream) timeOfRound(end int64) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	began := time.Now()
	for first := true; len(s.writes) > 0 && s.writes[0].offset < end; s.writes, first = s.writes[1:], false {
		if first {
			began = s.writes[0].time
		}
	}
	return began
}

func (s *Stream) awaitMoreThan(offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.written <= offset && !s.ended {
		s.changed.Wait()
	}
}
