//go:build linux

package recorder

import (
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// Options say what to record and where to put it. At least one of File, Stream
// and History is needed.
type Options struct {
	Target Target

	// Events come from perfevent.Machine.Parse. The default is cycles, or
	// cpu-clock on a machine without a cycle counter.
	Events []perfevent.Group
	// Sampling sets the rate, the call stacks and the optional fields.
	Sampling perfevent.Settings
	// RingPages is the size of each CPU's ring, a power of two; 0 picks one.
	RingPages int
	// Delay postpones sampling.
	Delay time.Duration
	// Paused postpones it until Recorder.SetSampling. Pausable is needed to call that at all.
	Paused, Pausable bool

	NoBPF      bool // do not follow BPF programs
	BPFStats   bool // turn on the kernel's run statistics, and record them
	KernelCode bool // save the sampled kernel code from /proc/kcore
	// BPFObjects are stored as far as they name the inlined functions of recorded programs.
	BPFObjects []*bpfobj.Object
	Cache      buildcache.Dir // where to copy sampled binaries; "" for nowhere

	// File is the path of a recording in file format.
	File     string
	Rotation Rotation
	// Overwrite keeps only the latest samples in memory, about as many as the rings hold,
	// and writes them when a part is due and at the end.
	Overwrite bool
	// Stream receives a recording in pipe format. A round ends about five times
	// a second even when nothing happens. While a Write blocks, samples wait in
	// a bounded buffer, and are counted as lost beyond it. It is not closed.
	Stream io.Writer
	// History is how much of the recent past SaveHistory can write.
	History time.Duration
	// Compression is the zstd level of every output, or 0.
	Compression int
	// MaxSize ends the recording once about so many bytes are written.
	MaxSize int64

	// Frugal suits a recording that runs for ever: a round ends every second
	// instead of five times as often, and attach points and CPUs are looked for
	// only every few seconds.
	Frugal bool
	// OnDemand suits a Stream whose reader keeps time: a round ends when it calls
	// Flush, or when much has gathered.
	OnDemand bool

	// Version and Cmdline are stored in the header.
	Version string
	Cmdline []string
	// Notify, if set, is told once of each thing that cannot be recorded, with
	// its cause and cure. Outputs hold the same notes. Calls do not overlap.
	Notify func(text string)
}

// A Target says whose execution is sampled. The zero value means the whole system.
type Target struct {
	// Command is started by the recorder, and the recording ends when it does.
	// It is what is sampled unless another field is set.
	Command *exec.Cmd

	All     bool
	PIDs    []int
	TIDs    []int
	User    string   // all present processes of this user, by name or id
	Cgroups []string // relative to the cgroup file system, or absolute
	CPUs    []int    // only these CPUs; without PIDs, TIDs or User, everything on them
}

// Rotation splits the File into a series, without a gap. Each part is complete
// in itself, and is renamed to FILE.YYYYMMDDhhmmsscc when it is finished.
type Rotation struct {
	Enabled  bool          // without Every and Size, only Recorder.Rotate starts a part
	Every    time.Duration // 0 for no limit
	Size     int64         // 0 for no limit
	MaxFiles int           // older parts of this recording are removed; 0 keeps all
	// Finished, if set, is called with the name of each finished part.
	Finished func(path string)
}

// A pace is how often the recorder wakes when nothing makes it.
type pace struct {
	flush    time.Duration // the longest that a record waits to be written
	cpuCheck time.Duration
	measure  time.Duration // between readings of the CPU time
	// refresh are the pauses between looks for attach points after a load; the last repeats.
	refresh []time.Duration
}

func (o *Options) pace() pace {
	const ms = time.Millisecond
	switch {
	case o.Frugal:
		return pace{flush: time.Second, measure: 900 * ms, cpuCheck: 5 * time.Second, refresh: []time.Duration{5 * time.Second}}
	case o.OnDemand:
		return pace{flush: time.Minute, cpuCheck: 5 * time.Second, refresh: []time.Duration{10 * ms, 20 * ms, 70 * ms, 200 * ms, time.Second, 2 * time.Second}}
	}
	return pace{flush: 200 * ms, measure: 900 * ms, cpuCheck: time.Second, refresh: []time.Duration{10 * ms, 20 * ms, 70 * ms, 200 * ms, time.Second}}
}

func (o *Options) startsAtOnce() bool { return o.Delay <= 0 && !o.Paused }

func (t *Target) hasThreads() bool { return len(t.PIDs)+len(t.TIDs) > 0 || t.User != "" }

func (t *Target) isCommand() bool {
	return t.Command != nil && !t.hasThreads() && !t.All && len(t.Cgroups)+len(t.CPUs) == 0
}

func (t *Target) isCPUWide() bool { return !t.hasThreads() && !t.isCommand() }

func (o *Options) validate() error {
	switch {
	case o.File == "" && o.Stream == nil && o.History <= 0:
		return errors.New("the recording has no destination")
	case o.Rotation.Enabled && o.File == "":
		return errors.New("only a file can be split into parts, not a pipe")
	case o.Target.hasThreads() && len(o.Target.Cgroups) > 0:
		return errors.New("record either cgroups or processes, not both")
	case o.Sampling.Frequency != 0 && o.Sampling.Period != 0:
		return errors.New("give a frequency or a period, not both")
	case o.RingPages < 0 || o.RingPages&(o.RingPages-1) != 0:
		return errors.New("a ring's size in pages must be a power of two")
	case o.Compression < 0 || o.Compression > 22:
		return errors.New("the compression level must be from 1 to 22")
	case o.Overwrite && (o.File == "" || o.Stream != nil || o.History > 0):
		return errors.New("--overwrite needs a file, not a pipe")
	case o.Overwrite && o.Rotation.Size > 0:
		return errors.New("with --overwrite no file grows, so parts can start at a signal or a time, but not at a size")
	case len(o.BPFObjects) > 0 && o.NoBPF:
		return errors.New("BPF objects need BPF tracking")
	case o.BPFStats && o.NoBPF:
		return errors.New("BPF run statistics need BPF tracking")
	}
	return nil
}
