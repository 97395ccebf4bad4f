//go:build linux

package top_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// patience is generous, for loaded machines: a passing test never waits it out.
const patience = 60 * time.Second

// terminal is a command running in a tmux server of its own.
type terminal struct {
	t testing.TB
	*testenv.Sandbox
	tmuxPath string
}

// The script notes the terminal's modes around the command, and outlives it.
const terminalScript = `trap : INT QUIT
stty -g > modes-before
sh -c 'echo $$ > pid; eval "exec $0"' "$1"
status=$?
stty -g > modes-after
echo "exit status $status"
exec sleep 600
`

func newTerminal(t testing.TB, s *testenv.Sandbox, width, height int, command string) *terminal {
	t.Helper()
	s.Env = append(s.Env, "LANG=C.UTF-8", "BPFPROF="+testenv.Bpfprof(t))
	term := &terminal{t, s, testenv.Tool(t, "tmux")}
	config := s.Write("tmux.conf", []byte("set -g status off\nset -s escape-time 0\nset -g default-terminal screen-256color\n"))
	term.tmux("-f", config, "new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height),
		"sh", s.Write("run.sh", []byte(terminalScript)), command)
	t.Cleanup(func() { s.Run(term.tmuxPath, "-S", "tmux.socket", "kill-server") })
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	return term.Output(term.tmuxPath, append([]string{"-u", "-S", "tmux.socket"}, args...)...)
}

func (term *terminal) press(keys ...string) {
	term.t.Helper()
	for _, key := range keys {
		term.tmux("send-keys", key)
	}
}

// escape waits for the key to remove a text. If it were read together with the next key, they would be one, with Alt.
func (term *terminal) escape(removed string) {
	term.t.Helper()
	term.await(regexp.QuoteMeta(removed))
	term.press("Escape")
	term.awaitGone(removed)
}

func (term *terminal) awaitGone(text string) {
	term.t.Helper()
	term.until(fmt.Sprintf("%q to go", text), func() bool { return !strings.Contains(term.screen(), text) })
}

func (term *terminal) screen() string { return term.tmux("capture-pane", "-p") }

func (term *terminal) variable(name string) string {
	return strings.TrimSpace(term.tmux("display-message", "-p", "#{"+name+"}"))
}

func (term *terminal) until(what string, holds func() bool) {
	term.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			term.t.Fatalf("gave up waiting for %s; the screen is:\n%s", what, term.screen())
		}
	}
}

// await returns the first screen that matches all patterns.
func (term *terminal) await(patterns ...string) (screen string) {
	term.t.Helper()
	term.until(fmt.Sprintf("%q", patterns), func() bool {
		screen = term.screen()
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(screen) {
				return false
			}
		}
		return true
	})
	return screen
}

var (
	inReverse = regexp.MustCompile(`\x1b\[(?:\d+;)*7m`)
	attribute = regexp.MustCompile(`\x1b\[[\d;]*m`)
)

// awaitCursor waits for the row in reverse video, below the tabs, to match.
func (term *terminal) awaitCursor(pattern string) {
	term.t.Helper()
	term.until("the cursor on "+pattern, func() bool {
		for _, line := range strings.Split(term.tmux("capture-pane", "-p", "-e"), "\n")[1:] {
			if inReverse.MatchString(line) && regexp.MustCompile(pattern).MatchString(attribute.ReplaceAllString(line, "")) {
				return true
			}
		}
		return false
	})
}

func (term *terminal) read(name string) string {
	content, _ := os.ReadFile(term.Path(name)) // empty until it is written
	return strings.TrimSpace(string(content))
}

func (term *terminal) pid() (pid int) {
	term.t.Helper()
	term.until("the command to start", func() bool { pid, _ = strconv.Atoi(term.read("pid")); return pid > 0 })
	return pid
}

func (term *terminal) signal(s syscall.Signal) {
	term.t.Helper()
	if err := syscall.Kill(term.pid(), s); err != nil {
		term.t.Fatal(err)
	}
}

// awaitRestored waits for the command to end with a status, and checks that it left the terminal as it found it.
func (term *terminal) awaitRestored(status int) {
	term.t.Helper()
	if screen := term.await(`exit status \d+`); !strings.Contains(screen, fmt.Sprintf("exit status %d\n", status)) {
		term.t.Errorf("want exit status %d:\n%s", status, screen)
	}
	if before, after := term.read("modes-before"), term.read("modes-after"); before == "" || before != after {
		term.t.Errorf("the terminal's modes were %q and are %q", before, after)
	}
	if alternate, cursor := term.variable("alternate_on"), term.variable("cursor_flag"); alternate != "0" || cursor != "1" {
		term.t.Errorf("alternate screen %s, cursor visible %s; want 0 and 1", alternate, cursor)
	}
}

// topCommand samples one process alone, and leaves the machine's run statistics off.
func topCommand(pid int, flags string) string {
	return fmt.Sprintf("$BPFPROF top -p %d --no-bpf-stats -d 0.2 %s", pid, flags)
}
