// Package agenttest runs the agent in the background, for tests in both modules.
package agenttest

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// An Agent is a running bpfprof agent.
type Agent struct {
	t      testing.TB
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start runs the agent on a workload, and returns once it is sampling.
func Start(t testing.TB, s *testenv.Sandbox, workload *testenv.Running, args ...string) *Agent {
	t.Helper()
	return StartUnder(t, s, nil, workload, args...)
}

// StartUnder is Start through a command that ends by executing its arguments.
func StartUnder(t testing.TB, s *testenv.Sandbox, wrapper []string, workload *testenv.Running, args ...string) *Agent {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	a := &Agent{t: t, log: log.Name(), exited: make(chan struct{})}
	line := slices.Concat(wrapper, []string{testenv.Bpfprof(t), "agent", "-p", strconv.Itoa(workload.PID)}, args)
	a.cmd = exec.Command(line[0], line[1:]...)
	a.cmd.Dir, a.cmd.Env, a.cmd.Stdout, a.cmd.Stderr = s.Dir, s.Env, log, log
	if err := a.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = a.cmd.Wait() // Wait reads the status
		close(a.exited)
	}()
	t.Cleanup(a.Kill)
	a.AwaitLog("bpfprof: sampling ")
	return a
}

// FreeAddress returns one for a server that starts later, or starts again. Other sockets
// cannot take it meanwhile, since they are on 127.0.0.1.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// PID returns the agent's process id.
func (a *Agent) PID() int { return a.cmd.Process.Pid }

// Log returns all that the agent has printed.
func (a *Agent) Log() string {
	text, err := os.ReadFile(a.log)
	if err != nil {
		a.t.Fatal(err)
	}
	return string(text)
}

// Await returns once a condition holds. The agent must not end before that.
func (a *Agent) Await(what string, holds func() bool) {
	a.t.Helper()
	deadline := time.After(2 * time.Minute)
	for !holds() {
		select {
		case <-time.After(50 * time.Millisecond):
		case <-deadline:
			a.t.Fatalf("waited in vain for %s:\n%s", what, a.Log())
		case <-a.exited:
			if !holds() {
				a.t.Fatalf("the agent ended before %s:\n%s", what, a.Log())
			}
		}
	}
}

// AwaitLog returns once the agent has printed a text.
func (a *Agent) AwaitLog(text string) {
	a.t.Helper()
	a.Await("the message "+text, func() bool { return strings.Contains(a.Log(), text) })
}

// Totals are the figures of the agent's last line.
type Totals struct{ Samples, Lost, Sent, Dropped int }

var lastLine = regexp.MustCompile(`stopped: (\d+) samples, (\d+) lost(?:; (\d+) batches sent, (\d+) dropped)?\n$`)

// Stop sends SIGTERM, then does what Wait does.
func (a *Agent) Stop() Totals {
	a.t.Helper()
	_ = a.cmd.Process.Signal(syscall.SIGTERM) // Wait tells if it had failed
	return a.Wait()
}

// Wait waits for the agent to end, which it must do successfully.
func (a *Agent) Wait() Totals {
	a.t.Helper()
	a.AwaitLog("bpfprof: stopped: ")
	<-a.exited
	figures := lastLine.FindStringSubmatch(a.Log())
	if figures == nil || !a.cmd.ProcessState.Success() {
		a.t.Fatalf("the agent ended with %v:\n%s", a.cmd.ProcessState, a.Log())
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(figures[i]) // an absent figure is 0
		return n
	}
	return Totals{number(1), number(2), number(3), number(4)}
}

// Kill ends the agent as a crash would.
func (a *Agent) Kill() {
	_ = a.cmd.Process.Kill() // it has usually ended
	<-a.exited
}

var metricsURL = regexp.MustCompile(`http://\S+/metrics`)

// MetricsPage scrapes an agent that was given --metrics.
func (a *Agent) MetricsPage() string {
	a.t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(metricsURL.FindString(a.Log()))
	if err != nil {
		a.t.Fatalf("%v:\n%s", err, a.Log())
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		a.t.Fatalf("scrape: %s, %v", response.Status, err)
	}
	return string(page)
}

// Metrics scrapes the agent, and returns each series by its name with its labels.
func (a *Agent) Metrics() map[string]float64 {
	a.t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(a.MetricsPage()) {
		if i := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[i:]), 64)
			if err != nil {
				a.t.Fatal(err)
			}
			series[line[:i]] = value
		}
	}
	return series
}

// AwaitMetric returns once a series has reached a value.
func (a *Agent) AwaitMetric(series string, least float64) {
	a.t.Helper()
	a.Await(series, func() bool { return a.Metrics()[series] >= least })
}
