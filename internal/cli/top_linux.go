package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/app/tui"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/runprobe"
)

func init() { register(newTopCommand) }

// topHistory is how much of the past one key saves.
const topHistory = 30 * time.Second

func newTopCommand(std *streams) *cobra.Command {
	f := topFlags{std: std}
	cmd := &cobra.Command{
		Use:   "top [flags]",
		Short: "Watch BPF programs, functions and source lines live",
		Long: `Top samples the whole machine, or the target given, and shows what each BPF
program costs, how often it runs and which of its lines are hot. Enter leads
from a program to its functions and their code; ? lists the keys.

The kernel's run statistics are on while top runs. Without a terminal it prints
tables for each interval.`,
		Example: `  sudo bpfprof top
  sudo bpfprof top -g -p 1234
  sudo bpfprof top --json -d 10 --iterations 6 > minute.jsonl`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return runTop(&f, cmd.Flags()) },
	}
	f.addTo(cmd.Flags())
	excludes(cmd, "tui", "stdio", "json", "iterations", "entries")
	excludes(cmd, "hierarchy", "json", "children", "column-widths")
	excludes(cmd, "json", "column-widths")
	return cmd
}

// topSession is a recorder whose stream feeds a live profile.
type topSession struct {
	*top.Live
	recorder *recorder.Recorder
	stream   *top.Stream
	runStats bool
	measures hist.Columns
}

func runTop(f *topFlags, flags *pflag.FlagSet) error {
	browse, err := useBrowser(f.std, flags, f.stdio || f.json || flags.Changed("iterations") || flags.Changed("entries"))
	if err != nil {
		return err
	}
	if f.callGraph, f.trees, err = splitTopCallGraph(f.callGraph, browse); err != nil {
		return fmt.Errorf("--call-graph: %w", err)
	}
	if flags.Changed("iterations") && f.iterations == 0 {
		return errors.New("--iterations needs a number above 0")
	}
	live, err := f.liveOptions(flags)
	if err != nil {
		return err
	}
	record, err := f.recorderOptions(flags, live.Keys.Needs())
	if err != nil {
		return err
	}
	if !browse {
		return logTop(f, flags, record, live)
	}
	record.History, record.KernelCode = topHistory, canReadKernelCode()
	live.FirstInterval = min(live.Interval, 3*top.MinInterval)
	s, err := startTop(record, live)
	if err != nil {
		return err
	}
	defer s.stop()
	return s.browse(f, record.Target)
}

func canReadKernelCode() bool {
	core, err := os.Open("/proc/kcore")
	return err == nil && core.Close() == nil
}

func startTop(record recorder.Options, live top.LiveOptions) (s *topSession, err error) {
	if record.BPFStats {
		// Being refused them is no reason to do without samples.
		if stats, err := bpfprog.EnableRunStats(); err == nil {
			defer stats.Close()
		} else {
			record.BPFStats = false
			live.Notes = []string{fmt.Sprintf("programs have no run counts or times: cannot %v; that takes root and Linux 5.8, and --no-bpf-stats does not try", err)}
		}
	}
	live.NoBPF = record.NoBPF
	stream := top.NewStream()
	record.Stream, record.OnDemand, live.RunStats = stream, true, record.BPFStats
	s = &topSession{stream: stream, runStats: record.BPFStats, measures: live.Measures}
	if s.recorder, err = recorder.Start(record); err != nil {
		return nil, err
	}
	calmRuntimeMonitor()
	if most, bounded := s.recorder.MostSamplesPerSecond(); bounded {
		const samplesPerCore = 16_000 // which keep one a twentieth busy
		useCores(1 + int(most/samplesPerCore))
	}
	live.Flush = s.recorder.Flush
	go func() { stream.End(s.recorder.Wait()) }()
	if s.Live, err = top.NewLive(stream, live); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// stop ends the recording without reading the rest of it.
func (s *topSession) stop() {
	s.recorder.Stop()
	s.stream.End(nil)
	<-s.recorder.Done()
}

func (s *topSession) browse(f *topFlags, target recorder.Target) error {
	var saver historySaver
	defer saver.finish(f.std)
	view := tui.Options{
		Profile: s.Profile, Title: describeTarget(target), Query: f.query, Copies: f.copies(), Measures: s.measures,
		CallersFirst: f.trees.Order == "callee",
		Live: &tui.Live{
			Live: s.Live, RunStats: s.runStats, NoPrograms: whyNoPrograms(f),
			Save:     func() (string, error) { return saver.save(s.recorder) },
			TimeRuns: func(id uint32) (tui.RunTimer, error) { return runprobe.Watch(id) },
		},
	}
	// Flags that shape the list of functions say which view is wanted.
	if f.sort != "" && !f.sortsByProgram() || f.hierarchy || f.widths != "" || f.query.HideKernel || f.sampling.noBPF {
		view.Start = tui.Functions
	}
	return tui.Run(view)
}

func whyNoPrograms(f *topFlags) string {
	switch _, err := bpfprog.IDs(); {
	case f.sampling.noBPF:
		return "BPF programs are not followed, because of --no-bpf-event."
	case err != nil:
		return "BPF programs are hidden from this user: run top with sudo. Press i for the details."
	case len(f.filter.programs) > 0 || f.percentLimit > 0:
		return "No BPF program passes the filters on the command line. One that does will appear here."
	case len(f.sampling.target.PIDs) > 0:
		return "The processes given with -p own no BPF program, and none has been sampled in them. Without -p, top lists all."
	}
	return "No BPF program is loaded. One that is loaded will appear here."
}

func describeTarget(t recorder.Target) string {
	var parts []string
	add := func(name string, numbers []int) {
		words := make([]string, len(numbers))
		for i, n := range numbers {
			words[i] = strconv.Itoa(n)
		}
		if len(words) > 0 {
			parts = append(parts, name+" "+strings.Join(words, ","))
		}
	}
	add("pid", t.PIDs)
	add("tid", t.TIDs)
	add("CPU", t.CPUs)
	if t.User != "" {
		parts = append(parts, "user "+t.User)
	}
	if len(t.Cgroups) > 0 {
		parts = append(parts, "cgroup "+strings.Join(t.Cgroups, ","))
	}
	if len(parts) == 0 {
		return "all CPUs"
	}
	return strings.Join(parts, ", ")
}
