package resolve

import (
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// This file tells by the recording's clock which files can be a process's.

// wallTime converts a time of the recording. It returns the zero time for 0, and without clock data.
func (s *Session) wallTime(t uint64) time.Time {
	if t == 0 {
		return time.Time{}
	}
	wall, _ := s.header.WallTime(t)
	return wall
}

func (s *Session) lastSampleTime() (uint64, bool) {
	span := s.header.Features[perffile.FeatureSampleTime]
	if len(span) < 16 {
		return 0, false
	}
	last := s.header.ByteOrder().Uint64(span[8:])
	return last, last != 0
}

func (s *Session) describeProcess(p *process) usym.Process {
	pid := p.pid
	return usym.Process{
		PID: int(pid), Local: s.user.local(), Recording: buildcache.RecordingOf(s.header), At: s.now, Started: s.wallTime(p.started),
		EndedBefore: func(t time.Time) bool { return s.endedBefore(pid, t) },
	}
}

// endedBefore reports whether a process had exited by a time after the last
// sample. Its exit still lies ahead, so this reads the recording once more.
func (s *Session) endedBefore(pid int32, t time.Time) bool {
	last, known := s.lastSampleTime()
	if !known || s.header.Clock == nil || !t.After(s.wallTime(last)) {
		return false
	}
	ended, ok := s.user.exits()[pid]
	return ok && s.wallTime(ended).Before(t)
}

// readExits returns when the last thread ended, for each process whose main thread did.
func (s *Session) readExits() map[int32]uint64 {
	reader, ok := s.reader.Reread()
	if !ok {
		return nil
	}
	defer reader.Close()
	latest := map[int32]uint64{}
	ended := map[int32]uint64{}
	for rec := reader.Next(); rec != nil; rec = reader.Next() {
		if rec.Type != perffile.RecordExit {
			continue
		}
		task, err := rec.Task()
		if err != nil {
			continue
		}
		latest[task.PID] = max(latest[task.PID], rec.Time)
		if task.PID == task.TID || ended[task.PID] != 0 {
			ended[task.PID] = latest[task.PID]
		}
	}
	return ended
}
