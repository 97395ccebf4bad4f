package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// perf pads the names of a hierarchy, and its line of dots, to widths of no use.
var padding = regexp.MustCompile(`(?m) +$|^# \.\..*\n`)

// Call graphs are not compared: in a hierarchy, perf loses their names.
func TestHierarchyIsPerfs(t *testing.T) {
	perf := testenv.Perf612(t)
	s := testenv.New(t)
	input := writeTieFree(t, s)
	tidy := func(text string) []string {
		return lines(padding.ReplaceAllString(tips.ReplaceAllString(text, ""), ""))
	}
	for _, flags := range []string{"-g none", "-g none -n --sort sym,comm", "-g none --percent-limit 20", "-g none --sort comm,sym"} {
		args := slices.Concat([]string{"report", "--hierarchy"}, strings.Fields(flags), input)
		if diff := cmp.Diff(tidy(s.Output(perf, args...)), tidy(s.Bpfprof(args...))); diff != "" {
			t.Errorf("%s (-perf +bpfprof):\n%.2500s", flags, diff)
		}
	}
}

// writePartlyNamed writes one sample in a kernel function that unnamed code
// called, and one in each of three files without symbols, two of them namesakes.
func writePartlyNamed(t *testing.T, s *testenv.Sandbox) []string {
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	b.PID = 100
	b.Add(perffile.Comm{PID: 100, TID: 100, Name: "app", Exec: true})
	for i, path := range []string{"/none/a/lib.so", "/none/b/lib.so", "/none/app"} {
		start := uint64(i+1) << 12
		b.Add(perffile.Mmap{Mode: perffile.ModeUser, PID: 100, TID: 100, Addr: start, Len: 0x1000, Prot: 5, Flags: 2, Inode: start, Path: path})
		b.Sample(start + 16)
	}
	b.Sample(perffiletest.KernelBase+0x104, 0x3010)
	s.Write("perf.data", b.Bytes(t))
	kallsyms := fmt.Sprintf("%x T _text\n%x T named\n%x T _etext\n", uint64(perffiletest.KernelBase), uint64(perffiletest.KernelBase+0x100), uint64(perffiletest.KernelBase+0x200))
	return []string{"report", "-q", "--kallsyms", s.Write("kallsyms", []byte(kallsyms))}
}

func TestColumnsOfAPartlyNamedRecording(t *testing.T) {
	s := testenv.New(t)
	report := writePartlyNamed(t, s)
	for flags, want := range map[string]string{
		"-U --sort sym -g folded":                          "25.00% 25.00% [k] named 25.00% named",
		"-U --sort sym -g none --percentage relative":      "100.00% 100.00% [k] named",
		"-v -U --sort sym -g none --no-children":           fmt.Sprintf("25.00%% %#x [k] named", uint64(perffiletest.KernelBase+0x100)),
		"-v --sort dso -g none --no-children":              "50.00% /none/a/lib.so /none/b/lib.so 25.00% [kernel.kallsyms] 25.00% /none/app",
		"-H -U --sort comm,sym -g folded":                  "25.00% app 25.00% [k] named 25.00% named",
		"-w 1,3 --sort dso -g none --no-children":          "50.00% lib 25.00% [ke 25.00% app",
		"-H --sort comm,dso -g none --percent-limit 30 -n": "100.00% 4 app 50.00% 2 lib.so",
	} {
		if got := strings.Join(strings.Fields(s.Bpfprof(slices.Concat(report, strings.Fields(flags))...)), " "); got != want {
			t.Errorf("%s gives %q, want %q", flags, got, want)
		}
	}
	for flags, cause := range map[string]string{"-w 1,x": `"x" is not a width`, "-H --children": "more than once", "-v --json": "verbose"} {
		if result := s.TryBpfprof(slices.Concat(report, strings.Fields(flags))...); result.Status != 1 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("%s: %+v", flags, result)
		}
	}
}

func TestFlagsBesideSortByProgramTakeEffect(t *testing.T) {
	s := testenv.New(t)
	b := perffiletest.New()
	b.Load(1, "heavy", 0xffffffffc0000000, 0x10)
	b.Load(2, "frequent", 0xffffffffc0001000, 0x10)
	b.Sample(0xffffffffc0001000)
	b.Sample(0xffffffffc0001000)
	b.Event.Attr.Period *= 8
	b.Sample(0xffffffffc0000000)
	s.Write("perf.data", b.Bytes(t))
	for flags, want := range map[string]string{
		"-s prog,sample":                        "20.00% 20.00% 0.00% 2 2 - frequent :100 80.00%",
		"-s prog -F +period":                    "80.00% 80.00% 0.00% 8000 1 - heavy",
		"-s prog -g folded":                     "80.00% 80.00% heavy 80.00% bpf_prog_",
		"-s prog --show-cpu-utilization":        "80.00% 80.00% 80.00% 0.00% heavy",
		"-s prog --show-cpu-utilization --json": `"kernel_percent":80,"user_percent":0,"prog":"heavy"`,
		"-F overhead_sys,prog --json":           `"kernel_percent":20,"user_percent":0,"prog":"frequent"`,
		"-s sym --stdio-color --no-call-graph":  "\x1b[31m",
	} {
		if got := strings.Join(strings.Fields(s.Bpfprof(strings.Fields("report -q "+flags)...)), " "); !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %q in it", flags, got, want)
		}
	}
}
