package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/model/ident"
)

// hint is a key in the bottom line.
type hint struct{ key, meaning string }

// View returns the screen.
func (b *browser) View() tea.View {
	if !b.unchanged {
		b.drawn = b.draw()
	}
	return b.drawn
}

// draw puts the current page between the lines that all pages share.
func (b *browser) draw() tea.View {
	var lines []string
	if b.width > 0 && len(b.summary.Events) > 0 {
		head, foot := b.head(), b.foot()
		const leastBody = 3
		if b.height < len(head)+len(foot)+leastBody {
			head, foot = nil, foot[len(foot)-1:]
		}
		height := max(b.height-len(head)-len(foot), 1)
		body := b.page().draw(b, height)
		body = append(body, make([]string, height)...)[:height]
		lines = slices.Concat(head, body, foot)
		lines = lines[:min(len(lines), b.height)]
	} else if b.slow {
		lines = []string{bold.text(" Working…")}
	}
	for i := range lines {
		lines[i] = clip(lines[i], b.width)
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

func (b *browser) head() []string {
	event := b.summary.Events[b.Query.Event]
	cost, choice := " "+bold.text(event.Text()), ""
	if events := b.events(); len(events) > 1 {
		choice = fmt.Sprintf(" (Tab: %d/%d)", slices.Index(events, b.Query.Event)+1, len(events))
	}
	samples := b.summary.SamplesText(b.Query.Event, roomBeside(cost, b.width)-len(choice)-1) + choice
	totals := spread(cost, ink(either(b.summary.Lost > 0, string(hot), "")).text(samples)+" ", b.width)
	if b.starting() {
		totals = " Sampling…"
	}
	tabs, state, title := b.tabs(), b.state(), plain.text(b.Title)+" "
	if b.Live == nil { // a path, whose end says most
		title = clipLeft(title, roomBeside(tabs, b.width))
	}
	lines := []string{spread(tabs, state+title, b.width), totals}
	if b.Live != nil && b.Live.RunStats && !b.ended {
		lines = append(lines, " "+faint.text(b.summary.RunStatsText()))
	}
	return append(lines, b.breadcrumbs())
}

// events returns the indexes of the events that Tab goes through.
func (b *browser) events() (indexes []int) {
	for i, e := range b.summary.Events {
		if !e.Unsampled {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// starting reports whether a live profile's first interval is still under way.
func (b *browser) starting() bool { return b.Live != nil && b.summary.Span == 0 }

func (b *browser) tabs() string {
	var s string
	for view, name := range []string{"Programs", "Functions", "Flame", "Maps"} {
		if current := b.page().base(); current.view == View(view) && !current.overlay {
			s += selected.text(fmt.Sprintf(" %d %s ", view+1, name))
		} else {
			s += " " + accent.text(strconv.Itoa(view+1)) + " " + name + " "
		}
	}
	return s
}

func (b *browser) state() string {
	switch {
	case b.ended:
		return hot.text("ENDED") + "  "
	case b.paused:
		return hot.text("PAUSED") + "  "
	}
	return ""
}

// breadcrumbs shows the steps to the current page, and its filter.
func (b *browser) breadcrumbs() string {
	var steps []string
	if zoom := b.pages[0].base().zoom; zoom.HideKernel || zoom.HideUser {
		steps = append(steps, either(zoom.HideKernel, "user", "kernel"))
	}
	for _, p := range b.pages {
		if label := p.base().label; label != "" && (len(steps) == 0 || steps[len(steps)-1] != label) {
			steps = append(steps, label)
		}
	}
	var s string
	for _, step := range steps {
		s += " › " + ident.Shorten(step, b.width*2/3)
	}
	if search := b.page().base().search; search != "" {
		s += " " + accent.text("/"+search)
	}
	return clipLeft(s, b.width)
}

func (b *browser) foot() []string {
	var lines []string
	_, isText := b.page().(*textPage)
	switch notes := b.summary.Notes; {
	case b.slow:
		lines = []string{bold.text(" Working…")}
	case b.message != "":
		lines = []string{" " + bold.text(b.message)}
	case len(notes) > 0 && !isText:
		count := either(len(notes) == 1, "Note (i):", fmt.Sprintf("%d notes (i):", len(notes)))
		lines = []string{" " + hot.text(count) + " " + plain.text(notes[0])}
	default:
		lines = []string{""}
	}
	if b.typing {
		return append(lines, " "+accent.text("/")+plain.text(b.page().base().search)+reverse.text(" ")+faint.text("  Enter keeps it, Esc clears it"))
	}
	return append(lines, b.keyLine())
}

// keyLine lists as many keys as fit. The ways to help and out always do.
func (b *browser) keyLine() string {
	last := []hint{{"?", "keys"}, {"q", "quit"}}
	if len(b.pages) > 1 {
		last[1] = hint{"Esc", "back"}
	}
	hints := b.page().hints()
	if b.Live != nil {
		at := min(len(hints), 3)
		hints = slices.Insert(hints, at, hint{"f", either(b.paused, "resume", "pause")}, hint{"w", "save"})
	}
	for ; ; hints = hints[:len(hints)-1] {
		var s string
		for _, h := range slices.Concat(hints, last) {
			s += " " + (bold + ";" + accent).text(h.key) + " " + h.meaning + " "
		}
		if ansi.StringWidth(s) <= b.width || len(hints) == 0 {
			return s
		}
	}
}

// whyNoSamples explains a view that has nothing to show.
func (b *browser) whyNoSamples() string {
	current := b.page().base()
	switch sampled := b.summary.Events[b.Query.Event].Samples > 0; {
	case b.starting():
		return "Waiting for the first samples."
	case current.zoom.InProgram():
		return "No sample is in this program. It did not run, ran too briefly, or ran where this event cannot interrupt it. Press a for its code."
	case sampled && current.zoom != top.Zoom{}:
		return "No sample is left by this zoom. Esc widens it; K and U show kernel and user code again."
	case sampled:
		return "No sample passes the filters on the command line."
	case len(b.events()) > 1:
		return "This event has no samples. Tab goes to the next."
	case b.Live != nil:
		return "No samples: what top is watching has not been running, or the event has not occurred."
	}
	return "The recording has no samples. Record for longer, or with a higher -F."
}

func noMatch(search string) string {
	return "Nothing here contains \"" + search + "\". Esc clears the filter."
}

func threadLabel(t top.Thread) string {
	if t.AnyTID {
		return "threads named " + t.Comm
	}
	return fmt.Sprintf("thread %s(%d)", t.Comm, t.TID)
}
