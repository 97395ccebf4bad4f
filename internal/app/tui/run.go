// Package tui is the terminal browser for live and saved profiles. It only draws
// snapshots from package top, and turns keys into queries.
package tui

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/view/annotate"
)

// View is one of the browser's main views.
type View uint8

// The views, in the order of their keys.
const (
	Programs View = iota
	Functions
	Flame
	Maps
	viewCount
)

// Options say what the browser shows.
type Options struct {
	Profile *top.Profile
	Live    *Live  // nil for a saved profile
	Title   string // what was sampled, or the recording's name
	// Info is shown with the notes: a recording's header, for one.
	Info []string

	// The browser opens on the first of Code if there is any, and otherwise on Start.
	Start View
	Code  []EventCode

	Query        top.Query
	Copies       top.Copies
	Measures     hist.Columns     // of the programs view
	Annotation   annotate.Options // with no levels, they are chosen to suit the code
	CallersFirst bool             // in call trees, above the callees
}

// EventCode is code to annotate with the samples of one event.
type EventCode struct {
	Event int
	Code  top.Code
}

// Live connects the browser to a running recorder.
type Live struct {
	*top.Live
	RunStats bool // the kernel's run statistics are on
	// NoPrograms says why the list of programs could be empty.
	NoPrograms string
	// Save writes the recent past as a recording, and returns its name.
	Save func() (string, error)
	// TimeRuns starts timing a program. Its error says why the kernel refuses.
	TimeRuns func(id uint32) (RunTimer, error)
}

// Run shows the browser until the user leaves it, a signal ends it or the live
// profile fails, and restores the terminal. Keys come from the terminal even if
// standard input does not.
func Run(opts Options) error {
	colors := colorProfile()
	b := newBrowser(opts, colors >= colorprofile.ANSI)
	program := tea.NewProgram(b, tea.WithoutSignalHandler(), tea.WithColorProfile(colors), tea.WithFPS(frameRate(opts.Live != nil)))
	b.send = program.Send

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer close(signals)
	defer signal.Stop(signals)
	go func() {
		for range signals {
			program.Send(tea.QuitMsg{})
		}
	}()
	_, err := program.Run()
	if errors.Is(err, syscall.EIO) {
		err = nil // the terminal has been closed
	}
	return errors.Join(b.failure, err)
}

// frameRate is low in a live profile: after each update the renderer wakes for
// half a second of empty frames, which can cost more than the samples do.
func frameRate(live bool) int {
	if live {
		return 11
	}
	return 30
}

// colorProfile goes by the environment alone: detection would run tmux. Without
// colour, bold and reverse video remain.
func colorProfile() colorprofile.Profile {
	if os.Getenv("NO_COLOR") != "" {
		return colorprofile.ASCII
	}
	return max(colorprofile.Env(os.Environ()), colorprofile.ASCII)
}
