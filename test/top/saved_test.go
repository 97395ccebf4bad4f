//go:build linux

package top_test

import (
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestBrowsingARecording(t *testing.T) {
	testenv.NeedBPF(t)
	recorded := testenv.New(t)
	recorded.Bpfprof("record", "-N", "-g", "--", testenv.Workload(t), "known", "-for", "400ms")
	path := recorded.Path("perf.data")

	t.Run("report", func(t *testing.T) {
		term := newTerminal(t, testenv.New(t), 200, 60, "$BPFPROF report -n --no-children -i "+path)
		text := recorded.Bpfprof("report", "--stdio", "-n", "--no-children", "-g", "none")
		for _, name := range []string{"known", "known_sub", "known_tail"} {
			row := regexp.MustCompile(`(?m)% +(\d+) +workload +\[bpf\] +\[k\] (bpf_prog_\w{16}_` + name + `) *$`).FindStringSubmatch(text)
			if row == nil {
				t.Fatalf("no row for %s in\n%s", name, text)
			}
			term.await(`% +` + row[1] + ` +workload +\[bpf\] +\[k\] ` + row[2] + `$`)
		}
		term.press("e")
		term.await(`← bpf_test_run`, `← main\.main`)
		term.press("C", "d")
		term.await(`› \[bpf\]`, "known_tail")
		term.awaitGone("[kernel")
		term.press("R")
		term.await("Sorted by Overhead, reversed")
		term.awaitCursor("_known_tail")
		term.press(">", ">")
		term.await("Sorted by Command")
		term.press("/", "nothing like it", "Enter")
		term.await(`Nothing here contains "nothing like it"`)
		term.escape("Nothing here contains")
		term.escape("› [bpf]")
		term.press("3", "H")
		term.await(`▏main\.main`, `▏known_sub`, `self \d+\.\d% +bpf_prog_\w+_known +\[bpf\]`)
		term.press("a")
		term.awaitCursor(known("hot"))
		term.press("q", "q")
		term.awaitRestored(0)
	})

	t.Run("from standard input", func(t *testing.T) {
		term := newTerminal(t, testenv.New(t), 80, 24, `sh -c 'cat `+path+` | $BPFPROF report --sort prog'`)
		term.await("standard input", `tc +known `, known("helper")+`.*→ htab_map_update_elem`)
		term.press("a")
		term.awaitCursor(known("hot"))
		term.press("q", "q")
		term.awaitRestored(0)
	})

	t.Run("a frame drawn during a resize", func(t *testing.T) {
		term := newTerminal(t, testenv.New(t), 200, 60, "$BPFPROF report -i "+path)
		before := term.await("known_sub", "q quit") // which is drawn last
		const lateFrame = "\x1b[1;12r\x1b[2J"       // the scrolling region of the smaller screen
		if err := os.WriteFile(term.variable("pane_tty"), []byte(lateFrame), 0); err != nil {
			t.Fatal(err)
		}
		term.until("the frame", func() bool { return term.variable("scroll_region_lower") == "11" })
		term.signal(syscall.SIGWINCH)
		term.until("the same screen", func() bool { return term.screen() == before })
	})

	t.Run("annotate", func(t *testing.T) {
		term := newTerminal(t, testenv.New(t), 80, 24, "$BPFPROF annotate known_sub -i "+path)
		term.awaitCursor(known("sub"))
		term.press("3", "End")
		term.await("▏known")
		term.press("q")
		term.awaitRestored(0)
	})

	t.Run("notes", func(t *testing.T) {
		s := testenv.New(t)
		whole, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		term := newTerminal(t, s, 80, 24, "$BPFPROF report --comms nobody -i "+s.Write("cut.data", whole[:len(whole)*3/4]))
		term.await(`\(i\): the recording is incomplete`, "No sample passes the filters")
		term.press("i")
		term.await(`whole\s+record\s+in\s+it\s+was\s+used`, "os release")
	})
}
