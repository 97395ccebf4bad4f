package report_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// onTerminal runs a shell command in tmux, with the binary as $B, and returns the screen when it has ended.
func onTerminal(t *testing.T, s *testenv.Sandbox, command string) string {
	t.Helper()
	return whileOnTerminal(t, s, command, func(func(...string) string) {})
}

// inBrowser presses the keys of each step and awaits its text. It returns the screen after the browser.
func inBrowser(t *testing.T, s *testenv.Sandbox, command string, steps ...browserStep) string {
	t.Helper()
	return whileOnTerminal(t, s, command, func(tmux func(...string) string) {
		for _, step := range steps {
			tmux(append([]string{"send-keys"}, step.keys...)...)
			for deadline := time.Now().Add(time.Minute); !strings.Contains(tmux("capture-pane", "-p"), step.text); time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%s: no %q in:\n%s", command, step.text, tmux("capture-pane", "-p"))
				}
			}
		}
		tmux("send-keys", "C-c")
	})
}

type browserStep struct {
	text string
	keys []string
}

func shows(text string, afterKeys ...string) browserStep { return browserStep{text, afterKeys} }

func whileOnTerminal(t *testing.T, s *testenv.Sandbox, command string, act func(tmux func(...string) string)) string {
	t.Helper()
	sockets, err := os.MkdirTemp("", "tmux") // a test's own directory may be too long a name for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	program, socket := testenv.Tool(t, "tmux"), sockets+"/s"
	tmux := func(args ...string) string { return s.Output(program, append([]string{"-S", socket}, args...)...) }
	tmux("new-session", "-d", "-x", "120", "-y", "50", "-c", s.Dir, "/bin/sh", "-c",
		`B=$0; `+command+`; "$1" -S "$2" wait-for -S ended; read -r _`, testenv.Bpfprof(t), program, socket)
	defer tmux("kill-server")
	act(tmux)
	tmux("wait-for", "ended")
	return tmux("capture-pane", "-p", "-e")
}

func TestTerminalGetsAPagerAndColour(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	const report = ` report --stdio --sort comm -g none`
	for _, c := range []struct {
		command      string
		paged, color bool
	}{
		{`"$B"` + report, true, true},
		{`NO_COLOR=1 "$B" --no-pager` + report, false, false},
		{`"$B"` + report + ` | cat`, false, false},
	} {
		screen := onTerminal(t, s, `export PAGER='sed s/^/paged:/'; `+c.command)
		if !strings.Contains(screen, "second thread") || strings.Contains(screen, "paged:") != c.paged || strings.Contains(screen, "\x1b[31m") != c.color {
			t.Errorf("%s:\n%s", c.command, screen)
		}
	}
}

func TestAFailingPagerIsAnError(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	screen := onTerminal(t, s, `for PAGER in ./kallsyms ./absent false; do export PAGER; "$B" report --stdio; echo "status=$?"; done
		"$B" --no-pager prog list -i perf.data --csv; echo "unpaged=$?"`)
	if strings.Count(screen, "use --no-pager\nstatus=1") != 3 || !strings.Contains(screen, "unpaged=0") {
		t.Error(screen)
	}
}

func TestFlagsChooseBetweenTextAndBrowser(t *testing.T) {
	s := testenv.New(t)
	writeTieFree(t, s)
	screen := onTerminal(t, s, `export PAGER='sed -n 1s/^/paged:/p'
		for flags in '-g folded,count' '-g flat' '-g fractal' --no-tui '--stdio-color never'; do "$B" report $flags --kallsyms kallsyms; done`)
	if strings.Count(screen, "paged:#") != 5 {
		t.Error(screen)
	}
	assertRefused(t, s, map[string]string{
		"report --tui -g folded": "are for text", "report --tui -t,": "exclude each other", "report --json -I": "exclude each other",
		"report --csv -I": "exclude each other", "annotate --tui": "needs a terminal", "annotate --tui --json": "exclude each other",
	})
}

func TestTheBrowserFollowsReportsFlags(t *testing.T) {
	s := testenv.New(t)
	s.Write("perf.data", fixtures.Of(t, programs.Known))
	after := inBrowser(t, s, `"$B" report --tui --header -F sample,cpu,sym`, shows("Samples"), shows("--sample-cpu", "i"))
	if !strings.Contains(after, "# ========") {
		t.Errorf("no header in:\n%s", after)
	}
	inBrowser(t, s, `"$B" report -M intel --no-children _known_tail`, shows("known_tail"), shows("[ ] assembly", "a"), shows("rdx,rdi", "a"))
}

func TestTopTakesHowToShowCallGraphs(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	top := fmt.Sprintf("top --no-bpf-stats -p %d --call-graph ", s.StartWorkload("known", "-for", "0").PID)
	inBrowser(t, s, `"$B" `+top+"fp,graph,0.5,caller -d 0.2 -s sym", shows("known"))
	assertRefused(t, s, map[string]string{top + "dwarf,512,graph": "give just dwarf,512", top + "fp,folded": "whole trees", top + "fp,sideways": "sideways"})
}
