package report

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestTasksMappingsAndRawRecords(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	b := perffiletest.New()
	mapped := func(pid int32, address uint64, path string) perffile.Mmap {
		return perffile.Mmap{Mode: perffile.ModeUser, PID: pid, TID: pid, Addr: address, Len: 0x1000, Prot: perffile.ProtRead | perffile.ProtExec, Path: path}
	}
	forked := func(pid int32) perffile.Task {
		return perffile.Task{PID: pid, TID: pid, ParentPID: 100, ParentTID: 100}
	}
	b.Add(perffile.Comm{PID: 100, TID: 100, Name: "sh"}, mapped(100, 0x1000, "/bin/sh"), forked(101), forked(102),
		perffile.Comm{PID: 102, TID: 102, Name: "l\x1bs", Exec: true}, mapped(102, 0x5000, "/bin/ls"),
		perffile.Namespaces{PID: 102, TID: 102, Links: [7]perffile.NamespaceLink{{Device: 4, Inode: 0xf0}}})
	b.Sample(0x1004, 0x1008)
	s.Write("perf.data", b.Bytes(t))
	const shell = " 1000-2000 r-xp 00000000 0 /bin/sh "
	assertOutputs(t, s, map[string]string{
		"report --tasks":                 `100 100 -1 |sh 101 101 100 | sh 102 102 100 | l\x1bs`,
		"report --mmaps":                 "|sh" + shell + "101 101 100 | sh" + shell + `102 102 100 | l\x1bs 5000-6000 r-xp 00000000 0 /bin/ls`,
		"report -D":                      "PERF_RECORD_SAMPLE(IP, 0x2): 100/100: 0x1004 period: 1000 addr: 0x0 ... FP chain: nr:3",
		"script --show-namespace-events": "PERF_RECORD_NAMESPACES 102/102 - nr_namespaces: 7 [0/net: 4/0xf0,",
	})
	if dump := s.Bpfprof("report", "-D"); strings.Count(dump, "PERF_RECORD_FORK") != 2 || strings.Contains(dump, "\x1b") {
		t.Errorf("the dump is %q", dump)
	}
}
