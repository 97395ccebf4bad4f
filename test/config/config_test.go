// Package config_test checks that the real binary obeys perf's configuration file.
package config_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func configure(s *testenv.Sandbox, settings string) {
	s.Write(".perfconfig", []byte(strings.ReplaceAll(settings, " ", "\n")))
}

func TestSettingsActAsFlagsAndFlagsWin(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	s.Bpfprof("record", "-N", "-g", "--", testenv.Workload(t), "known", "-for", "200ms")
	for _, c := range []struct {
		settings, command, same string
	}{
		{"report.children=off", "report", "report --no-children"},
		{"report.children=off", "report --children", "report"},
		{"report.sort_order=sym,dso", "report", "report --sort sym,dso"},
		{"report.sort_order=sym,dso", "report --sort prog", "report --sort prog"},
		{"report.percent-limit=20", "report", "report --percent-limit 20"},
		{"hist.percentage=relative", "report -d [bpf] --no-children", "report -d [bpf] --no-children --percentage relative"},
		{"call-graph.print-type=folded call-graph.order=callee", "report", "report -g folded,callee"},
		{"call-graph.print-type=folded call-graph.order=callee", "report -g flat", "report -g flat,callee"},
		{"call-graph.order=callee", "report -G", "report -G"},
		{"call-graph.sort-key=address call-graph.threshold=10", "report", "report -g address,10"},
		{"call-graph.print-type=flat call-graph.print-limit=1", "report", "report -g flat,0.5,1"},
		{"call-graph.threshold=30 call-graph.print-limit=1", "report -g flat,2", "report -g flat,2,1"},
		{"annotate.hide_src_code=yes annotate.disassembler_style=intel", "annotate known", "annotate known --no-source -M intel"},
		{"annotate.show_nr_samples=1", "annotate known", "annotate known -n"},
		{"annotate.show_nr_samples=1", "annotate known --show-total-period", "annotate known --show-total-period"},
		{"top.children=bad gtk.report=on", "report", "report"},
	} {
		configure(s, c.settings)
		got := s.Bpfprof(strings.Fields(c.command)...)
		configure(s, "")
		if want := s.Bpfprof(strings.Fields(c.same)...); got != want {
			t.Errorf("with %s, %q is not %q:\n%.1000s\nwant\n%.1000s", c.settings, c.command, c.same, got, want)
		}
	}
}

func TestRecordSettings(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	record := func(flags ...string) string {
		s.Bpfprof(slices.Concat([]string{"record"}, flags, []string{"--", testenv.Workload(t), "spin", "-for", "30ms"})...)
		return s.Bpfprof("evlist", "-v")
	}
	configure(s, "call-graph.record-mode=dwarf call-graph.dump-size=4096 record.build-id=no-cache buildid.dir=~/cache")
	if attr := record("-g"); !strings.Contains(attr, "sample_stack_user: 4096") {
		t.Errorf("-g does not take 4096 bytes of stack: %s", attr)
	}
	if attr := record("--call-graph", "fp"); strings.Contains(attr, "STACK_USER") {
		t.Errorf("the setting wins over --call-graph: %s", attr)
	}
	if attr := record(); strings.Contains(attr, "CALLCHAIN") {
		t.Errorf("the setting turns stacks on: %s", attr)
	}
	if _, err := os.Stat(s.Path("cache")); err == nil {
		t.Error("binaries were cached")
	}
	configure(s, "buildid.dir=~/cache")
	record()
	if _, err := os.Stat(s.Path("cache/.build-id")); err != nil {
		t.Error(err)
	}
	if !strings.Contains(s.Bpfprof("buildid-cache", "--list"), "workload") {
		t.Error("buildid-cache looks elsewhere")
	}
	s.Bpfprof("record", "--", "/bin/sh", "-c", `test -z "$PERF_BUILDID_DIR"`) // the command's environment is the user's
}

func TestErrorsNameTheSetting(t *testing.T) {
	s := testenv.New(t)
	for settings, want := range map[string]string{
		"#1 report.children=perhaps":  `.perfconfig:2: report.children is "perhaps": expected true or false`,
		"kernel.symbols=guess":        "expected one of kallsyms, vmlinux",
		"report.sort_order=dso,color": "--sort comes from report.sort-order at " + s.Path(".perfconfig:1"),
		"[report":                     ".perfconfig:1: expected a section",
	} {
		configure(s, settings)
		if r := s.TryBpfprof("report"); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: got %+v, want %s", settings, r, want)
		}
		s.Bpfprof("version")
	}
}

func TestConfigCommand(t *testing.T) {
	s := testenv.New(t)
	s.Bpfprof("config", "report.sort-order=dso", "tui.report=off", "colors.top=\x1b[31m")
	if r := s.TryBpfprof("config", "call-graph.order=sideways"); r.Status == 0 {
		t.Error("a bad value was saved")
	}
	table := strings.Join(strings.Fields(s.Bpfprof("config")), " ")
	for _, want := range []string{
		"report.sort_order dso " + s.Path(".perfconfig:2"), "kernel.symbols kallsyms default", "(no meaning to bpfprof)",
	} {
		if !strings.Contains(table, want) || strings.Contains(table, "\x1b") {
			t.Errorf("want %q and no escape in %q", want, table)
		}
	}
	const want = "report.sort_order=dso\ntui.report=off\n"
	if got := s.Bpfprof("config", "report.sort_order", "tui.report"); got != want {
		t.Errorf("got %q", got)
	}
	if got := s.Output(testenv.Perf61(t), "config", "--list"); !strings.HasPrefix(got, want) {
		t.Errorf("perf reads %q", got)
	}
}
