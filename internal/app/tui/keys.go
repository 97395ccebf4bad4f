package tui

import (
	"slices"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/model/keys"
)

func (b *browser) press(msg tea.KeyPressMsg) {
	key, current := msg.String(), b.page()
	b.message = ""
	switch {
	case b.typing:
		b.edit(msg)
	case current.press(b, key) || b.pressLive(key):
	case key == "esc" && current.base().search != "":
		current.base().search = ""
		current.searched()
	case key == "esc" || key == "left" || key == "backspace" || key == "q" && current.base().overlay && len(b.pages) > 1:
		b.pop()
	case key == "q" || key == "Q":
		b.queued, b.commands = nil, append(b.commands, tea.Quit)
	default:
		b.pressCommon(key)
	}
}

func (b *browser) pressCommon(key string) {
	current := b.page().base()
	switch key {
	case "ctrl+z":
		b.commands = append(b.commands, tea.Suspend)
	case "ctrl+l":
		b.repaint()
	case "?", "h", "f1":
		b.showText("Keys", func(top.Summary) []string { return keyHelp(b.Live != nil) })
	case "i":
		name := b.page().nameAtCursor()
		b.showText("Notes", func(s top.Summary) []string { return information(s, name, b.Info) })
	case "/":
		b.typing, current.search = true, ""
		b.page().searched()
	case "1", "2", "3", "4":
		b.switchTo(View(key[0] - '1'))
	case "tab":
		b.cycle(1)
	case "shift+tab":
		b.cycle(-1)
	case "F":
		b.Query.Relative, b.outdated = !b.Query.Relative, true
		b.message = either(b.Query.Relative, "Shares are of the samples shown", "Shares are of all samples")
	}
}

func (b *browser) pressLive(key string) bool {
	if b.Live == nil {
		return false
	}
	switch key {
	case "f":
		b.paused = !b.paused
		b.Live.Pause(b.paused)
	case "z":
		b.Query.Recent, b.outdated = !b.Query.Recent, true
		b.message = either(b.Query.Recent, "Showing the last interval alone", "Showing earlier intervals too, with decay")
	case "w":
		b.message = "Saving…"
		b.commands = append(b.commands, func() tea.Msg {
			name, err := b.Live.Save()
			if err != nil {
				return saved{err.Error()}
			}
			return saved{"Saved the last half minute as " + name}
		})
	default:
		return false
	}
	return true
}

func (b *browser) edit(msg tea.KeyPressMsg) {
	const longest = 200
	search := &b.page().base().search
	switch msg.Keystroke() {
	case "enter":
		b.typing = false
		return
	case "esc":
		b.typing, *search = false, ""
	case "ctrl+u":
		*search = ""
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(*search)
		*search = (*search)[:len(*search)-size]
	default:
		if msg.Text == "" || len(*search)+len(msg.Text) > longest {
			return
		}
		*search += msg.Text
	}
	b.page().searched()
}

// cycle goes through the events as perf does or, with only one, through the views.
func (b *browser) cycle(step int) {
	const views = int(viewCount)
	switch events := b.events(); {
	case len(events) < 2:
		b.switchTo(View((int(b.page().base().view) + views + step) % views))
	case !b.page().base().overlay:
		at := slices.Index(events, b.Query.Event)
		b.Query.Event, b.outdated = events[(at+len(events)+step)%len(events)], true
	}
}

// switchTo shows another view of the same samples.
func (b *browser) switchTo(view View) {
	leaves := func(p *pageBase) bool {
		return p.overlay || view == Programs && (p.zoom.InProgram() || p.zoom.Object != "")
	}
	for len(b.pages) > 1 && leaves(b.page().base()) {
		b.pop()
	}
	switch current := b.page().base(); {
	case current.overlay:
		b.push(b.newPage(view, current.zoom), "")
	case current.view != view:
		for len(b.pages) > 1 && b.page().base().view == Flame && b.pages[len(b.pages)-2].base().zoom == current.zoom && !b.pages[len(b.pages)-2].base().overlay {
			b.pop() // out of the flame graph's own zooms
		}
		next := b.newPage(view, current.zoom)
		next.base().label = b.page().base().label
		b.pages[len(b.pages)-1], b.outdated = next, true
	}
}

// pressZoom handles the keys that narrow a view to the object or thread of a
// frame. As in perf, pressing one again zooms out.
func (b *browser) pressZoom(key string, frame *top.Frame, thread top.Thread) bool {
	current := b.page().base()
	zoom := current.zoom
	var label string
	switch {
	case key == "d" && zoom.Object != "":
		zoom.Object, label = "", "all objects"
	case key == "d" && frame != nil:
		zoom.Object, label = frame.Object, frame.Object
	case key == "t" && zoom.Thread != top.Thread{}:
		zoom.Thread, label = top.Thread{}, "all threads"
	case key == "t" && thread != top.Thread{}:
		zoom.Thread, label = thread, threadLabel(thread)
	case key == "k" || key == "U":
		zoom.HideUser, zoom.HideKernel, label = !zoom.HideUser, false, either(zoom.HideUser, "kernel and user", "kernel")
	case key == "K":
		zoom.HideKernel, zoom.HideUser, label = !zoom.HideKernel, false, either(zoom.HideKernel, "kernel and user", "user")
	default:
		return false
	}
	if n := len(b.pages); n > 1 && b.pages[n-2].base().zoom == zoom && b.pages[n-2].base().view == current.view {
		b.pop()
	} else {
		b.push(b.newPage(current.view, zoom), label)
	}
	return true
}

// threadOf returns what zooming into a row's thread means under the sort keys.
func threadOf(row *top.Function, by keys.List) top.Thread {
	if by.Zooms(keys.ZoomCommand) && !by.Zooms(keys.ZoomThread) {
		return top.Thread{Comm: row.Thread.Comm, AnyTID: true}
	}
	return row.Thread
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
