package bill

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

var timedHooks = []string{"uprobe", "uretprobe", "kprobe", "kretprobe", "fentry", "tracepoint", "syscall", "raw-tracepoint", "tcx", "tc"}

// BenchmarkSlowdown runs a fixed workload without and with an empty program on
// each hook. It prints the share of the hooked run that the slow-down accounts for,
// and the share that bpfprof charges to the program.
//
// One guest's clock counts instructions, which repeats exactly but makes a trap free.
// The other's follows the emulator, in which traps and indirect jumps are dear, and needs a quiet host.
func BenchmarkSlowdown(b *testing.B) {
	for _, guest := range testenv.AllGuests {
		for _, clock := range []struct{ name, flags string }{
			{"instructions", "-c 50021 -- workload slowdown -rounds 1 -for 100ms"},
			{"time", "-F 1999 -- workload slowdown -rounds 5 -for 300ms"},
		} {
			b.Run(guest.String()+"/"+clock.name, func(b *testing.B) {
				guest.CPUs = 1
				guest.CountInstructions = clock.name == "instructions"
				out := guest.Run(b, fmt.Sprintf(`echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
					export GODEBUG=asyncpreemptoff=1 # the runtime's signals are no part of the work
					bpfprof record -q -g -o /out/perf.data %s -try %s >/out/rounds`, clock.flags, strings.Join(timedHooks, " ")))
				printSlowdowns(b, readBill(b, []byte(out.File("perf.data")), resolve.Options{NoStacks: true}), out.File("rounds"))
			})
		}
	}
}

// printSlowdowns prints each hook's median slow-down and its charge, both in percent of a hooked run.
func printSlowdowns(b testing.TB, all bill, output string) {
	byHook := map[string][]programs.Round{}
	for line := range strings.Lines(output) {
		var round programs.Round
		if err := json.Unmarshal([]byte(line), &round); err != nil {
			b.Fatal(err)
		}
		byHook[round.Hook] = append(byHook[round.Hook], round)
	}
	mainThread := all.charges[0].tid
	fmt.Printf("\n%s\n%-16s %9s %9s %6s %8s\n", b.Name(), "hook", "slow-down", "charged", "ratio", "samples")
	for _, hook := range timedHooks {
		rounds := byHook[hook]
		if len(rounds) == 0 {
			continue
		}
		var slowdowns []float64
		for _, round := range rounds {
			slowdowns = append(slowdowns, 100*(1-round.Bare.PerBatch()/round.Hooked.PerBatch()))
		}
		slices.Sort(slowdowns)
		truth := slowdowns[len(slowdowns)/2]
		hooked := all.only(func(c charge) bool {
			return c.tid == mainThread && slices.ContainsFunc(rounds, func(r programs.Round) bool { return r.Hooked.Holds(c.time) })
		})
		charged := hooked.percent(resolve.PartSelf, resolve.PartHelpers, resolve.PartHook)
		fmt.Printf("%-16s %8.1f%% %8.1f%% %6.2f %8d\n", hook, truth, charged, charged/truth, len(hooked.charges))
	}
}
