//go:build linux

package stat

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// A program is what stat --json says of one, or what it measured itself.
type program struct {
	Name      string
	ID        int
	Runs      float64
	TimedRuns float64  `json:"timed_runs"`
	RunTime   float64  `json:"run_time_ns"`
	P50       *float64 `json:"p50_ns"`
	P99       float64  `json:"p99_ns"`
	Max       float64  `json:"max_ns"`
	Events    map[string]*float64
	Notes     []string
}

func programsIn(t *testing.T, document string) map[string]program {
	t.Helper()
	var decoded struct{ Programs []program }
	if err := json.Unmarshal([]byte(document), &decoded); err != nil {
		t.Fatalf("%v\n%s", err, document)
	}
	byName := map[string]program{}
	for _, p := range decoded.Programs {
		byName[p.Name] = p
	}
	return byName
}

func (p program) hasNote(text string) bool {
	return strings.Contains(strings.Join(p.Notes, "\n"), text)
}

const programsScript = `set -e
cd /out
B=/sys/fs/bpf
runs pin $B
bpfprof stat -b uneven --json -- sh -c "runs run $B/uneven 4000 1 >uneven.truth" >uneven
bpfprof stat -b uneven,no_btf -e cpu-clock,faults --json -- sh -c "runs run $B/uneven 200 1; runs run $B/no_btf 200 1" >mixed
bpfprof stat -b uneven,no_btf -e cpu-clock -o text -- runs run $B/uneven 200 1
bpfprof stat -b uneven -I 50 --json -- runs run $B/uneven 2000 1 >intervals
if [ -e $B/sleepable ]; then
	echo full >/sys/kernel/debug/sched/preempt || true
	bpfprof stat -b sleepable --json -- sh -c "GOMAXPROCS=8 taskset 1 runs run $B/sleepable 2000 8 >preempted.truth" >preempted
fi

bpfprof stat -b uneven,no_btf -I 20 -o killed &
until [ -s killed ]; do kill -0 $!; sleep 0.1; done
kill -9 $!
wait $! || true
while bpfprof prog | grep -q bpfprof_run; do sleep 0.1; done
bpfprof prog --json >before
runs run $B/no_btf 20 1
bpfprof prog --json >after

bpfprof stat -b no_btf,uneven --json -- sh -c "runs run $B/uneven 100 1; runs run $B/no_btf 100 1; rm $B/uneven $B/no_btf" >unloaded
bpfprof stat -b uneven --json -- runs load uneven 1000 >late
`

func checkPrograms(t *testing.T, r testenv.GuestResult, guest testenv.Guest) {
	checkTimes(t, r, "uneven", "uneven")
	if guest.Kernel != testenv.OldestGuest.Kernel {
		checkTimes(t, r, "preempted", "sleepable")
	}
	mixed := programsIn(t, r.File("mixed"))
	if p := mixed["no_btf"]; p.Runs != 200 || p.RunTime == 0 || p.P50 != nil || p.Events["faults"] != nil || !p.hasNote("loaded with BTF") {
		t.Errorf("a program that takes no probe: %s", r.File("mixed"))
	}
	p := mixed["uneven"]
	if clock, faults := p.Events["cpu-clock"], p.Events["faults"]; p.Runs != 200 || clock == nil || *clock < p.RunTime/2 || faults == nil || *faults != 0 {
		t.Errorf("events inside a program: %s", r.File("mixed"))
	}
	for _, want := range []string{"p99.9", "200 timed runs", "█", "cpu-clock", "no_btf (id", "The probes slow each run by"} {
		if !strings.Contains(r.File("text"), want) {
			t.Errorf("the text lacks %q:\n%s", want, r.File("text"))
		}
	}
	var runs float64
	for line := range strings.Lines(r.File("intervals")) {
		runs += programsIn(t, line)["uneven"].Runs
	}
	if runs != 2000 {
		t.Errorf("the intervals have %v runs of 2000", runs)
	}
	counts := regexp.MustCompile(`"run_\w+": *\d+`)
	if before := counts.FindAllString(r.File("before"), -1); before == nil || !slices.Equal(before, counts.FindAllString(r.File("after"), -1)) {
		t.Errorf("run statistics outlive kill -9:\n%s\n%s", r.File("before"), r.File("after"))
	}
	if unloaded := programsIn(t, r.File("unloaded")); unloaded["uneven"].Runs != 100 || unloaded["no_btf"].Runs != 100 {
		t.Errorf("unloaded programs: %s", r.File("unloaded"))
	}
	if late := programsIn(t, r.File("late"))["uneven"]; late.Runs != 1000 || late.RunTime == 0 {
		t.Errorf("a program that the command loads: %s", r.File("late"))
	}
}

// checkTimes compares with the times of the very same runs, so it holds however busy the machine is.
func checkTimes(t *testing.T, r testenv.GuestResult, file, name string) {
	got := programsIn(t, r.File(file))[name]
	truth := programsIn(t, `{"programs": [`+r.File(file+".truth")+`]}`)[""]
	t.Logf("%s%s", r.File(file), r.File(file+".truth"))
	if got.Runs != truth.Runs || got.P50 == nil {
		t.Fatalf("%s: %v runs of %v; %v", file, got.Runs, truth.Runs, got.Notes)
	}
	if got.P99 < 10**got.P50 || got.Max < got.P99 {
		t.Errorf("%s: p50 %v, p99 %v, max %v", file, *got.P50, got.P99, got.Max)
	}
	// Runs that are in progress together would swap their start times if they shared a slot, and the median would show it.
	if got.TimedRuns < got.Runs/2 || !isNear(*got.P50, *truth.P50, 0.15) {
		t.Errorf("%s: p50 is %v of %v runs, and the program measured %v", file, *got.P50, got.TimedRuns, *truth.P50)
	}
}

const besidePerfScript = `
mkdir /sys/fs/cgroup/a /sys/fs/cgroup/b
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
both() { name=$1; shift; bpfprof stat "$@" 2>$name.ours; perf stat "$@" 2>$name.perf; }
WRITES='dd if=/dev/zero of=/dev/null bs=7 count=123 status=none'
both tracepoints -x, -e raw_syscalls:sys_enter,sched:sched_process_exec -e syscalls:sys_enter_write --filter 'count == 7' -- sh -c "$WRITES; $WRITES"
both defaults -a -d -- true
both percpu -A -C 0,1 -I 60000 -e cpu-clock,alignment-faults -- true
both cgroups -a -A -j -e syscalls:sys_enter_write,syscalls:sys_enter_write -G a,b -- true
bpfprof stat -a -x, -e syscalls:sys_enter_write -G a -- sh -c "$WRITES; echo \$\$ >/sys/fs/cgroup/a/cgroup.procs; $WRITES" 2>cgroup
user() { /work/setpriv --reuid 65534 --regid 65534 --clear-groups bpfprof stat "$@"; }
sysctl -qw kernel.perf_event_paranoid=2
user -x, true 2>user
user -a true 2>user.all || true
user -b all true 2>user.programs || true
`

// topScript types into top's terminal, each key once the screen or the kernel has answered the last.
const topScript = `
runs pin $B
mkdir -p /dev/pts && mount -t devpts devpts /dev/pts
shown() { until grep -qs "$1" screen; do $2; sleep 0.2; done; }
probed() { bpfprof prog | grep -q bpfprof_run_in; }
{
	shown socket_filter; printf d
	shown p99.9 "runs run $B/uneven 100 1" >/dev/null
	probed && touch probed
	printf d
	while probed; do sleep 0.2; done
	printf q
} | TERM=xterm /work/script -qfc 'stty cols 100 rows 30; bpfprof top -d 0.5 -F 20 --prog uneven' screen >/dev/null
`

func TestInAGuest(t *testing.T) {
	t.Parallel()
	guest := testenv.Guest{Kernel: "6.12", Arch: "amd64"}
	guest.Need(t)
	guest.Files = []string{testenv.Build(t, "test/stat/runs", guest.Arch), testenv.Perf612(t), testenv.Tool(t, "setpriv"), testenv.Tool(t, "script")}
	r := guest.Run(t, programsScript+topScript+besidePerfScript)
	checkPrograms(t, r, guest)
	if screen := r.File("screen"); r.File("probed") != "" || !strings.Contains(screen, "█") {
		t.Errorf("top shows no histogram: %q", screen)
	}

	ours := countsIn(t, r.File("tracepoints.ours"))
	for event, want := range countsIn(t, r.File("tracepoints.perf")) {
		if ours[event] != want {
			t.Errorf("%s: %v, and perf counts %v", event, ours[event], want)
		}
	}
	if ours["syscalls:sys_enter_write"] != 2*123 {
		t.Errorf("the filtered writes: %v", ours)
	}
	for _, name := range []string{"defaults", "percpu", "cgroups"} {
		// With -A, perf 6.12 adds the PMU to some names. perf 6.1 does not.
		wantSameShape(t, name, r.File(name+".ours"), strings.ReplaceAll(r.File(name+".perf"), "[software]", "          "))
	}
	if !strings.HasPrefix(r.File("cgroup"), "123,,syscalls:sys_enter_write,a,") {
		t.Errorf("writes in a cgroup: %s", r.File("cgroup"))
	}
	if countsIn(t, r.File("user"))["page-faults:u"] == 0 {
		t.Errorf("a plain user's counts: %s", r.File("user"))
	}
	if !strings.Contains(r.File("user.all"), "perf_event_paranoid") || !strings.Contains(r.File("user.programs"), "sudo") {
		t.Errorf("a plain user is told:\n%s%s", r.File("user.all"), r.File("user.programs"))
	}
}

// Twelve events share the seven counters of the emulated PMU.
const cyclesScript = `
runs pin $B || true
bpfprof stat -b uneven -e cycles --json -- runs run $B/uneven 1000 1 >cycles
bpfprof stat -x, -e task-clock,cycles -- workload spin -for 200ms 2>alone
bpfprof stat -x, -e task-clock$(for i in $(seq 12); do echo -n ,cycles; done) -- workload spin -for 200ms 2>multiplexed
`

func TestOnEveryKernel(t *testing.T) {
	testenv.NeedAllGuests(t)
	for _, guest := range testenv.AllGuests {
		t.Run(guest.String(), func(t *testing.T) {
			guest.Need(t)
			guest.Files = []string{testenv.Build(t, "test/stat/runs", guest.Arch)}
			if guest.Arch != "arm64" {
				checkPrograms(t, guest.Run(t, programsScript), guest)
				return
			}
			guest.CountInstructions = true // otherwise the emulator's counters jump when they are multiplexed
			r := guest.Run(t, programsScript+cyclesScript)
			checkPrograms(t, r, guest)
			checkCycles(t, r)
		})
	}
}

// checkCycles relies on the emulated counter, which ticks at a fixed rate.
func checkCycles(t *testing.T, r testenv.GuestResult) {
	perNanosecond := func(file string) float64 {
		counts := countsIn(t, r.File(file))
		return counts["cycles"] / counts["task-clock"] / 1e6
	}
	rate := perNanosecond("alone")
	if p := programsIn(t, r.File("cycles"))["uneven"]; p.Events["cycles"] == nil || !isNear(*p.Events["cycles"], rate*p.RunTime, 0.2) {
		t.Errorf("at %v cycles a nanosecond: %s", rate, r.File("cycles"))
	}
	shared := regexp.MustCompile(`,cycles,\d+,\d\d\.00,[\d.]+,GHz`)
	if !shared.MatchString(r.File("multiplexed")) || !isNear(perNanosecond("multiplexed"), rate, 0.2) {
		t.Errorf("at %v cycles a nanosecond:\n%s", rate, r.File("multiplexed"))
	}
}
