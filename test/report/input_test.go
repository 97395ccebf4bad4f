package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// inShell runs a shell command with the binary as $B.
func inShell(t *testing.T, s *testenv.Sandbox, command string) testenv.Result {
	t.Helper()
	return s.Run("/bin/sh", "-c", "B=$0; "+command, testenv.Bpfprof(t))
}

func TestAPipeIsTheInput(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	s.Write("other.data", fixtures.TwoEvents(t))
	for command, want := range map[string]struct{ stdout, stderr string }{
		// The producer starts only when it has been told of the wait.
		`mkfifo told; { read -r line <told; echo "$line" >&2; cat other.data; } | "$B" evlist 2>told`: {"page-faults", "name it with -i"},
		`false | "$B" export -o out.html`:        {"", "it is empty; to read a file instead, name it with -i"},
		`echo no recording at all | "$B" report`: {"", "not a perf.data recording"},
		`false | "$B" evlist -i perf.data`:       {"cpu-clock", ""},
		`"$B" evlist </dev/null`:                 {"cpu-clock", ""},
		`"$B" report --comms file:///dev/zero`:   {"", "limit"},
		`false | "$B" evlist -i -`:               {"", "standard input: "},
		`"$B" evlist <other.data`:                {"page-faults", ""},
		`cat other.data | "$B" prog list`:        {"faulty", ""},
		`"$B" prog list <other.data`:             {"faulty", ""},
		`"$B" report -i .`:                       {"", ". is a directory"},
		`"$B" prog list --vmlinux absent`:        {"", "--vmlinux is for a recording"},
	} {
		if r := inShell(t, s, command); !strings.Contains(r.Stdout, want.stdout) || !strings.Contains(r.Stderr, want.stderr) || (r.Status != 0) != (want.stdout == "") {
			t.Errorf("%s: %+v", command, r)
		}
	}
}

func TestProgLeavesOtherInputToItsLoop(t *testing.T) {
	testenv.NeedLinux(t)
	if r := inShell(t, testenv.New(t), `echo next | { "$B" prog show id 4294967295; cat; }`); r.Stdout != "next\n" {
		t.Errorf("%+v", r)
	}
}

func TestAgentChecksItsFlagsBeforeItStarts(t *testing.T) {
	testenv.NeedLinux(t)
	assertRefused(t, testenv.New(t), map[string]string{
		"agent -p 2147483647 --dir parts --kallsyms absent":     "--kallsyms is for --otlp",
		"agent -p 2147483647 --dir parts --keep 999999d":        "--keep takes",
		"agent -p 2147483647 --dir parts --keep 1.5d --label x": "--label needs", // the age is good
	})
}

func TestFiltersThatMatchNothingAreBlamed(t *testing.T) {
	s := testenv.New(t)
	s.Write("perf.data", fixtures.Of(t, programs.Known))
	for _, command := range []string{
		"annotate known --comms absent", "annotate --time 0.1,0.2", "script --prog absent", "report --time 0.1,0.2",
		"export --format folded --time 0.1,0.2", "diff perf.data perf.data --time 0.1,0.2",
	} {
		if r := s.TryBpfprof(strings.Fields(command)...); !strings.Contains(r.Stderr, "passes the filters") {
			t.Errorf("%s: %q", command, r.Stderr)
		}
	}
	if listing := s.Bpfprof("annotate", "known", "--prog", "known_tail"); !strings.Contains(listing, "no samples that pass the filters") {
		t.Errorf("%.300s", listing)
	}
	share := regexp.MustCompile(`[\d.]+% of cpu-clock`)
	all, filtered := s.Bpfprof("annotate", "known_tail"), s.Bpfprof("annotate", "known_tail", "--prog", "known_tail")
	if got, want := share.FindString(filtered), share.FindString(all); got != want || want == "" {
		t.Errorf("with a filter the program has %q, and without %q", got, want)
	}
}
