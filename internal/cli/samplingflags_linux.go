package cli

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// samplingFlags choose what is sampled. Every command that records shares them.
type samplingFlags struct {
	target    recorder.Target
	cpus      string
	events    eventList
	frequency string
	period    uint64
	ringSize  string
	noBPF     bool
}

// addTo adds -a, -p, -t, -C, -u, -G, -e, --filter, -F, -c, -m and --no-bpf-event.
func (f *samplingFlags) addTo(flags *pflag.FlagSet, frequency int) {
	flags.BoolVarP(&f.target.All, "all-cpus", "a", false, "sample the whole machine")
	flags.IntSliceVarP(&f.target.PIDs, "pid", "p", nil, "sample the processes with these `PIDS`")
	flags.IntSliceVarP(&f.target.TIDs, "tid", "t", nil, "sample the threads with these `TIDS`")
	flags.StringVarP(&f.cpus, "cpu", "C", "", "sample only these `CPUS`, as in 0,2-5")
	flags.StringVarP(&f.target.User, "uid", "u", "", "sample the processes of this `USER`")
	flags.StringSliceVarP(&f.target.Cgroups, "cgroup", "G", nil, "sample only these `CGROUPS`")
	flags.VarP(&f.events, "event", "e", "sample these `EVENTS` (default cycles, or else cpu-clock); see 'bpfprof list'")
	flags.Var(eventFilter{&f.events}, "filter", "keep only the tracepoint hits of the preceding -e that match `EXPRESSION`")
	flags.StringVarP(&f.frequency, "freq", "F", "", fmt.Sprintf("samples a second, in `HZ`, or max (default %d)", frequency))
	flags.Uint64VarP(&f.period, "count", "c", 0, "take a sample every `N` events instead")
	flags.StringVarP(&f.ringSize, "mmap-pages", "m", "", "each CPU's ring, in `PAGES` or with a unit, as in 4M")
	flags.BoolVar(&f.noBPF, "no-bpf-event", false, "do not follow BPF programs")
}

// options leaves the frequency 0 if the user gave neither -F nor -c.
func (f *samplingFlags) options(flags *pflag.FlagSet) (o recorder.Options, err error) {
	o = recorder.Options{Target: f.target, Events: f.events.groups, NoBPF: f.noBPF}
	o.Sampling.Period = f.period
	o.Sampling.NoInherit = len(f.target.TIDs) > 0 && len(f.target.PIDs) == 0
	if o.Target.CPUs, err = perfevent.ParseCPUs(f.cpus); err != nil {
		return o, err
	}
	if flags.Changed("count") && (f.period == 0 || f.period > math.MaxInt64) {
		return o, errors.New("-c needs a number above 0")
	}
	if f.frequency == "max" {
		o.Sampling.Frequency = uint64(max(diagnose.Read(os.DirFS("/")).MaxSampleRate, 0))
	} else if f.frequency != "" {
		if o.Sampling.Frequency, err = strconv.ParseUint(f.frequency, 10, 63); err != nil || o.Sampling.Frequency == 0 {
			return o, fmt.Errorf("-F needs a number above 0, or max, not %q", f.frequency)
		}
	}
	if f.ringSize != "" {
		o.RingPages, err = parseRingPages(f.ringSize)
	}
	return o, err
}

// An eventList is the value of -e, which may be repeated.
type eventList struct {
	groups []perfevent.Group
	latest int // where the last -e starts in groups
}

func (l *eventList) String() string { return "" }
func (l *eventList) Type() string   { return "events" }

func (l *eventList) Set(list string) error {
	groups, err := perfevent.ThisMachine().Parse(list)
	l.latest, l.groups = len(l.groups), append(l.groups, groups...)
	return err
}

type eventFilter struct{ events *eventList }

func (f eventFilter) String() string { return "" }
func (f eventFilter) Type() string   { return "filter" }

func (f eventFilter) Set(expression string) error {
	err := errors.New("it must follow an -e that names a tracepoint")
	for _, group := range f.events.groups[f.events.latest:] {
		for i := range group.Members {
			if event := &group.Members[i]; event.Tracepoint != "" {
				if err = nil; event.Filter == "" {
					event.Filter = expression
				} else {
					event.Filter = "(" + event.Filter + ") && (" + expression + ")"
				}
			}
		}
	}
	return err
}

// parseByteSize reads a number of bytes with a unit, from B to T, as in 100M or 1.5GiB.
func parseByteSize(text string) (int64, bool) {
	number := strings.TrimRight(text, "BKMGTkbi")
	units := map[string]int{"B": 0}
	for i, letter := range []string{"K", "M", "G", "T"} {
		units[letter], units[letter+"B"], units[letter+"IB"] = 10*(i+1), 10*(i+1), 10*(i+1)
	}
	shift, known := units[strings.ToUpper(text[len(number):])]
	n, err := strconv.ParseFloat(number, 64)
	size := math.Ldexp(n, shift)
	return int64(size), known && err == nil && size >= 1 && size < math.MaxInt64
}

// parseRingPages rounds up to a power of two, as perf does.
func parseRingPages(text string) (int, error) {
	const largest = 1 << 31
	page := int64(os.Getpagesize())
	pages, err := strconv.ParseInt(text, 10, 32)
	if size, ok := parseByteSize(text); ok {
		pages, err = (size-1)/page+1, nil
	}
	if err != nil || pages <= 0 || pages > largest/page {
		return 0, fmt.Errorf("-m needs a number of pages or a size from 4K to 2G, not %q", text)
	}
	return 1 << bits.Len64(uint64(pages-1)), nil
}
