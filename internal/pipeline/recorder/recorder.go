//go:build linux

package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A Recorder is a recording in progress. Its methods may be called from any goroutine.
type Recorder struct {
	options Options
	source  *source
	editor  *editor
	notes   *notebook
	format  format
	cacher  *cacher // nil without a cache

	writing sync.Mutex // guards the editor and the outputs
	files   *series    // nil without a File
	stream  *sink      // nil until the first batch for a Stream
	history *history   // nil without a History

	first    *batch       // made before sampling began; nil once it is written
	dumped   Stats        // of what Overwrite has written
	userTime atomic.Int64 // of a Command that has ended, if the samples span its life

	stats       atomic.Pointer[Stats]
	stopping    atomic.Bool
	rotating    atomic.Bool
	wake        chan struct{}
	collecting  sync.WaitGroup
	commandDone chan struct{}
	done        chan struct{}
	err         error
}

// Stop ends the samples at once, and the recording soon after. A Command keeps running.
func (r *Recorder) Stop() {
	_ = r.source.endSampling() // closing the events stops them too
	r.stopping.Store(true)
	r.hurry()
}

// Rotate starts the next part of the File, if Rotation is enabled.
func (r *Recorder) Rotate() {
	r.rotating.Store(r.options.Rotation.Enabled)
	r.hurry()
}

// Flush asks for a round now, without waiting for it.
func (r *Recorder) Flush() { r.hurry() }

func (r *Recorder) hurry() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Done is closed when the recording has ended and its outputs are finished:
// after Stop, at the end of the Command or of all target processes, at MaxSize,
// or when an output fails.
func (r *Recorder) Done() <-chan struct{} { return r.done }

// Wait waits for Done, and returns the error that ended the recording, if one did.
func (r *Recorder) Wait() error {
	<-r.done
	return r.err
}

// CommandDone is closed when the Command has ended and its ProcessState is set.
// It is nil without a Command.
func (r *Recorder) CommandDone() <-chan struct{} { return r.commandDone }

// Stats returns the counts so far.
func (r *Recorder) Stats() Stats { return *r.stats.Load() }

// EventNames returns the names of the events as they were opened.
func (r *Recorder) EventNames() []string {
	var names []string
	for _, event := range r.source.events {
		names = append(names, event.Name)
	}
	return names
}

// MostSamplesPerSecond returns how many samples of modest size the machine can take
// at most. It reports false for events without a frequency, and for copies of stacks.
func (r *Recorder) MostSamplesPerSecond() (samples uint64, bounded bool) {
	for _, event := range r.source.events {
		if event.Attr.Flags&perffile.FlagFreq == 0 || event.Attr.SampleType&perffile.SampleUserStack != 0 {
			return 0, false
		}
		samples += event.Attr.Period * uint64(r.format.header.CPUsOnline)
	}
	return samples, samples > 0
}

// SaveHistory writes the last Options.History of the recording, or its last
// 256 MB, as a complete file. It also works once the recording has ended. It
// waits for a blocked Stream, so do not call it from the Stream's reader.
func (r *Recorder) SaveHistory(path string) error {
	if r.history == nil {
		return errors.New("this recording keeps no history")
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	return r.history.save(&r.format, path)
}

// run writes batches until the recording ends.
func (r *Recorder) run() {
	defer close(r.done)
	ticker := time.NewTicker(r.options.pace().flush)
	defer ticker.Stop()
	var delay <-chan time.Time
	if r.options.Delay > 0 {
		delay = time.After(r.options.Delay)
	}
	var nextPart <-chan time.Time
	if every := r.options.Rotation.Every; every > 0 {
		parts := time.NewTicker(every)
		defer parts.Stop()
		nextPart = parts.C
	}
	r.err = r.step(false)
	for r.err == nil {
		select {
		case <-delay:
			r.err = r.source.switchEvents(r.source.events, true)
		case <-nextPart:
			r.rotating.Store(true)
		case <-ticker.C:
		case <-r.wake:
		}
		if r.stopping.Load() {
			break
		}
		r.err = cmp.Or(r.err, r.step(false))
	}
	r.err = cmp.Or(r.err, r.source.endSampling(), r.step(true))
	r.release()
}

func (r *Recorder) nextBatch(last bool) *batch {
	if b := r.first; b != nil {
		r.first = nil
		return b
	}
	b := r.editor.next(last)
	if n := len(b.cpuTimes); n > 0 && b.cpuTimes[n-1].Stopped {
		b.cpuTimes[n-1].User = uint64(r.userTime.Load())
	}
	if r.cacher != nil {
		r.cacher.takeBatch(b, &r.editor.state.processes)
	}
	return b
}

// step writes one batch to every output, and after the last closes them.
func (r *Recorder) step(last bool) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	b := r.nextBatch(last)
	if r.history != nil {
		r.history.add(b)
	} else {
		defer b.samples.free()
	}
	err := cmp.Or(r.writeFile(b, last), r.writeStream(b, last))

	stats := r.Stats()
	stats.add(b.stats)
	if r.options.Overwrite {
		stats.Samples = r.dumped.Samples
	}
	stats.Bytes = uint64(r.size())
	r.stats.Store(&stats)
	if limit := r.options.MaxSize; limit > 0 && r.size() >= limit {
		r.Stop()
	}
	return err
}

func (r *Recorder) writeFile(b *batch, last bool) error {
	if r.options.Overwrite {
		return r.dump(last)
	}
	if r.files == nil || r.files.current == nil {
		return nil
	}
	err := r.files.current.write(b)
	switch {
	case last:
		return cmp.Or(err, r.files.finish())
	case err == nil && (r.rotating.Swap(false) || r.files.due()):
		r.restateSleepers()
		return r.files.rotate(&r.format, r.editor.state)
	}
	return err
}

// restateSleepers has the next part begin with the threads that are waiting.
func (r *Recorder) restateSleepers() {
	if r.source.recordsWaits() {
		r.editor.sleepersAt = r.editor.roundTime
		r.hurry()
	}
}

func (r *Recorder) writeStream(b *batch, last bool) error {
	if r.options.Stream == nil {
		return nil
	}
	var err error
	if r.stream == nil { // begun only now, since its reader may wait for Start to return
		r.stream, err = r.format.newStreamSink(r.options.Stream)
	}
	if err == nil {
		err = r.stream.write(b)
	}
	if last && err == nil {
		err = r.stream.close()
	}
	if err != nil {
		return fmt.Errorf("cannot write the recording: %w", err)
	}
	return nil
}

func (r *Recorder) size() (bytes int64) {
	if r.files != nil {
		bytes += r.files.size()
	}
	if r.stream != nil {
		bytes += r.stream.writer.Size()
	}
	return bytes
}

// release frees whatever has been set up, apart from the outputs.
func (r *Recorder) release() {
	r.source.close()
	r.collecting.Wait()
	r.source.poller.Close()
	if r.editor.programs != nil {
		r.editor.programs.close()
	}
	if r.cacher != nil {
		r.cacher.close()
	}
	if r.format.memory != nil {
		r.format.memory.core.Close()
	}
}
