package report_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestMistakesAreExplained(t *testing.T) {
	s := testenv.New(t)
	if r := s.TryBpfprof("report"); r.Status == 0 || !strings.Contains(r.Stderr, "bpfprof record") {
		t.Errorf("without a recording: %+v", r)
	}
	writeTieFree(t, s)
	s.Write("empty", nil)
	s.Write("notes.txt", []byte("this is not a recording at all"))
	s.Write("cut.data", readFile(t, s.Path("perf.data"))[:300])
	for command, want := range map[string]string{
		"report -i empty":              "it is empty",
		"report -i notes.txt":          "not a perf.data recording",
		"script -i cut.data":           "offset",
		"report -i absent":             "absent",
		"report --kallsyms notes.txt":  "line 1",
		"report --vmlinux notes.txt":   "ELF",
		"report --symfs absent":        "not a directory",
		"report --sort symbol_to":      `no key "symbol_to"`,
		"report -g sideways":           "sideways",
		"report --mem-mode":            "a flag of perf report that bpfprof lacks",
		"report --bogus":               "unknown flag --bogus",
		"report --s":                   "ambiguous",
		"report --sort":                "needs a value",
		"report --pid x":               "not a number",
		"report --time 2,1":            "ends before it starts",
		"report --time 60%/2":          "60%/2",
		"report --csv -g graph":        "CSV cannot hold",
		"report --tui":                 "terminal",
		"script -F ip,+sym":            "mixes",
		"script -F addr":               "record with -d",
		"script -F insn":               `no field "insn"`,
		"script flamegraph.py":         "--json",
		"trace true":                   "a perf command that bpfprof lacks",
		"reprot":                       "report",
		"report perf.data":             "bpfprof report -i perf.data",
		"script perf.data":             "bpfprof script -i perf.data",
		"annotate perf.data":           "bpfprof annotate -i perf.data",
		"evlist cycles":                "takes no argument",
		"report --kernel-symbols both": "kallsyms or vmlinux",
	} {
		if r := s.TryBpfprof(strings.Fields(command)...); r.Status == 0 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: status %d, %q; want an error with %q", command, r.Status, r.Stderr, want)
		}
	}
}

func TestPerfsSpellings(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	want := s.Bpfprof("report", "--no-children", "--call-graph=flat,1", "--show-nr-samples", "--sort=symbol", "--input=perf.data")
	if got := s.Bpfprof("report", "--no-child", "-g", "flat,1", "-ns", "sym", "-iperf.data"); got != want {
		t.Errorf("got:\n%.500s\nwant:\n%.500s", got, want)
	}
}

func TestTimeSlicesShareOutAllSamples(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	var joined string
	for _, slice := range []string{"25%", "25%/2", "50%-60%,60%-100%"} {
		joined += s.Bpfprof("script", "-G", "--time", slice)
	}
	if joined != s.Bpfprof("script", "-G") {
		t.Errorf("the slices have %d of 3000 samples", len(lines(joined)))
	}
}

func TestStandardInputAndClosedPipes(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	want := s.Bpfprof("script")
	if err := os.Rename(s.Path("perf.data"), s.Path("other.data")); err != nil {
		t.Fatal(err)
	}
	for _, script := range []string{`cat other.data | "$0" script`, `"$0" script -i - <other.data`} {
		if got := s.Output("/bin/sh", "-c", script, testenv.Bpfprof(t)); got != want {
			t.Errorf("%s prints %d bytes, want %d", script, len(got), len(want))
		}
	}
	for _, command := range []string{"script", "report -g fractal,0"} {
		r := s.Run("/bin/sh", "-c", `{ "$0" $1 -i other.data --kallsyms kallsyms; echo "status $?" >&2; } | head -n 1`, testenv.Bpfprof(t), command)
		if r.Stderr != "status 0\n" {
			t.Errorf("%s into a closed pipe: %q", command, r.Stderr)
		}
	}
}

func TestAnotherUsersFileNeedsForce(t *testing.T) {
	testenv.NeedRoot(t)
	s := testenv.New(t)
	writeTieFree(t, s)
	if err := os.Chown(s.Path("perf.data"), 12345, 12345); err != nil {
		t.Fatal(err)
	}
	if r := s.TryBpfprof("report"); r.Status == 0 || !strings.Contains(r.Stderr, "use -f") || !strings.Contains(s.Bpfprof("report", "-f"), "first") {
		t.Errorf("%+v", r)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "=1,\"\x1b[2J\n</script>"
	s := testenv.New(t)
	b := perffiletest.New()
	b.Event.Name, b.Header.Hostname = name, name
	b.Add(perffile.Comm{PID: b.PID, TID: b.PID, Name: name}, perffile.Mmap{Mode: perffile.ModeUser, PID: b.PID, TID: b.PID, Len: 0x1000, Prot: 5, Path: "/" + name})
	b.Load(1, name, 0xffffffffc0000000, 0x10)
	b.Sample(0xffffffffc0000000, 0x10)
	s.Write("perf.data", b.Bytes(t))
	for _, command := range []string{"report --header", "report --sort prog", "report --stats", "report --csv", "report --json", "evlist",
		"script -F +prog,+srcline --show-bpf-events --show-task-events --show-mmap-events", "script --json"} {
		if r := s.TryBpfprof(strings.Fields(command)...); r.Status != 0 || strings.Contains(r.Stdout+r.Stderr, "\x1b") || !strings.Contains(r.Stdout, "[2J") {
			t.Errorf("%s: %q %q", command, r.Stdout, r.Stderr)
		}
	}
	table, err := csv.NewReader(strings.NewReader(s.Bpfprof("report", "--csv", "--no-children", "--sort", "comm"))).ReadAll()
	if cell := `'=1,"\x1b[2J\x0a</script>`; err != nil || !slices.Equal(table[1], []string{cell, "100.00", cell}) {
		t.Errorf("CSV %q, error %v", table, err)
	}
	var sample struct {
		Comm, Prog, IP string
		Stack          []struct{ DSO string }
	}
	err = json.Unmarshal([]byte(s.Bpfprof("script", "--json")), &sample)
	if err != nil || sample.Comm != name || sample.Prog != name || sample.IP != "0xffffffffc0000000" || sample.Stack[1].DSO != "/"+name {
		t.Errorf("JSON %+v, error %v", sample, err)
	}
}

// Whatever is done to a recording, the answer is samples or an error, and never an empty success.
func TestDamagedFiles(t *testing.T) {
	s := testenv.New(t)
	random := rand.New(rand.NewPCG(9, 9))
	original := readFile(t, "testdata", "format-1.data")
	for i := range 40 {
		data := bytes.Clone(original)
		for range 1 + random.IntN(20) {
			at := random.IntN(len(data) >> random.IntN(8))
			copy(data[at:], bytes.Repeat([]byte{[]byte{0, 0xff, byte(at)}[random.IntN(3)]}, 1+random.IntN(8)))
		}
		s.Write("perf.data", data)
		r := s.Run("/bin/sh", "-c", `ulimit -d 2000000; exec "$0" report --sort srcline`, testenv.Bpfprof(t))
		if r.Status > 1 || r.Status == 1 && r.Stderr == "" || r.Status == 0 && !strings.Contains(r.Stdout, "# Samples") {
			t.Errorf("damage %d: status %d, %q", i, r.Status, r.Stderr)
		}
	}
}

func TestCommandsThatReadOnlyTheHeaderNoticeACut(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	whole := readFile(t, s.Path("perf.data"))
	s.Write("cut.data", whole[:len(whole)/2])
	for _, command := range []string{"evlist", "buildid-list", "buildid-list -H", "report --header-only", "script --header-only"} {
		r := s.TryBpfprof(append(strings.Fields(command), "-i", "cut.data")...)
		if r.Status != 0 || r.Stdout == "" || strings.Count(r.Stderr, "incomplete") != 1 || !strings.Contains(r.Stderr, "at offset") {
			t.Errorf("%s: %+v", command, r)
		}
	}
}

func TestDamagedBundleGivesAnOffset(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	s.Bpfprof("archive", "-o", "bundle")
	bundle := readFile(t, s.Path("bundle"))
	half := len(bundle) / 2
	s.Write("cut", bundle[:half])
	bundle[half] ^= 0xff
	s.Write("damaged", bundle)
	for file, want := range map[string]string{"cut": fmt.Sprintf("cut off at offset %d", half), "damaged": " offset "} {
		if r := s.TryBpfprof("report", "-i", file); r.Status != 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("%s: status %d, %q; want an error with %q", file, r.Status, r.Stderr, want)
		}
	}
}

func TestWhatWasNotRecordedIsExplained(t *testing.T) {
	s := testenv.New(t)
	b := perffiletest.New()
	b.Event.Attr.SampleType &^= perffile.SampleCPU
	b.Sample(0x1000)
	s.Write("perf.data", b.Bytes(t))
	for command, cure := range map[string]string{"report --sort cpu": "--sample-cpu", "report --sort cgroup": "--all-cgroups", "script --cpu 0": "--sample-cpu"} {
		if r := s.TryBpfprof(strings.Fields(command)...); !strings.Contains(r.Stderr, cure) || (r.Status != 0) != strings.Contains(command, "--cpu") {
			t.Errorf("%s: %+v", command, r)
		}
	}
	if r := inShell(t, s, `cat perf.data | "$B" script -i - -C 0`); r.Status != 1 || !strings.Contains(r.Stderr, "--sample-cpu") {
		t.Errorf("from a pipe: %+v", r)
	}
}
