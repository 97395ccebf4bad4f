//go:build linux

package top_test

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/app/tui"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestTheTerminalIsRestored(t *testing.T) {
	testenv.NeedSampling(t)
	idle := testenv.New(t).StartWorkload("spin", "-wait")
	for name, leave := range map[string]func(*terminal){
		"q":       func(term *terminal) { term.press("q") },
		"Ctrl-C":  func(term *terminal) { term.press("/", "C-c") },
		"SIGINT":  func(term *terminal) { term.signal(syscall.SIGINT) },
		"SIGTERM": func(term *terminal) { term.signal(syscall.SIGTERM) },
		"SIGHUP":  func(term *terminal) { term.signal(syscall.SIGHUP) },
		"SIGQUIT": func(term *terminal) { term.signal(syscall.SIGQUIT) },
	} {
		t.Run(name, func(t *testing.T) {
			term := newTerminal(t, testenv.New(t), 80, 24, topCommand(idle.PID, "-s sym"))
			term.await("No samples: what top is watching has not been running")
			leave(term)
			term.awaitRestored(0)
		})
	}
	t.Run("a failure to start", func(t *testing.T) {
		term := newTerminal(t, testenv.New(t), 80, 24, topCommand(idle.PID, "--kallsyms missing"))
		term.awaitRestored(1)
		term.await("bpfprof: .*missing")
	})
	t.Run("a failure on the way", func(t *testing.T) {
		s := testenv.New(t)
		stream := s.Bpfprof("record", "-N", "-o", "-", "--", testenv.Workload(t), "spin", "-for", "10ms")
		term := newTerminal(t, s, 80, 24, fmt.Sprintf("env %s=%s %s", failingStream, s.Write("stream", []byte(stream)), os.Args[0]))
		term.await("Programs")
		term.signal(syscall.SIGUSR1)
		term.awaitRestored(1)
		term.await("the recorder broke")
	})
	t.Run("the terminal closes", func(t *testing.T) {
		term := newTerminal(t, testenv.New(t), 80, 24, topCommand(idle.PID, ""))
		term.await("Programs")
		stat := fmt.Sprintf("/proc/%d/stat", term.pid())
		term.tmux("new-window", "sleep 600", ";", "kill-window", "-a")
		term.until("top to end", func() bool {
			state, err := os.ReadFile(stat)
			return err != nil || strings.Contains(string(state), ") Z ")
		})
	})
}

// failingStream names a recording that this binary browses as if it were live,
// until SIGUSR1 makes reading fail. No user can make the real recorder do that.
const failingStream = "BPFPROF_TEST_FAILING_STREAM"

func TestMain(m *testing.M) {
	if path := os.Getenv(failingStream); path == "" {
		m.Run()
	} else if err := browseFailingStream(path); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func browseFailingStream(path string) error {
	recording, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGUSR1)
	stream := top.NewStream()
	go func() {
		endOfRound := []byte{byte(perffile.RecordFinishedRound), 0, 0, 0, 0, 0, 8, 0}
		_, _ = stream.Write(slices.Concat(recording, endOfRound, endOfRound)) // the browser shows whether it was read
		<-broken
		stream.End(errors.New("the recorder broke"))
	}()
	opts := top.LiveOptions{Options: top.Options{Keys: keys.List{keys.Symbol}}, Interval: top.MinInterval, Flush: func() {}}
	live, err := top.NewLive(stream, opts)
	if err != nil {
		return err
	}
	return tui.Run(tui.Options{Profile: live.Profile, Live: &tui.Live{Live: live}})
}
