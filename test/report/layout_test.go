package report_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// writeTieFree writes perf.data and kallsyms. Each sample has its own period,
// so that no two rows or branches tie and both tools have one order to print.
func writeTieFree(t *testing.T, s *testenv.Sandbox) []string {
	const functions = 12
	random := rand.New(rand.NewPCG(1, 1))
	kallsyms := fmt.Sprintf("%x T _text\n", uint64(perffiletest.KernelBase))
	address := func(function int) uint64 { return perffiletest.KernelBase + 0x100*uint64(function+1) }
	for i := range functions {
		kallsyms += fmt.Sprintf("%x T function_%s\n", address(i), strings.Repeat("x", i))
	}
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	b.Add(perffile.Comm{PID: 100, TID: 100, Name: "first", Exec: true}, perffile.Task{PID: 101, TID: 101, ParentPID: 100, ParentTID: 100},
		perffile.Comm{PID: 101, TID: 101, Name: "second thread"},
		perffile.Mmap{Mode: perffile.ModeUser, PID: 100, TID: 100, Addr: 0x1000, Len: 0x1000, Prot: 5, Flags: 2, Inode: 3, Path: "/none/lib.so"})
	for range 3000 {
		b.PID, b.Event.Attr.Period = 100+random.Int32N(2), 1000+random.Uint64N(1e6)
		var stack []uint64
		for function := random.IntN(2); function < functions && (len(stack) == 0 || random.IntN(4) > 0); function += 1 + random.IntN(3) {
			stack = append(stack, address(function)+4)
		}
		slices.Reverse(stack)
		b.Sample(stack...)
	}
	s.Write("perf.data", b.Bytes(t))
	return []string{"-i", "perf.data", "--kallsyms", s.Write("kallsyms", []byte(kallsyms+fmt.Sprintf("%x T _etext\n", address(functions))))}
}

var tips = regexp.MustCompile(`(?m)^# \(?(Tip|Cannot load tips).*\n`)

func TestLayoutsArePerfs(t *testing.T) {
	perf := testenv.Perf612(t)
	s := testenv.New(t)
	input := writeTieFree(t, s)
	for _, command := range []string{
		"report --stdio", "report --stdio --no-children", "report -g none -n --show-total-period --show-cpu-utilization --no-children",
		"report -g fractal,5,callee --sort comm,sym", "report -g fractal,2,caller --no-children", "report -g graph,1,2,caller,function,count",
		"report -g folded,0.1,callee,period --no-children --sort sym", "report --no-children --sort sym", "report -G --no-children",
		"report -t , -n --sort pid,cpu,dso,sym -g none", "report --percent-limit 5", "report --max-stack 2 -g none --no-children",
		"report --fields sample,overhead,sym -g none --no-children", "report --comms first -g none", "report -q --no-children -g none",
		"report --tid 101 --percentage absolute -g none --no-children --time 1.5,2.25", "report --symbols function_x --no-children --percentage relative -g none",
		"report -F +period -g none", "report -F +sample --no-children", "report --no-call-graph", "report --percent-limit 5% -g none",
		"report -g none _xxxxxxxx", "report --symbol-filter _xxxxxxxx --no-children",
		"report --stats", "report -w 12,3,0,9 -g none --no-children", "report -w 0,0,20,40 -g none",
		"script", "script -G --ns", "script -F comm,pid,tid,time,ip,sym", "script -F -cpu,-period,+pid,+misc -G", "script -F sw:tid,event",
		"script -G --time 2.5,0",
		"script --show-task-events --show-mmap-events -G --time ,1.01", "script --reltime -G", "script --deltatime --max-stack 1 --comms first",
	} {
		args := slices.Concat(strings.Fields(command), input)
		got, want := tips.ReplaceAllString(s.Bpfprof(args...), ""), tips.ReplaceAllString(s.Output(perf, args...), "")
		want = strings.ReplaceAll(want, "[...] (inlined)", "[...]") // perf leaves that flag uninitialised
		if got != want {
			t.Errorf("%s (-perf +bpfprof):\n%.2500s", command, cmp.Diff(lines(want), lines(got)))
		}
	}
}

func TestEvlistAndGroupsArePerfs(t *testing.T) {
	perf := testenv.Perf612(t)
	s := testenv.New(t)
	file := testenv.Shared(t, "corpus", "quipper-group_desc-4.14.data")
	for _, command := range []string{"evlist", "evlist -g", "evlist -F", "report -n --sort comm,dso", "report --no-group --sort dso"} {
		args := append(strings.Fields(command), "-f", "-i", file)
		if got, want := tips.ReplaceAllString(s.Bpfprof(args...), ""), tips.ReplaceAllString(s.Output(perf, args...), ""); got != want {
			t.Errorf("%s (-perf +bpfprof):\n%s", command, cmp.Diff(lines(want), lines(got)))
		}
	}
}

func TestDirectoryFormat(t *testing.T) {
	testenv.NeedSampling(t)
	perf := testenv.Perf612(t)
	for _, compression := range []string{"--compression-level=0", "-z"} {
		s := testenv.New(t)
		s.Output(perf, "record", "-q", "-N", "--no-bpf-event", "--threads", compression, "-e", "cpu-clock", "-o", "dir.data", "--", testenv.Workload(t), "spin", "-for", "100ms")
		args := []string{"script", "-i", "dir.data", "-F", "tid,time,ip", "--ns"}
		if got, want := s.Bpfprof(args...), s.Output(perf, args...); got != want || len(lines(got)) < 50 {
			t.Errorf("%s: %d samples, and perf has %d", compression, len(lines(got)), len(lines(want)))
		}
	}
}
