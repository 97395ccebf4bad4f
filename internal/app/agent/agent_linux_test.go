package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/view/otlp"
)

var someID = strings.Repeat("0123abcd", 8)

func TestContainersAreFoundInCgroups(t *testing.T) {
	for text, want := range map[string]string{
		"0::/system.slice/docker-ID.scope\n":                                            "/system.slice/docker-ID.scope ID",
		"0::/kubepods.slice/kubepods-pod1.slice/cri-containerd-ID.scope\n":              "/kubepods.slice/kubepods-pod1.slice/cri-containerd-ID.scope ID",
		"0::/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:ID\n":   "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:ID ID",
		"0::/machine.slice/libpod-ID.scope/container (deleted)\n":                       "/machine.slice/libpod-ID.scope/container ID",
		"0::/machine.slice/libpod-conmon-ID.scope\n":                                    "/machine.slice/libpod-conmon-ID.scope ",
		"0::/docker/" + strings.Repeat("f", 64) + "/docker/ID\n":                        "/docker/" + strings.Repeat("f", 64) + "/docker/ID ID",
		"5:rdma:/\n4:cpu,cpuacct:/docker/ID\n1:name=systemd:/docker/ID\n0::/\nbroken\n": "/docker/ID ID",
		"0::/system.slice/ssh.service\n":                                                "/system.slice/ssh.service ",
	} {
		cgroup, container := parseCgroups(strings.ReplaceAll(text, "ID", someID))
		if got := strings.ReplaceAll(cgroup+" "+container, someID, "ID"); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func FuzzCgroups(f *testing.F) {
	f.Add("0::/docker-" + someID + ".scope\n")
	f.Fuzz(func(t *testing.T, text string) {
		if cgroup, container := parseCgroups(text); !strings.Contains(text, cgroup) || container != "" && len(container) != 64 {
			t.Errorf("%q, %q", cgroup, container)
		}
	})
}

func TestABriefProcessIsKnownFromItsRecordsAndItsParent(t *testing.T) {
	proc := t.TempDir()
	parent := filepath.Join(proc, "10")
	if os.Mkdir(parent, 0o700) != nil || os.Symlink("/bin/sh (deleted)", parent+"/exe") != nil || os.WriteFile(parent+"/cgroup", []byte("0::/docker/"+someID), 0o600) != nil {
		t.Fatal("cannot lay out procfs")
	}
	ps, event, id := newProcesses(proc), &perffile.Event{}, perffile.SampleID{}
	apply := func(encoded []byte) {
		rec, _, _ := perffile.SplitRecord(encoded)
		ps.apply(&rec)
	}
	want := func(pid int32, want otlp.Process) {
		t.Helper()
		if got := ps.describe(pid); got != want {
			t.Errorf("process %d is %+v, want %+v", pid, got, want)
		}
	}
	apply(perffile.Task{PID: 11, TID: 11, ParentPID: 10, ParentTID: 10}.Append(nil, event, id))
	want(10, otlp.Process{Executable: "/bin/sh", Cgroup: "/docker/" + someID, ContainerID: someID})
	want(11, otlp.Process{Executable: "/bin/sh", ContainerID: someID})
	apply(perffile.Comm{PID: 11, TID: 11, Exec: true}.Append(nil, event, id))
	want(11, otlp.Process{ContainerID: someID})
	for _, path := range []string{"[stack]", "/bin/ls", "/lib/ld.so"} {
		apply(perffile.Mmap{PID: 11, TID: 11, Path: path}.Append(nil, event, id))
	}
	apply(perffile.Task{Exit: true, PID: 11, TID: 11}.Append(nil, event, id))
	ps.age(uint64(time.Minute))
	want(11, otlp.Process{Executable: "/bin/ls", ContainerID: someID})
	ps.age(uint64(2 * time.Minute))
	if ps.age(uint64(3 * time.Minute)); len(ps.byPID) != 1 {
		t.Errorf("%d processes are remembered, want only the parent", len(ps.byPID))
	}
}

func sampleAt(time uint64, pid int32, functions ...string) *resolve.Sample {
	s := &resolve.Sample{Thread: &resolve.Thread{}}
	s.Event, s.Time, s.PID = &perffile.Event{Attr: perffile.Attr{Type: perffile.TypeSoftware}}, time, pid
	for _, name := range functions {
		l := &resolve.Location{Object: &resolve.Object{}, Interrupt: name == "handle_softirqs"}
		l.Function = &resolve.Function{Name: name, Object: l.Object}
		s.Stack = append(s.Stack, resolve.Frame{Location: l})
	}
	s.Leaf = s.Stack[0].Location
	return s
}

func TestIntervalsFollowEachOtherWithoutAGap(t *testing.T) {
	began := &perffile.ClockData{ClockNS: monotonicNow(), WallTimeNS: uint64(time.Now().UnixNano())}
	var spans []string
	p := newProfiles(nil, 100, began)
	p.processes = newProcesses(t.TempDir())
	p.export = func(_ *otlp.Batch, start, end time.Time) {
		origin := p.wallTime(began.ClockNS)
		spans = append(spans, fmt.Sprint(int(start.Sub(origin)), "-", int(end.Sub(origin))))
	}
	for _, time := range []uint64{0, 99, 100, 250, 730} {
		p.sample(sampleAt(began.ClockNS+time, 1, "work"))
	}
	for !p.batch.Full() {
		p.sample(sampleAt(began.ClockNS+740, 1, "work"))
	}
	p.sample(sampleAt(began.ClockNS+750, 1, "work"))
	for range roundsInFlight + 1 { // with no more samples, rounds end the last
		p.round(false)
	}
	if want := []string{"0-100", "100-200", "200-300", "700-750", "750-800"}; !slices.Equal(spans, want) {
		t.Errorf("the profiles cover %v, want %v", spans, want)
	}
}

func TestOnlyWaitingIsIdle(t *testing.T) {
	if !isIdle(sampleAt(0, 0, "safe_halt", "do_idle")) {
		t.Error("a waiting CPU is not idle")
	}
	if isIdle(sampleAt(0, 0, "net_rx_action", "handle_softirqs", "safe_halt", "do_idle")) || isIdle(sampleAt(0, 0, "vfs_read")) {
		t.Error("an interrupt, or a task of another pid namespace, is idle")
	}
}

func TestCostsStayBoundedAndKeepTheTotal(t *testing.T) {
	var c costs
	second := bill{inside: time.Second, hook: time.Millisecond, runs: bpfprog.RunStats{Runs: 1}, lastSeen: time.Now()}
	brief := second
	brief.brief = true
	for i := range 1000 {
		c.add(fmt.Sprint("brief_", i), brief)
	}
	for i := range 1000 {
		c.add(fmt.Sprint("lasting_", i), second)
	}
	bills := c.snapshot()
	const left = 2000 - maxNames
	rest := bills[otherNames]
	if len(bills) != maxNames+1 || bills["lasting_0"] != second || rest.inside != left*time.Second || rest.hook != left*time.Millisecond || rest.runs.Runs != left {
		t.Errorf("%d series, and %v for the rest", len(bills), rest)
	}
	c.expire([]string{"lasting_0", "never_sampled"}, second.lastSeen.Add(2*nameExpiry))
	if bills := c.snapshot(); len(bills) != 2 || c.briefNames != 0 || bills["lasting_0"].inside != time.Second {
		t.Errorf("after the expiry: %v", bills)
	}
}

func TestTheLargestMapsHaveSeriesAndTheRestAddUp(t *testing.T) {
	loaded := []bpfprog.Map{{Name: "map_0", Memory: 5000}}
	for i := range maxNames + 3 {
		loaded = append(loaded, bpfprog.Map{Name: fmt.Sprint("map_", i), Memory: uint64(i + 1)})
	}
	memory := memoryByKind(loaded)
	first := memory[0]
	last := memory[len(memory)-1]
	if len(memory) != maxNames+1 || first.name != "map_0" || first.bytes != 5001 || last.name != otherNames || last.bytes != 2+3+4 {
		t.Errorf("%d series, from %+v to %+v", len(memory), first, last)
	}
}

func TestRetention(t *testing.T) {
	for keep, want := range map[Retention]string{
		{Size: 1000}:                        "1 2 3 4 5",
		{Size: 400}:                         "3 4 5", // and room for the one being written
		{Size: 1}:                           "5",
		{Age: 150 * time.Minute}:            "4 5",
		{Age: time.Second}:                  "5",
		{Size: 300, Age: 1000 * time.Hour}:  "4 5",
		{Size: 900, Age: 210 * time.Minute}: "3 4 5",
	} {
		dir := t.TempDir()
		names := []string{"agent.data.notes", "agent.data.1"}
		for i := range 5 {
			names = append(names, fmt.Sprintf("agent.data.%d00000000000000%d", 9-i, i+1)) // a clock that went back
		}
		for i, name := range names {
			path, ended := filepath.Join(dir, name), time.Now().Add(time.Duration(i-7)*time.Hour)
			if os.WriteFile(path, make([]byte, 100), 0o600) != nil || os.Chtimes(path, ended, ended) != nil {
				t.Fatal("cannot write", path)
			}
		}
		d, err := openDirectory(dir, keep, func(warning string) { t.Error(warning) })
		if err != nil {
			t.Fatal(err)
		}
		d.close()
		var kept []string
		for i, name := range names {
			if _, err := os.Stat(filepath.Join(dir, name)); i < 2 && err != nil {
				t.Errorf("%s is not the agent's: %v", name, err)
			} else if i >= 2 && err == nil {
				kept = append(kept, name[len(name)-1:])
			}
		}
		if got := strings.Join(kept, " "); got != want {
			t.Errorf("%v keeps %s, want %s", keep, got, want)
		}
	}
}

func TestRetentionReadsAsItWasGiven(t *testing.T) {
	for want, keep := range map[string]Retention{
		"24h or 2G": {Size: 2 << 30, Age: 24 * time.Hour}, "30m": {Age: 30 * time.Minute},
		"1h10m": {Age: 70 * time.Minute}, "1m30s": {Age: 90 * time.Second}, "1500M": {Size: 1500 << 20},
	} {
		if got := keep.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
