package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/app/agent"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
	"github.com/bpfprof/bpfprof/internal/view/otlp"
)

const noAgentDestination = `the agent needs a destination; give it one or more of
--otlp URL       send profiles to an OpenTelemetry Collector, as in http://localhost:4318
--dir DIR        keep rotating recordings, limited by --keep
--metrics ADDR   serve Prometheus metrics, as in 127.0.0.1:9464`

type agentFlags struct {
	sampling           samplingFlags
	symbols            symbolFlags
	otlp, dir, metrics string
	keep, labels       []string
	interval           string
	callGraph          string
	compression        int
	bpfStats           bool
}

func (f *agentFlags) addTo(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringVar(&f.otlp, "otlp", "", "send profiles by OTLP over HTTP to the collector at `URL`")
	flags.StringVar(&f.dir, "dir", "", "write a recording for each interval into `DIR`")
	flags.StringSliceVar(&f.keep, "keep", nil, "remove recordings beyond `LIMIT`: a size (500M), an age (30m, 7d) or both (default 1G)")
	flags.IntVarP(&f.compression, "compression-level", "z", 0, "compress the recordings with zstd at `LEVEL` 1 to 22")
	takesNextWord(flags, "compression-level", "1")
	flags.StringVar(&f.metrics, "metrics", "", "serve Prometheus metrics on `HOST:PORT`")
	flags.StringArrayVar(&f.labels, "label", nil, "add `KEY=VALUE` to every profile; may be repeated")
	flags.StringVar(&f.interval, "interval", "10s", "cut a profile after each `DURATION`")
	f.sampling.addTo(flags, agent.DefaultFrequency)
	flags.Lookup("event").Usage = "sample these `EVENTS` (default cpu-clock); see 'bpfprof list'"
	flags.StringVar(&f.callGraph, "call-graph", "fp", "record call stacks by `METHOD`: fp[,DEPTH], dwarf[,SIZE] or lbr")
	flags.BoolVar(&f.bpfStats, "bpf-stats", false, "count and time every run of every BPF program, which costs a little")
	f.symbols.add(flags)
}

func (f *agentFlags) options(flags *pflag.FlagSet) (o agent.Options, err error) {
	o = agent.Options{Dir: f.dir, Metrics: f.metrics, Version: version()}
	if o.OTLP, err = otlp.Configure(f.otlp, os.Getenv); err != nil {
		return o, err
	}
	switch {
	case o.Dir == "" && (flags.Changed("keep") || f.compression != 0):
		return o, errors.New("--keep and -z need --dir")
	case o.OTLP == nil && o.Dir == "" && o.Metrics == "":
		return o, errors.New(noAgentDestination)
	case f.bpfStats && o.Dir == "" && o.Metrics == "":
		return o, errors.New("--bpf-stats is for --metrics and --dir; OTLP profiles have no run counts")
	}
	if name := firstGiven(flags, symbolFlagNames...); name != "" && o.OTLP == nil && o.Metrics == "" {
		return o, fmt.Errorf("--%s is for --otlp and --metrics; give it to the command that reads the recordings of --dir", name)
	}
	const shortest = 200 * time.Millisecond // the recorder's own pace
	if o.Interval = parseDuration(f.interval); o.Interval < shortest {
		return o, fmt.Errorf("--interval needs a duration of at least %v, as in 10s, not %q", shortest, f.interval)
	}
	if o.OTLP != nil {
		o.Warnings = o.OTLP.Warnings
	}
	for _, choose := range []func() error{
		func() error { return f.chooseSampling(&o, flags) },
		func() error { return f.chooseRetention(&o.Keep) },
		func() error { return f.chooseLabels(&o) },
		func() error { return f.symbols.apply(&o.Symbols) },
	} {
		if err := choose(); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (f *agentFlags) chooseSampling(o *agent.Options, flags *pflag.FlagSet) (err error) {
	if o.Recorder, err = f.sampling.options(flags); err != nil {
		return err
	}
	o.Recorder.Cmdline, o.Recorder.Compression = withoutURLs(os.Args), f.compression
	o.Recorder.BPFStats = f.bpfStats
	// Unlike record, the agent does not sample every hit of a tracepoint unless told to with -c.
	rate := &o.Recorder.Sampling
	if rate.Frequency == 0 && rate.Period == 0 {
		rate.Frequency = agent.DefaultFrequency
	}
	rate.CallGraph, err = perfevent.ParseCallGraph(f.callGraph)
	return err
}

// withoutURLs makes a command line fit for a recording's header: any part of a URL may be a credential.
func withoutURLs(args []string) []string {
	var safe []string
	for _, arg := range args {
		if start, _, isURL := strings.Cut(arg, "://"); isURL {
			arg = start + "://..."
		}
		safe = append(safe, arg)
	}
	return safe
}

func (f *agentFlags) chooseRetention(keep *agent.Retention) error {
	if len(f.keep) == 0 {
		keep.Size = 1 << 30
	}
	for _, limit := range f.keep {
		if size, ok := parseByteSize(limit); ok {
			keep.Size = size
		} else if keep.Age = parseDuration(limit); keep.Age <= 0 {
			return fmt.Errorf("--keep takes a size (500M, 2G) or an age (30m, 12h, 7d), not %q", limit)
		}
	}
	return nil
}

func (f *agentFlags) chooseLabels(o *agent.Options) error {
	attributes, warnings := otlp.ResourceAttributes(os.Getenv)
	o.Labels = attributes
	o.Warnings = append(o.Warnings, warnings...)
	for _, label := range f.labels {
		key, value, found := strings.Cut(label, "=")
		if !found || key == "" {
			return fmt.Errorf("--label needs KEY=VALUE, not %q", label)
		}
		o.Labels = append(o.Labels, otlp.Attribute{Key: key, Value: value})
	}
	if len(f.labels) > 0 && o.OTLP == nil && o.Metrics == "" {
		return errors.New("--label is for --otlp and --metrics; the recordings of --dir have no labels")
	}
	return nil
}
