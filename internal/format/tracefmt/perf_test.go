package tracefmt_test

import (
	"bytes"
	"cmp"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/tracefmt"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

var tracepoints = flag.String("tracepoints", strings.Join([]string{
	"sched:sched_switch", "sched:sched_wak*", "sched:sched_process_*", "sched:sched_stat_runtime", "task:*",
	"irq:softirq_entry", "signal:*", "timer:hrtimer_start", "timer:timer_expire_entry", "workqueue:workqueue_queue_work",
	"kmem:kmalloc", "kmem:mm_page_alloc", "skb:kfree_skb", "net:net_dev_start_xmit", "fib:*", "fib6:*",
	"sock:inet_sock_set_state", "tcp:tcp_probe", "tlb:*", "ipi:ipi_send_cpu*", "rcu:rcu_utilization", "mmap:*",
	"exceptions:page_fault_user", "raw_syscalls:*", "syscalls:sys_*_openat", "filemap:mm_filemap_add_to_page_cache",
}, ","), "the tracepoints to compare with perf")

// recordTracepoints also saves the parts of tracefs that Collect reads.
const recordTracepoints = `set -e
cd /out
perf record -q -N --no-bpf-event -a -m 16M -o perf.data -e "$tracepoints" -- sh -c '
	for host in 127.0.0.1 ::1; do
		echo reply | nc -l -p 4000 & until echo request | nc $host 4000; do :; done; wait
		ping -c 1 $host
	done
	sleep 5 & kill $!; dd if=/dev/zero of=/tmp/file bs=4k count=4; rm /tmp/file' >/dev/null
cat /proc/kallsyms >kallsyms
mkdir tracefs && cd /sys/kernel/tracing
files=$(perf evlist -i /out/perf.data 2>/dev/null | sed -n 's|^\([a-z].*\):\(.*\)|events/\1/\2/format|p' | grep -v dummy)
cp --parents printk_formats events/header_page events/header_event $files /out/tracefs`

func TestSameTextAsPerf(t *testing.T) {
	perf := testenv.Perf612(t)
	guest := testenv.Guest{Kernel: "6.12", Arch: "amd64", Files: []string{perf}}
	r := guest.RunBare(t, "tracepoints='"+*tracepoints+"'\n"+recordTracepoints)
	recording, kallsyms := filepath.Join(r.Out, "perf.data"), filepath.Join(r.Out, "kallsyms")
	want := perfScript(t, perf, recording, "--kallsyms", kallsyms)
	if n := compare(t, recording, want, symbolizer(r.File("kallsyms"))); n < 30 {
		t.Errorf("only %d tracepoints had samples", n)
	}

	rewritten := withCollectedFormats(t, recording, filepath.Join(r.Out, "tracefs"))
	for _, perf := range []string{perf, testenv.Perf61(t)} {
		got := perfScript(t, perf, rewritten, "--kallsyms", kallsyms)
		for _, name := range []string{"sched:sched_switch", "rcu:rcu_utilization", "sock:inet_sock_set_state"} {
			if !maps.Equal(got[name], want[name]) {
				t.Errorf("%s reads %s differently with the collected formats", perf, name)
			}
		}
	}
}

func TestSameTextAsPerfOnTheCorpus(t *testing.T) {
	for _, name := range []string{"mstp-user-events", "perfparser-probe-file", "perfparser-parallel-zstd"} {
		recording := testenv.Shared(t, "corpus", name+".data")
		if compare(t, recording, perfScript(t, testenv.Perf612(t), recording), nil) == 0 {
			t.Errorf("%s: no tracepoint had samples", name)
		}
	}
}

// texts counts each text that each event printed.
type texts map[string]map[string]int

func (ts texts) add(event, text string) {
	if ts[event] == nil {
		ts[event] = map[string]int{}
	}
	ts[event][strings.TrimSpace(text)]++
}

func perfScript(t *testing.T, perf, recording string, args ...string) texts {
	args = append([]string{"script", "-f", "-G", "-F", "event,trace", "-i", recording}, args...)
	printed := texts{}
	for line := range strings.Lines(testenv.New(t).Output(perf, args...)) {
		event, text, _ := strings.Cut(strings.TrimLeft(line, " "), ": ")
		printed.add(event, text)
	}
	return printed
}

// compare returns the number of tracepoints that had samples.
func compare(t *testing.T, recording string, want texts, symbols tracefmt.Symbolizer) int {
	got := texts{}
	eachSample(t, recording, func(f *tracefmt.Format, raw []byte) {
		text, _, _ := strings.Cut(string(f.AppendText(nil, raw, symbols)), "\n")
		got.add(f.System+":"+f.Name, text)
	})
	for event := range got {
		ours, perfs := missingFrom(want[event], got[event]), missingFrom(got[event], want[event])
		if len(perfs) > 0 && strings.HasPrefix(perfs[0], "[FAILED TO PARSE]") {
			t.Logf("perf cannot print %s: %q", event, ours[0])
		} else if len(ours)+len(perfs) > 0 {
			t.Errorf("%s:\n got %q\nwant %q", event, ours[:min(2, len(ours))], perfs[:min(2, len(perfs))])
		}
	}
	return len(got)
}

func missingFrom(have, all map[string]int) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(text string) bool { return have[text] == all[text] })
}

func eachSample(t testing.TB, recording string, visit func(*tracefmt.Format, []byte)) {
	r, err := perffile.Open(recording)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	set, err := tracefmt.Parse(r.Header().Features[perffile.FeatureTracingData])
	if err != nil {
		t.Fatal(err)
	}
	var s perffile.Sample
	for rec := r.Next(); rec != nil; rec = r.Next() {
		if rec.Type == perffile.RecordSample && rec.Event.Attr.Type == perffile.TypeTracepoint {
			if err := rec.Event.ParseSample(rec, &s); err != nil {
				t.Fatal(err)
			}
			visit(set.ByID(rec.Event.Attr.Config), s.Raw)
		}
	}
}

func withCollectedFormats(t *testing.T, recording, tracefs string) string {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	r, err := perffile.Open(recording)
	check(err)
	defer r.Close()
	var names []string
	for _, e := range r.Header().Events {
		if e.Attr.Type == perffile.TypeTracepoint {
			names = append(names, e.Name)
		}
	}
	data, err := tracefmt.Collect(os.DirFS(tracefs), names)
	check(err)
	header := &perffile.Header{Events: r.Header().Events, Features: map[perffile.Feature][]byte{perffile.FeatureTracingData: data}}
	file, err := os.Create(recording + ".rewritten")
	check(err)
	defer file.Close()
	w, err := perffile.NewFileWriter(file, header, perffile.WriterOptions{})
	check(err)
	var records bytes.Buffer
	for rec := r.Next(); rec != nil; rec = r.Next() {
		if rec.Type == perffile.RecordSample {
			records.Write(rec.Append(nil))
		}
	}
	_, err = w.Write(records.Bytes())
	check(err)
	check(w.Close())
	return file.Name()
}

func symbolizer(kallsyms string) tracefmt.Symbolizer {
	type symbol struct {
		addr uint64
		name string
	}
	var symbols []symbol
	for line := range strings.Lines(kallsyms) {
		fields := strings.Fields(line)
		addr, _ := strconv.ParseUint(fields[0], 16, 64)
		symbols = append(symbols, symbol{addr, fields[2]})
	}
	slices.SortStableFunc(symbols, func(a, b symbol) int { return cmp.Compare(a.addr, b.addr) })
	return func(addr uint64) (string, uint64, bool) {
		i, _ := slices.BinarySearchFunc(symbols, addr+1, func(s symbol, addr uint64) int { return cmp.Compare(s.addr, addr) })
		if i == 0 || addr < 1<<63 {
			return "", 0, false
		}
		return symbols[i-1].name, addr - symbols[i-1].addr, true
	}
}
