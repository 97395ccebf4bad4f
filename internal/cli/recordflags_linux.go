package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/cli/config"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

type recordFlags struct {
	samplingFlags
	settings                 perfevent.Settings
	output                   string
	stacks                   bool
	callGraph, branchFilter  string
	anyBranch, timestamps    bool
	userStacks, kernelStacks bool
	allUser, allKernel       bool
	noCache, kcore, bpfStats bool
	delay                    int32
	control                  string
	offCPU, overwrite        bool
	buildIDsInMappings       bool
	objects                  bpfObjects
	compression              int
	maxSize, switchOutput    string
	maxFiles                 uint16
	timestampFilename, quiet bool
	verbose                  int
}

func (f *recordFlags) addTo(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.samplingFlags.addTo(flags, perfevent.DefaultFrequency)
	s := &f.settings
	flags.StringVarP(&f.output, "output", "o", "perf.data", "write to `FILE`, or with - to standard output")
	flags.BoolVarP(&f.stacks, "stacks", "g", false, "record call stacks")
	flags.StringVar(&f.callGraph, "call-graph", "", "record call stacks by `METHOD`: fp[,DEPTH], dwarf[,SIZE] or lbr")
	flags.BoolVar(&f.userStacks, "user-callchains", false, "keep only the user part of call stacks")
	flags.BoolVar(&f.kernelStacks, "kernel-callchains", false, "keep only the kernel and BPF part of call stacks")
	flags.BoolVar(&f.offCPU, "off-cpu", false, "also record where threads wait, and for how long; implies -g")
	f.objects.add(flags)
	flags.BoolVar(&f.bpfStats, "bpf-stats", false, "count and time every run of every BPF program, which costs a little")
	flags.BoolVar(&f.kcore, "kcore", false, "save the sampled kernel code, for annotate")
	flags.Int32VarP(&f.delay, "delay", "D", 0, "start sampling after `MS` milliseconds, or with -1 when --control says so")
	flags.StringVar(&f.control, "control", "", "take commands such as enable and disable from `CHANNEL`: fifo:CTL[,ACK] or fd:CTL[,ACK]")
	flags.BoolVarP(&s.NoInherit, "no-inherit", "i", false, "leave out new threads and children (the default with -t)")
	flags.BoolVar(&f.allUser, "all-user", false, "sample only user code")
	flags.BoolVar(&f.allKernel, "all-kernel", false, "sample only the kernel and BPF")
	flags.StringVarP(&s.Clock, "clockid", "k", "monotonic", "stamp samples with `CLOCK`: monotonic or monotonic_raw; for software events also realtime, boottime or tai")
	flags.BoolVar(&s.StrictFrequency, "strict-freq", false, "fail if the kernel does not allow the frequency, instead of lowering it")
	flags.BoolVarP(&f.timestamps, "timestamp", "T", true, "record each sample's time, which names depend on")
	flags.BoolVarP(&s.AlwaysPeriod, "period", "P", false, "record each sample's period, also with -c; --no-period needs -c")
	flags.BoolVar(&s.CPU, "sample-cpu", false, "record each sample's CPU")
	flags.BoolVar(&s.Cgroup, "all-cgroups", false, "record each sample's cgroup")
	flags.BoolVar(&s.Namespaces, "namespaces", false, "record the namespaces of each thread")
	flags.BoolVarP(&s.Address, "data", "d", false, "record data addresses and data mappings")
	flags.BoolVarP(&s.Raw, "raw-samples", "R", false, "record each sample's raw data")
	flags.BoolVarP(&s.Weight, "weight", "W", false, "record each sample's weight")
	flags.BoolVarP(&s.CountPerThread, "stat", "s", false, "record each thread's event counts")
	flags.BoolVar(&s.Switches, "switch-events", false, "record context switches")
	flags.BoolVarP(&f.anyBranch, "branch-any", "b", false, "record the last branches")
	flags.StringVarP(&f.branchFilter, "branch-filter", "j", "", "record the last branches of these `KINDS`, as in any_call,u")
	flags.BoolVarP(&f.noCache, "no-buildid-cache", "N", false, "do not copy sampled binaries to ~/.debug")
	flags.BoolVarP(&s.NoBuildIDs, "no-buildid", "B", false, "do not record the build ids of binaries, nor copy them")
	flags.BoolVar(&f.buildIDsInMappings, "buildid-mmap", false, "put build ids in the records of mappings, even with -B")
	flags.IntVarP(&f.compression, "compression-level", "z", 0, "compress with zstd at `LEVEL` 1 to 22")
	flags.Lookup("compression-level").NoOptDefVal = "1"
	flags.StringVar(&f.maxSize, "max-size", "", "stop after writing `SIZE`, as in 100M")
	flags.StringVar(&f.switchOutput, "switch-output", "", "start a new file on SIGUSR2 and at each `LIMIT`: signal, a size (10M) or a time (30s)")
	flags.Lookup("switch-output").NoOptDefVal = "signal"
	flags.BoolVar(&f.overwrite, "overwrite", false, "keep only the latest samples, as many as -m holds, and write them at each --switch-output and at the end")
	flags.Uint16Var(&f.maxFiles, "switch-max-files", 0, "keep only the newest `N` files")
	flags.BoolVar(&f.timestampFilename, "timestamp-filename", false, "end the file's name with the time")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print only errors")
	flags.CountVarP(&f.verbose, "verbose", "v", "say which events were opened")
}

func (f *recordFlags) options(flags *pflag.FlagSet, c *config.Values) (recorder.Options, error) {
	o, err := f.samplingFlags.options(flags)
	if err != nil {
		return o, err
	}
	settings := f.settings
	unlessGiven(flags, &f.noCache, c.NoCache, "no-buildid-cache")
	unlessGiven(flags, &settings.NoBuildIDs, c.NoBuildIDs, "no-buildid")
	settings.Frequency, settings.Period = o.Sampling.Frequency, o.Sampling.Period
	if !flags.Changed("no-inherit") {
		settings.NoInherit = settings.NoInherit || o.Sampling.NoInherit
	}
	settings.NoPeriod = flags.Changed("period") && !settings.AlwaysPeriod
	o.Sampling = settings
	o.Sampling.NoBuildIDs = settings.NoBuildIDs && !f.buildIDsInMappings
	if flags.Changed("buildid-mmap") && !f.buildIDsInMappings && !settings.NoBuildIDs {
		return o, errors.New("the records of mappings always hold the build ids, unless -B leaves those out")
	}
	o.Overwrite = f.overwrite
	o.BPFObjects = f.objects
	o.BPFStats, o.KernelCode, o.Compression = f.bpfStats, f.kcore, f.compression
	if !f.noCache && !settings.NoBuildIDs {
		o.Cache = c.Cache()
	}
	if f.maxSize != "" {
		var ok bool
		if o.MaxSize, ok = parseByteSize(f.maxSize); !ok {
			return o, fmt.Errorf("--max-size needs a size with a unit (B, K, M, G or T), not %q", f.maxSize)
		}
	}
	return o, errors.Join(f.chooseStart(&o), f.chooseFields(&o.Sampling, c), f.chooseRotation(&o.Rotation))
}

func (f *recordFlags) chooseStart(o *recorder.Options) error {
	o.Delay = time.Duration(f.delay) * time.Millisecond
	o.Paused = f.delay == -1
	o.Pausable = f.control != ""
	switch {
	case f.delay < -1:
		return errors.New("-D needs milliseconds, or -1")
	case o.Paused && !o.Pausable:
		return errors.New("-D -1 needs --control, or nothing would start the sampling")
	}
	return nil
}

func (f *recordFlags) chooseFields(s *perfevent.Settings, c *config.Values) (err error) {
	switch {
	case !f.timestamps:
		return errors.New("samples cannot do without their time: it decides which code was at an address")
	case f.allUser:
		s.Levels = perfevent.User
	case f.allKernel:
		s.Levels = perfevent.Kernel
	}
	if f.anyBranch {
		f.branchFilter = "any"
	}
	if f.branchFilter != "" {
		if s.Branches, err = perfevent.ParseBranchFilter(f.branchFilter); err != nil {
			return err
		}
	}
	if f.callGraph != "" {
		s.CallGraph, err = c.ParseStacks(f.callGraph)
	} else if f.stacks || f.offCPU {
		s.CallGraph = c.Stacks()
	}
	s.CallGraph.UserOnly, s.CallGraph.KernelOnly = f.userStacks, f.kernelStacks
	switch {
	case err != nil:
		return err
	case (f.userStacks || f.kernelStacks) && s.CallGraph.Unwinder == perfevent.NoStacks:
		return errors.New("--user-callchains and --kernel-callchains need -g")
	case f.kernelStacks && s.CallGraph.Unwinder != perfevent.FramePointers:
		return errors.New("--kernel-callchains needs --call-graph fp: dwarf and lbr are ways to record the user part")
	case f.offCPU:
		return f.chooseWaitStacks(s)
	}
	return nil
}

func (f *recordFlags) chooseWaitStacks(s *perfevent.Settings) error {
	switch method := s.CallGraph.Unwinder; {
	case method == perfevent.NoStacks:
		return errors.New("--off-cpu needs call stacks: every wait begins in the same function")
	case f.kernelStacks || method == perfevent.DWARF || f.callGraph != "" && method == perfevent.FramePointers:
		s.WaitStacks = s.CallGraph
	default:
		s.WaitStacks = perfevent.WaitStacks()
		s.WaitStacks.UserOnly = f.userStacks
	}
	return nil
}

func (f *recordFlags) chooseRotation(r *recorder.Rotation) error {
	*r = recorder.Rotation{Enabled: f.switchOutput != "" || f.timestampFilename, MaxFiles: int(f.maxFiles)}
	if f.switchOutput == "" && f.maxFiles > 0 {
		return errors.New("--switch-max-files needs --switch-output")
	}
	if f.switchOutput == "" || f.switchOutput == "signal" {
		return nil
	}
	if size, ok := parseByteSize(f.switchOutput); ok {
		r.Size = size
		return nil
	}
	if r.Every = parseDuration(f.switchOutput); r.Every <= 0 {
		return fmt.Errorf("--switch-output takes signal, a size (10M) or a time (30s, 5m, 2h, 1d), not %q", f.switchOutput)
	}
	return nil
}
