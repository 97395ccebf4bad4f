package agent

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/otlp"
)

// flushPatience is how long a collector gets to take the last profiles.
const flushPatience = 5 * time.Second

// Options configure Run. At least one of OTLP, Dir and Metrics is needed.
type Options struct {
	// Recorder says what to sample; Run adds the outputs and the default event.
	Recorder recorder.Options
	Symbols  resolve.Options
	Interval time.Duration
	Labels   []otlp.Attribute
	Version  string
	Warnings []string // about the settings; they are logged first

	OTLP    *otlp.Config
	Dir     string
	Keep    Retention
	Metrics string // the address to listen on

	// Log takes a line at a time, from any goroutine.
	Log func(string)
}

type agent struct {
	Options
	notes    *notes
	recorder *recorder.Recorder

	// Each of these is nil without its destination.
	exporter  *otlp.Exporter
	directory *directory
	metrics   *metricsServer
}

// Run profiles until ctx ends or all sampled processes have, then delivers what it holds.
func Run(ctx context.Context, options Options) (err error) {
	a := &agent{Options: options, notes: &notes{log: options.Log}}
	for _, warning := range a.Warnings {
		a.Log(warning)
	}
	if a.Metrics != "" {
		if a.metrics, err = listenForMetrics(a.Metrics); err != nil {
			return err
		}
		defer a.metrics.close()
	}
	if a.Dir != "" {
		if a.directory, err = openDirectory(a.Dir, a.Keep, a.notes.say); err != nil {
			return err
		}
		defer a.directory.close()
	}
	stream, err := a.startRecorder()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, a.recorder.Stop)()
	if a.directory != nil {
		go a.cutRecordings()
	}
	if a.OTLP != nil {
		a.exporter = otlp.NewExporter(a.OTLP, otlp.Source{Version: a.Version, Attributes: append(hostAttributes(), a.Labels...)}, a.Log)
	}
	if a.metrics != nil {
		a.metrics.serve(a)
	}
	a.Log(a.describe())

	if stream != nil {
		if err = a.read(stream); err != nil {
			a.recorder.Stop()
			_, _ = io.Copy(io.Discard, stream) // so that the recorder can finish its file
		}
	}
	if err = cmp.Or(a.recorder.Wait(), err); err == nil && ctx.Err() == nil {
		a.Log("the sampled processes have ended")
	}
	a.finish()
	return err
}

// startRecorder returns the stream to read, or nil if files are all that is wanted.
func (a *agent) startRecorder() (stream io.Reader, err error) {
	o := a.Recorder
	o.Notify, o.Version = a.notes.say, "bpfprof "+a.Version
	o.Frugal = a.Interval >= 5*time.Second // shorter intervals need more than its round a second
	if o.Events, err = a.chooseEvents(); err != nil {
		return nil, err
	}
	if a.directory != nil {
		o.File = a.directory.file()
		o.Rotation = a.directory.rotation()
	}
	if a.OTLP == nil && a.metrics == nil {
		a.recorder, err = recorder.Start(o)
		return nil, err
	}
	stream, input := io.Pipe()
	o.Stream = input
	if a.recorder, err = recorder.Start(o); err != nil {
		return nil, err
	}
	go func() {
		<-a.recorder.Done()
		input.Close()
	}()
	return stream, nil
}

// cutRecordings ends a recording at each multiple of the interval, so that a late cut delays no other.
func (a *agent) cutRecordings() {
	ticker := time.NewTicker(a.Interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			a.recorder.Rotate()
		case <-a.recorder.Done():
			return
		}
	}
}

func (a *agent) describe() string {
	parts := []string{"sampling " + strings.Join(a.recorder.EventNames(), ", ")}
	if a.OTLP != nil {
		parts = append(parts, fmt.Sprintf("sending a profile every %v to %s", a.Interval, a.OTLP.Destination()))
	}
	if a.directory != nil {
		parts = append(parts, fmt.Sprintf("keeping %v of recordings in %s", a.Keep, a.Dir))
	}
	if a.metrics != nil {
		parts = append(parts, fmt.Sprintf("serving http://%s/metrics", a.metrics.listener.Addr()))
	}
	return strings.Join(parts, "; ")
}

// read feeds the profiles and the metrics until the stream ends.
func (a *agent) read(stream io.Reader) error {
	reader, err := perffile.NewReader(stream)
	if err != nil {
		return err
	}
	defer reader.Close()
	options := a.Symbols
	options.Live, options.JoinCores, options.Inline, options.NoStacks = true, true, resolve.InlineNever, a.exporter == nil
	options.User.NoDebuginfod = true
	// Unless one was asked for, a vmlinux that lies around would cost hundreds of megabytes.
	options.Kernel.IgnoreVmlinux = options.Kernel.IgnoreVmlinux || options.Kernel.Vmlinux == "" && !options.Kernel.PreferVmlinux
	session, err := resolve.NewSession(reader, options)
	if err != nil {
		return err
	}
	var consumers []consumer
	if a.exporter != nil {
		consumers = append(consumers, newProfiles(a.exporter, a.Interval, session.Header().Clock))
	}
	if a.metrics != nil {
		consumers = append(consumers, &costCounter{session: session, timer: kernelTimer(session.Header()), costs: &a.metrics.costs})
	}
	return feed(session, append(consumers, &noteTeller{session: session, notes: a.notes, last: time.Now()}))
}

// A consumer takes the content of a live session, in time order.
type consumer interface {
	sample(*resolve.Sample)
	record(*perffile.Record)
	// round is called at least once a second, and for a last time at the end.
	round(last bool)
}

func feed(session *resolve.Session, consumers []consumer) error {
	each := func(call func(consumer)) error {
		for _, c := range consumers {
			call(c)
		}
		return nil
	}
	err := session.Run(resolve.Handler{
		Sample: func(s *resolve.Sample) error { return each(func(c consumer) { c.sample(s) }) },
		Record: func(r *perffile.Record) error { return each(func(c consumer) { c.record(r) }) },
		Round:  func() error { return each(func(c consumer) { c.round(false) }) },
	})
	return cmp.Or(err, each(func(c consumer) { c.round(true) }))
}

func (a *agent) finish() {
	stats := a.recorder.Stats()
	for _, loss := range stats.Losses() {
		a.notes.say(loss)
	}
	summary := fmt.Sprintf("stopped: %d samples, %d lost", stats.Samples, stats.LostSamples)
	if a.exporter != nil {
		a.exporter.Close(flushPatience)
		sent := a.exporter.Stats()
		summary += fmt.Sprintf("; %d batches sent, %d dropped", sent.Sent, sent.Dropped())
	}
	a.Log(summary)
}
