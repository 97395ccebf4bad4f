package stat

import (
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// A Format is a layout of the output.
type Format uint8

// The formats.
const (
	Text      Format = iota
	Separated        // perf's -x
	JSONLines        // perf's -j
	Document         // one JSON object about BPF programs
)

// Options say what to count and how to print it.
type Options struct {
	// Target leaves Command and Cgroups unset.
	Target recorder.Target
	// NewCommand, if set, makes the command for each run.
	NewCommand func() *exec.Cmd
	// Programs, if set, are the BPF programs inside which to count.
	Programs []string

	Events   []perfevent.Group // nil for the default ones
	NoEvents bool              // only take the time
	Detail   int               // how many sets of cache events to add
	Settings perfevent.Settings
	// Cgroups has one name for all events, or one for each. With EachCgroup all events count in each.
	Cgroups    []string
	EachCgroup bool

	Repeat    int // 0 repeats until a signal, and prints each run
	Delay     time.Duration
	Timeout   time.Duration
	Interval  time.Duration
	Intervals int // ends the run after so many; 0 for no limit

	Out       io.Writer
	Format    Format
	Separator string
	Title     string // what is counted, as in "'sleep 1'"
	PerCPU    bool
	NoScale   bool
	Commas    bool // group the digits of counts
	RunTable  bool // list the time of each repeated run
	Indent    bool // the Document

	Signals <-chan os.Signal
	Notify  func(text string)
}

// Run counts and prints. It returns the exit status of the last command.
func Run(o Options) (status int, err error) {
	groups, err := o.chooseEvents()
	if err != nil {
		return 0, err
	}
	if o.Programs != nil {
		return measurePrograms(&o, groups)
	}
	return count(&o, groups)
}
