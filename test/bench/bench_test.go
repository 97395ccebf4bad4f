//go:build linux

package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestAWrongAnswerIsNoticed(t *testing.T) {
	read := func(text string) answer {
		a, err := readAnswer(testenv.New(t).Write("output", []byte(text)), readReport)
		if err != nil {
			t.Fatal(err)
		}
		return a
	}
	ours := read(" 9.00%  5.00%  load  [bpf]  [k] bpf_prog_0123456789abcdef_known\n 2.00%  1.00%  load  load  [.] fn_7\n")
	theirs := read(" 9.00%  5.00%  load  bpf_prog  [k] bpf_prog_fedcba9876543210_known\n 2.00%  1.50%  load  load  [.] fn_7\n")
	if got, want := differences(ours, theirs, 0), []string{"fn_7, column 2: 1.00 against 1.50"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// TestMain lets the test binary serve as the launcher.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == launcherMode {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestRowsAgreeOnASmallRecording(t *testing.T) {
	testenv.NeedBPF(t)
	testenv.Tool(t, "gcc")
	b := bench{
		dir: t.TempDir(), samples: 2000, functions: 100,
		self: tool{"bpfprof", testenv.Bpfprof(t)}, peers: []tool{{"perf-6.12", testenv.Perf612(t)}},
	}
	b.recorder = b.peers[0]
	selected, err := selectRows(strings.Fields("children script annotate-bpf scale-flat"))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range selected {
		if err := b.runRow(r, false); err != nil {
			t.Errorf("%s: %v", r.name, err)
		}
	}
}
