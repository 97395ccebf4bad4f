// Package export writes profiles in other tools' formats. All of them are made
// from one store of distinct call stacks, and none has a kernel's addresses.
package export

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Job makes one export of one or more recordings.
type Job struct {
	stacks.Profile
	// Chosen are the events to write, which Choose sets.
	Chosen []*stacks.Event

	format     *Format
	event      string
	inline     resolve.InlineMode
	hasSamples bool
	note       string
}

// NewJob prepares an export of one event, or with "" of as many as the format holds.
// It completes reading, which each recording's session must be made with.
func NewJob(format *Format, event string, reading *resolve.Options) *Job {
	j := &Job{format: format, event: event, inline: reading.Inline}
	j.Detail = format.Detail
	j.Timed = format.Timed
	j.KeepLines = format.NestsInlined
	reading.JoinCores = reading.Wall || !perffile.NamesOneCore(event)
	if format.NestsInlined {
		reading.Inline = resolve.InlineNever
	}
	return j
}

// Read adds a recording. run must run its session with the handler that it is given.
func (j *Job) Read(name string, session *resolve.Session, filter resolve.Filter, run func(resolve.Handler) error) error {
	if n := len(j.Recordings); n > 0 {
		j.Recordings[n-1].Release()
	}
	recording := j.Begin(name, session, filter)
	expands := !j.format.NestsInlined && j.inline != resolve.InlineNever
	err := run(resolve.Handler{Rejected: j.format.Reject, Sample: func(s *resolve.Sample) error {
		if j.format.Add != nil {
			j.format.Add(recording, s)
		}
		if expands {
			session.InlineBPFFrames(s)
		}
		recording.Add(s)
		return nil
	}})
	if err != nil {
		return err
	}
	recording.Finish()
	j.hasSamples = j.hasSamples || session.Reader().Counts()[perffile.RecordSample] > 0
	if j.format.Finish != nil {
		j.format.Finish(recording)
	}
	return nil
}

// Choose ends the reading, and picks the events to write.
func (j *Job) Choose() error {
	j.Seal()
	j.Chosen = j.Events
	switch {
	case len(j.Events) == 0 && j.hasSamples:
		return errors.New("no sample passes the filters, so there is nothing to export")
	case len(j.Events) == 0:
		return errors.New("there are no samples to export")
	case j.event != "" && j.FindEvent(j.event) == nil:
		return fmt.Errorf("there are no samples of %s, only of %s", j.event, j.EventNames())
	case j.event != "":
		j.Chosen = []*stacks.Event{j.FindEvent(j.event)}
	case j.format.OneEvent && len(j.Events) > 1:
		j.Chosen = j.Events[:1]
		j.note = fmt.Sprintf("the %s format holds one event, so this is %s; choose among %s with --event", j.format.Name, j.Events[0].Name, j.EventNames())
	}
	return nil
}

// Write writes the export, compressed if it is for a file whose name ends in .gz.
func (j *Job) Write(w io.Writer, fileName string) error {
	if j.format.Compressed || !strings.HasSuffix(strings.ToLower(fileName), ".gz") {
		return j.format.Write(w, j)
	}
	zip := gzip.NewWriter(w)
	if err := j.format.Write(zip, j); err != nil {
		return err
	}
	return zip.Close()
}

// AllNotes returns the recordings' notes, and what the export leaves out.
func (j *Job) AllNotes() []string {
	return slices.DeleteFunc(append(j.Notes(), j.note), func(note string) bool { return note == "" })
}

// Samples returns the number of samples that are written.
func (j *Job) Samples() (n uint64) {
	for _, e := range j.Chosen {
		n += e.Samples
	}
	return n
}
