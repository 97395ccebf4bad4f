//go:build linux

package top_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func known(marker string) string { return regexp.QuoteMeta(programs.Known.Position(marker)) }

func TestFromStartToTheHotLine(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("known", "-for", "0", "-wait")
	term := newTerminal(t, s, 80, 24, topCommand(w.PID, "-F 4000"))
	term.await("own no BPF program")

	w.Release()
	term.await(`tc +known +workload`, fmt.Sprintf(`owner workload\(%d\)`, w.PID), `tc +known_tail`, `BPF \d+\.\d% = `, `0 lost`, known("hot")+` +SPIN\(x, 1500\)`)
	term.awaitCursor(`tc +known `)
	term.press("Enter")
	term.await(`› known$`, `\[bpf\] +\[k\] known_sub`, `\[kernel.kallsyms\] +\[k\] htab_map_update_elem`)
	term.press("+")
	term.await(`→ known_sub`)
	term.press("Enter")
	term.awaitCursor(`\d% +` + known("hot"))

	term.press("/", "@call_sub", "Enter", "Enter")
	term.await(`› known › \S*known_sub`)
	term.awaitCursor(known("sub"))
	term.press("b")
	term.await(`\[x\] bytecode`, `\(\w\w\) r\d`)
	term.press("a", "s", "b")
	term.await(`\[ \] source +\[ \] bytecode +\[x\] assembly`, `\b(xor|eor)\b`)

	term.press("w")
	saved := regexp.MustCompile(`perf\.data\.\d{16}`).FindString(term.await(`Saved the last half minute as perf\.data\.\d{16}`))
	if out := s.Bpfprof("annotate", "--stdio", "-i", saved, "known"); !strings.Contains(out, programs.Known.Position("hot")) {
		t.Errorf("the saved recording lacks the hot line:\n%s", out)
	}

	term.press("1")
	w.Stop()
	term.await("ENDED")
	term.press("/", "known_tail", "Enter", "a")
	term.await(`known_tail +tc +id \d+`)
	term.press("q", "q")
	term.awaitRestored(0)
	term.await("saved " + saved)
}

func TestAProgramThatHasGoneOpens(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("churn", "-for", "0", "-life", "50ms", "-pause", "50ms")
	term := newTerminal(t, s, 200, 60, topCommand(w.PID, ""))
	term.await(`\d% .* brief_\d+ \(gone\)`)
	term.press("/", "gone", "Enter", "a")
	term.await(`brief_\d+ +tc +id \d+`, `\d% +brief\.bpf\.c:\d+ +SPIN`)
}

func TestPauseHoldsTheScreen(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	term := newTerminal(t, s, 80, 24, topCommand(s.StartWorkload("spin", "-for", "0").PID, "-n -s sym"))
	term.await(`main\.spin`)
	term.press("f", "F", "F")
	paused := term.await("PAUSED", "Shares are of all samples")
	time.Sleep(time.Second)
	if now := term.screen(); now != paused {
		t.Errorf("paused at\n%s\nbut now it shows\n%s", paused, now)
	}
	counts := regexp.MustCompile(`\d+ +\[\.\] main\.spin`)
	term.press("f")
	term.until("new counts", func() bool { return counts.FindString(term.screen()) != counts.FindString(paused) })
}

func TestResizeAndNoColor(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("known", "-for", "0")
	term := newTerminal(t, s, 200, 60, "env NO_COLOR=yes "+topCommand(w.PID, "-g"))
	term.await(known("hot"))
	for _, size := range [][2]int{{20, 5}, {80, 24}, {200, 60}} {
		term.tmux("resize-window", "-x", strconv.Itoa(size[0]), "-y", strconv.Itoa(size[1]))
		term.until("the keys in the last line", func() bool {
			lines := strings.Split(term.screen(), "\n")
			return len(lines) > size[1] && strings.Contains(lines[size[1]-1], "q quit")
		})
	}
	for key, shown := range map[string]string{"1": known("hot"), "2": `main\.useCPU`, "3": `\[known +\]?`} {
		term.press(key)
		term.await(shown)
		if screen := term.tmux("capture-pane", "-p", "-e"); regexp.MustCompile(`\x1b\[(\d+;)*[34][0-8][;m]`).MatchString(screen) {
			t.Errorf("view %s has colour: %q", key, screen)
		}
	}
}

func TestEscapeSequencesAreShownNotObeyed(t *testing.T) {
	testenv.NeedSampling(t)
	s := testenv.New(t)
	binary, err := os.ReadFile(testenv.Workload(t))
	if err != nil {
		t.Fatal(err)
	}
	// The new symbol is as long as the old, so that the tables stay valid.
	hostile := s.Write("\x1b]2;pwned\a", []byte(strings.ReplaceAll(string(binary), "main.spin\x00", "m\x1b[2J\x1b[Hn\x00")))
	if err := os.Chmod(hostile, 0o700); err != nil {
		t.Fatal(err)
	}
	workload := s.Command(hostile, "spin", "-for", "0")
	if err := workload.Start(); err != nil {
		t.Fatal(err)
	}
	term := newTerminal(t, s, 200, 60, topCommand(workload.Process.Pid, "-g -s comm,dso,sym"))
	name, symbol := regexp.QuoteMeta(`\x1b]2;pwned\x07`), regexp.QuoteMeta(`m\x1b[2J\x1b[Hn`)
	term.await(name + " +" + name + ` +\[\.\] ` + symbol)
	term.press("t", "d")
	term.await("› threads named " + name + " › " + name)
	term.press("3")
	term.await("▏" + symbol)
	term.press("H", "a")
	term.await("^ " + symbol + " +" + name)
	if title := term.variable("pane_title"); strings.Contains(title, "pwned") {
		t.Errorf("the terminal's title became %q", title)
	}
	out := s.Bpfprof("top", "-p", strconv.Itoa(workload.Process.Pid), "--no-bpf-stats", "-d", "0.4", "--iterations", "2")
	if strings.ContainsAny(out, "\x1b\a") {
		t.Errorf("the text has control characters: %q", out)
	}
}
