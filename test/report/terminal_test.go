package report_test

import (
	"os"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// onTerminal runs a shell command in tmux, with the binary as $B, and returns the screen when it has ended.
func onTerminal(t *testing.T, s *testenv.Sandbox, command string) string {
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
