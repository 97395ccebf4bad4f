package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

const container = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// The workload is root's and unreadable to others, and runs in a container's cgroup.
// The agent has no target, and nothing but the unit's privileges.
const wholeMachine = `set -e
sysctl -qw kernel.kptr_restrict=1
mkdir /out/parts /sys/fs/cgroup/docker-$ID.scope
chown 65534 /out/parts
chmod 700 workload
sink 127.0.0.1:4318 /out &
sh -c 'echo $$ >/sys/fs/cgroup/docker-$ID.scope/cgroup.procs; exec taskset 1 workload known -for 0' >/tmp/loaded 2>&1 &
until grep -q ready /tmp/loaded; do sleep 0.1; done
./prlimit --rtprio=1 --memlock=unlimited ./setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs \
	--bounding-set=-all,$CAPS --inh-caps=$CAPS --ambient-caps=$CAPS \
	bpfprof agent --bpf-stats -F 199 --interval 1s --otlp http://127.0.0.1:4318 --dir /out/parts --metrics 127.0.0.1:9464 2>/out/log &
agent=$!
until grep -qs known_sub /out/*.otlp && [ -e /out/0003.otlp ] && [ $(ls /out/parts | wc -l) -gt 3 ]; do kill -0 $agent || { cat /out/log; exit 1; }; sleep 0.2; done
await() { until wget -qO /out/metrics http://127.0.0.1:9464/metrics && grep -q "$1" /out/metrics; do kill -0 $agent; sleep 0.5; done; }
ln workload hooked
hooked attach -for 0 kprobe >/dev/null &
await 'hook_seconds_total{program="on_kprobe"}'
kill $!
runs load uneven 100 >/dev/null
await 'runs_total{program="uneven"} [1-9][0-9][0-9]'
kill $agent
wait $agent
`

func TestWholeMachineWithTheUnitsPrivileges(t *testing.T) {
	t.Parallel()
	guest := testenv.Guest{Kernel: "6.12", Arch: "amd64"}
	guest.Need(t)
	guest.Files = []string{testenv.Tool(t, "setpriv"), testenv.Tool(t, "prlimit"), testenv.Build(t, "test/agent/sink", guest.Arch), testenv.Build(t, "test/stat/runs", guest.Arch)}
	r := guest.Run(t, fmt.Sprintf("export ID=%s CAPS=%s\n%s", container, unitCapabilities(t), wholeMachine))
	log := r.File("log")
	t.Log(log)                                                                   // other notes depend on where samples happen to land
	log = strings.ReplaceAll(log, "sudo sysctl kernel.perf_event_max_stack", "") // the cure for a deep stack
	if regexp.MustCompile(`(?i)CAP_|sudo|permission|real-time|ulimit`).MatchString(log) || !strings.Contains(log, " 0 dropped") {
		t.Error("the agent lacks a privilege, or dropped profiles")
	}
	requests, _ := filepath.Glob(filepath.Join(r.Out, "*.otlp"))
	var inside, outside []sample
	for _, request := range requests {
		for _, p := range decode(t, []byte(r.File(filepath.Base(request)))) {
			if p.resource["container.id"] == container {
				inside = append(inside, p.samples...)
			} else {
				outside = append(outside, p.samples...)
			}
		}
	}
	hot := programs.Known.Position("hot")
	if !slices.ContainsFunc(inside, func(s sample) bool {
		return s.stack[0].position == hot && s.calls("bpf_test_run") && s.calls("main.main") &&
			s.attributes["process.executable.path"] == "/work/workload" && s.attributes["process.linux.cgroup"] == "/docker-"+container+".scope"
	}) {
		t.Errorf("none of the container's %d samples is the hot line with its whole stack", len(inside))
	}
	if len(outside) == 0 || slices.ContainsFunc(outside, func(s sample) bool { return s.attributes["thread.name"] == "workload" }) {
		t.Errorf("the host has %d samples, and should have some but none of the container's", len(outside))
	}
	if i := slices.IndexFunc(outside, func(s sample) bool { return strings.HasSuffix(s.stack[0].function, "safe_halt") }); i >= 0 {
		t.Errorf("idle time was sent: %+v", outside[i])
	}
	for _, series := range []string{
		`cpu_seconds_total{program="known"}`, `runs_total{program="uneven"} 100` + "\n", `run_seconds_total{program="uneven"} 0.`, `map_memory_bytes{map="`,
	} {
		if !strings.Contains(r.File("metrics"), "bpfprof_bpf_"+series) {
			t.Errorf("the metrics lack %s:\n%s", series, r.File("metrics"))
		}
	}
	parts, _ := filepath.Glob(filepath.Join(r.Out, "parts", "*"))
	if !slices.ContainsFunc(parts[1:], func(part string) bool {
		return strings.Contains(testenv.New(t).Bpfprof("report", "-i", part, "--stdio", "--sort", "srcline"), hot)
	}) {
		t.Errorf("read on another machine, none of the later recordings has %s: %v", hot, parts)
	}
}

// unitCapabilities returns them as setpriv takes them.
func unitCapabilities(t *testing.T) string {
	unit, err := os.ReadFile(testenv.Root(t, "packaging", "bpfprof-agent.service"))
	if err != nil {
		t.Fatal(err)
	}
	list := regexp.MustCompile(`(?m)^AmbientCapabilities=(.*)$`).FindSubmatch(unit)[1]
	return strings.NewReplacer("cap_", "+", " ", ",").Replace(strings.ToLower(string(list)))
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	analyze, s := testenv.Tool(t, "systemd-analyze"), testenv.New(t)
	unit, err := os.ReadFile(testenv.Root(t, "packaging", "bpfprof-agent.service"))
	if err != nil {
		t.Fatal(err)
	}
	path := s.Write("bpfprof-agent.service", []byte(strings.Replace(string(unit), "/usr/bin/bpfprof", testenv.Bpfprof(t), 1)))
	if r := s.Run(analyze, "verify", "--man=no", path); r.Status != 0 || strings.Contains(r.Stderr, "bpfprof-agent") {
		t.Errorf("%+v", r)
	}
}
