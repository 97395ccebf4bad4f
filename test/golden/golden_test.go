// Package golden pins what every reading command prints for a few committed recordings.
package golden

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// commands has the command lines of each golden file. An empty --symfs keeps this machine's binaries out.
var commands = map[string][]string{
	"report": {
		"report -i flows.data", "report -i flows.data --no-children -g none -n", "report -i flows.data --json -g none",
		"report -i flows.data --json --no-children -g graph,5 --percent-limit 5", "report -i flows.data --csv -s pid,srcline",
		"report -i flows.data -H -s comm,prog,sym -g none", "report -i flows.data -g fractal,5,callee,srcline --percent-limit 5",
		"report -i flows.data -g folded,2,count --no-children -s sym", "report -i flows.data -t , -g none -F overhead,sample,sym",
		"report -i flows.data -v -g none -w 12,12,4,10 --show-cpu-utilization", "report -i flows.data --header-only",
		"report -i known.data -s tgid,srcfile -g none --no-children --stdio-color always --prog known",
		"report -i known.data -s comm,prog_id -g none --json", "report -i known.data --stats", "report -i events.data --group",
	},
	"programs": {
		"report -i known.data -s prog", "report -i known.data -s prog --json", "report -i known.data -s prog_id,sample --csv",
		"report -i known.data -s prog -n -t ;", "report -i events.data -s prog",
		"prog list -i known.data", "prog list -i known.data --csv", "prog list -i known.data --json",
	},
	"script": {
		"script -i flows.data", "script -i flows.data --json", "script -i flows.data -G -F +srcline,+prog --show-bpf-events",
		"evlist -v -i flows.data", "buildid-list -i flows.data",
	},
	"annotate": {"annotate -i flows.data", "annotate -i flows.data --json", "annotate -i known.data known --show source"},
	"diff": {
		"diff known.data rebuilt.data", "diff known.data rebuilt.data --by line --fail-above 2", "diff known.data rebuilt.data --by program --json",
		"diff known.data rebuilt.data --by line --csv --prog known", "diff known.data rebuilt.data --by object", "diff known.data rebuilt.data --by command --json",
	},
	"export": {
		"export -i flows.data --format folded", "export -i known.data -i rebuilt.data --format folded --prog known_tail",
		"export -i flows.data --format pprof", "export -i events.data --format pprof", "export -i events.data --format firefox",
		"export -i flows.data --format firefox",
	},
}

func TestOutputIsAsPinned(t *testing.T) {
	flows, err := os.ReadFile(testenv.Root(t, "test", "report", "testdata", "format-1.data"))
	if err != nil {
		t.Fatal(err)
	}
	s := testenv.New(t)
	s.Write("flows.data", flows)
	s.Write("known.data", fixtures.Of(t, programs.Known))
	s.Write("rebuilt.data", fixtures.Of(t, programs.Rebuilt))
	s.Write("events.data", fixtures.TwoEvents(t))
	s.Write("empty/.keep", nil)
	for name, lines := range commands {
		var got strings.Builder
		for _, line := range lines {
			got.WriteString(transcript(t, s, line))
		}
		path := filepath.Join("testdata", name+".txt")
		if *update {
			if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got.String(), "\n")); diff != "" {
			t.Errorf("%s differs; if that is meant, run 'go test ./test/golden -update' (-want +got):\n%s", path, diff)
		}
	}
}

// transcript runs a command, and returns it with what it printed.
func transcript(t *testing.T, s *testenv.Sandbox, line string) string {
	args := strings.Fields(line)
	if command := args[0]; command != "prog" && command != "evlist" && command != "buildid-list" {
		args = append(args, "--symfs", "empty")
	}
	r := s.TryBpfprof(args...)
	output := r.Stdout
	switch {
	case strings.Contains(line, "pprof"):
		p, err := profile.ParseData([]byte(output))
		if err != nil {
			t.Fatalf("%s: %v\n%s", line, err, r.Stderr)
		}
		p.TimeNanos = 0 // which String writes in the local time zone
		output = p.String()
	case strings.HasPrefix(output, "{") && args[0] != "script":
		output = strings.ReplaceAll(output, "},{", "},\n{")
	}
	return fmt.Sprintf("$ bpfprof %s\n%s%sexit status %d\n\n", line, abridged(output), r.Stderr, r.Status)
}

// abridged keeps the start of a long output, and pins the rest by its hash.
func abridged(output string) string {
	const most = 4000
	if len(output) <= most {
		return output
	}
	end := strings.LastIndexByte(output[:most], '\n') + 1
	return fmt.Sprintf("%s[%d bytes in all, with the SHA-256 %x]\n", output[:end], len(output), sha256.Sum256([]byte(output)))
}
