//go:build linux

package top_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// Each phase runs a fresh program a known number of times, and asks bpftool what the kernel counted.
const guestScript = `
await() { until grep -q "$1" "$2" 2>/dev/null; do sleep 0.1; done; }
start_top() { name=$1; shift; bpfprof top --json -d 0.4 -F 250 "$@" > /out/$name.top & top=$!; await . /out/$name.top; }
count() {
	workload known -runs 3000 -linger > $1.log & lingering=$!
	await done $1.log
	bpftool -j prog show name known > /out/$1.bpftool
}
unload() { kill $lingering; wait $lingering || true; while bpftool prog show name known > /dev/null 2>&1; do sleep 0.1; done; }

start_top on
count on
workload attach -for 0 tracepoint xdp > attach.log & attached=$!
await '"attach":."tracepoint/[^{]*{"pid"' /out/on.top
await '"attach":."xdp[^{]*{"pid"' /out/on.top
echo $attached > /out/attached.pid
kill $attached
kill -INT $top; wait $top
unload

count after-exit; unload

start_top killed; kill -9 $top; wait $top || true
count after-kill; unload

start_top off --no-bpf-stats
count off
kill $top; wait $top
`

type kernelCounts struct {
	ID        uint32
	Runs      uint64 `json:"run_cnt"`
	RunTimeNS uint64 `json:"run_time_ns"`
}

func TestRunStatisticsInAGuest(t *testing.T) {
	r := testenv.Guest{Kernel: "6.12", Arch: "amd64", Files: []string{testenv.Bpftool(t)}}.Run(t, guestScript)
	counted := func(phase string) (counts kernelCounts) {
		if err := json.Unmarshal([]byte(r.File(phase+".bpftool")), &counts); err != nil || counts.ID == 0 {
			t.Fatalf("%s: %v in %s", phase, err, r.File(phase+".bpftool"))
		}
		return counts
	}

	want := counted("on")
	got, latest := kernelCounts{ID: want.ID}, map[string]program{}
	for _, next := range parseIntervals(t, r.File("on.top")) {
		if !next.RunStats {
			t.Error("top does not say that run statistics are on")
		}
		for _, p := range next.Events[0].Programs {
			if p.ID == want.ID {
				got.Runs, got.RunTimeNS = got.Runs+p.Runs, got.RunTimeNS+p.RunTimeNS
			}
			if len(p.Attach) > 0 && len(p.Owners) > 0 {
				latest[p.Name] = p
			}
		}
	}
	if got != want || want.Runs != 3000 || want.RunTimeNS == 0 {
		t.Errorf("top counted %+v and bpftool %+v, of 3000 runs", got, want)
	}
	for name, point := range map[string]string{"on_tracepoint": "sys_enter_getpgid", "on_xdp": "lo"} {
		p := latest[name]
		if !slices.ContainsFunc(p.Attach, func(at string) bool { return strings.Contains(at, point) }) ||
			strconv.Itoa(p.Owners[0].PID) != strings.TrimSpace(r.File("attached.pid")) {
			t.Errorf("%s is not shown at %s with its owner: %+v", name, point, p)
		}
	}

	for _, phase := range []string{"after-exit", "after-kill", "off"} {
		if counts := counted(phase); counts.Runs != 0 {
			t.Errorf("%s: run statistics are on: %+v", phase, counts)
		}
	}
}
