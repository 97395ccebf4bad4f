package record

import (
	"cmp"
	"errors"
	"io"
	"os/exec"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// Options say what to record and where to put it. They need a target (Command,
// PIDs or All) and a destination (File, Stream or both).
type Options struct {
	// Command is started by Start and waited for by the Recording, which ends
	// when it does. With another target, it only sets the duration.
	Command *exec.Cmd
	PIDs    []int
	All     bool // the whole machine

	// Events are in the syntax of perf's -e. The default is cycles, or cpu-clock without a PMU.
	Events string
	// Frequency is in samples a second, by default 4,000. For one every so many
	// events, give the event a period instead, as in "page-faults/period=100/".
	Frequency uint64
	// CallGraph is "fp", "dwarf" or "lbr", as in perf's --call-graph, or "" for no stacks.
	CallGraph string

	// File is valid at every moment. An earlier file of that name becomes File + ".old".
	File string
	// Stream gets the pipe format, from after Start has returned, and is never
	// closed. Keep reading it until the recording has ended: while a Write
	// blocks, samples wait in a bounded buffer, and are lost beyond it.
	Stream io.Writer
	// Compression is zstd's level, from 1 to 22, or 0 for none.
	Compression int

	// Notify, if set, is told once of each thing that cannot be recorded, with
	// its cause and cure. Calls may come from any goroutine, but do not overlap.
	Notify func(note string)
}

// Stats count the samples that a recording holds, and those that came faster than
// they could be written. The Notes of package profile tell what else it lacks.
type Stats struct {
	Samples, LostSamples uint64
}

// A Recording is in progress or has ended. It is safe for concurrent use.
type Recording struct{ recorder *recorder.Recorder }

// Start begins a recording. After an error the Command does not run, or has been
// killed, and no file has changed.
func Start(opts Options) (*Recording, error) {
	if opts.Command == nil && len(opts.PIDs) == 0 && !opts.All {
		return nil, errors.New("the recording has no target: set Command, PIDs or All")
	}
	o := recorder.Options{
		Target:   recorder.Target{Command: opts.Command, PIDs: opts.PIDs, All: opts.All},
		Sampling: perfevent.Settings{Frequency: opts.Frequency},
		File:     opts.File, Stream: opts.Stream, Compression: opts.Compression, Notify: opts.Notify,
		Version: "bpfprof",
	}
	var eventsErr, graphErr error
	if opts.Events != "" {
		o.Events, eventsErr = perfevent.ThisMachine().Parse(opts.Events)
	}
	if opts.CallGraph != "" {
		o.Sampling.CallGraph, graphErr = perfevent.ParseCallGraph(opts.CallGraph)
	}
	if err := cmp.Or(eventsErr, graphErr); err != nil {
		return nil, err
	}
	r, err := recorder.Start(o)
	if err != nil {
		return nil, err
	}
	return &Recording{r}, nil
}

// Stop ends the recording and finishes its outputs. A Command keeps running.
// The error is the first that an output gave.
func (r *Recording) Stop() error {
	r.recorder.Stop()
	return r.recorder.Wait()
}

// Wait returns when the recording has ended, by Stop, by the end of its Command
// or of all its PIDs, or because an output failed, which is then the error. It
// also waits for the Command, whose ProcessState tells how that ended.
func (r *Recording) Wait() error {
	if ended := r.recorder.CommandDone(); ended != nil {
		<-ended
	}
	return r.recorder.Wait()
}

// Stats returns the counts so far.
func (r *Recording) Stats() Stats {
	s := r.recorder.Stats()
	return Stats{Samples: s.Samples, LostSamples: s.LostSamples}
}
