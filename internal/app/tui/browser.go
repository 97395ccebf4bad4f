package tui

import (
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/bpfprof/bpfprof/internal/app/top"
)

// page is one screen's worth of a view. Pages are stacked, and Esc goes back.
type page interface {
	base() *pageBase
	// fetch queries the profile, away from the goroutine that draws, and returns
	// the change to make there. No key is handled meanwhile.
	fetch(r request) (apply func())
	// press handles a key, and reports whether it has a meaning here.
	press(b *browser, key string) bool
	// searched is called when the text typed after / has changed.
	searched()
	draw(b *browser, height int) []string
	hints() []hint
	// nameAtCursor returns the whole name of the function there, or "".
	nameAtCursor() string
}

// pageBase is what all pages have.
type pageBase struct {
	view   View
	zoom   top.Zoom
	label  string // the step that led here
	search string
	// overlay marks a page that is no main view, and that q leaves.
	overlay bool
}

func (p *pageBase) base() *pageBase { return p }

func (p *pageBase) nameAtCursor() string { return "" }

// request is what a fetch may know of the browser.
type request struct {
	profile *top.Profile
	query   top.Query
	summary top.Summary
	width   int
}

type (
	intervalEnded struct{}
	streamEnded   struct{ err error }
	fetched       struct{ apply func() }
	fetchIsSlow   struct{ serial int }
	saved         struct{ message string }
)

type browser struct {
	Options
	color         bool
	send          func(tea.Msg)
	width, height int

	pages   []page
	orders  [viewCount]order // the last chosen for each list, which new pages start with
	summary top.Summary
	message string // until the next key
	typing  bool   // after /

	outdated, fetching, slow bool
	fetches                  int
	queued                   []tea.KeyPressMsg
	commands                 []tea.Cmd

	drawn     tea.View
	unchanged bool // the last message only started a fetch, so drawn still holds

	timedPage *runTimesPage // the current page, if it is of that kind

	paused, ended bool
	failure       error
}

func newBrowser(opts Options, color bool) *browser {
	b := &browser{Options: opts, color: color, outdated: true}
	if len(opts.Code) == 0 {
		b.pages = []page{b.newPage(opts.Start, opts.Query.Zoom)}
	} else {
		b.showCode(0)
	}
	return b
}

func (b *browser) page() page { return b.pages[len(b.pages)-1] }

func (b *browser) push(p page, label string) {
	p.base().label = label
	b.pages, b.outdated = append(b.pages, p), true
}

func (b *browser) pop() {
	if len(b.pages) > 1 {
		b.pages[len(b.pages)-1] = nil
		b.pages, b.outdated = b.pages[:len(b.pages)-1], true
		if code, isCode := b.page().(*codePage); isCode {
			b.Query.Event = code.event
		}
	}
}

func (b *browser) newPage(view View, zoom top.Zoom) page {
	base := pageBase{view: view, zoom: zoom}
	switch view {
	case Programs:
		p := &programsPage{pageBase: base, copies: b.Copies, measures: b.Measures}
		p.order = b.orders[Programs]
		return p
	case Functions, Maps:
		return b.newFunctionsPage(base)
	}
	return &flamePage{pageBase: base}
}

// Init starts reading a live profile, where a panic still restores the terminal.
func (b *browser) Init() tea.Cmd {
	if b.Live == nil {
		return nil
	}
	return func() tea.Msg {
		// A terminal that takes no output must not hold up the samples.
		updates := make(chan struct{}, 1)
		defer close(updates)
		go func() {
			for range updates {
				b.send(intervalEnded{})
			}
		}()
		err := b.Live.Run(func() error {
			select {
			case updates <- struct{}{}:
			default:
			}
			return nil
		})
		return streamEnded{err}
	}
}

// Update handles a message.
func (b *browser) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	_, b.unchanged = msg.(intervalEnded)
	b.unchanged = b.unchanged && len(b.queued) == 0
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if b.width > 0 {
			b.repaint()
		}
		b.width, b.height, b.outdated = msg.Width, msg.Height, true
	case tea.KeyPressMsg:
		if msg.String() == "ctrl+c" {
			return b, tea.Quit
		}
		b.queued = append(b.queued, msg)
	case tea.PasteMsg:
		if b.typing {
			b.queued = append(b.queued, tea.KeyPressMsg{Code: tea.KeyExtended, Text: msg.Content})
		}
	case intervalEnded:
		b.outdated = b.outdated || !b.paused
	case streamEnded:
		if b.ended, b.failure = true, msg.err; msg.err != nil {
			return b, tea.Quit
		}
	case fetched:
		b.fetching, b.slow = false, false
		msg.apply()
	case fetchIsSlow:
		b.slow = b.slow || b.fetching && msg.serial == b.fetches
	case saved:
		b.message = msg.message
	}
	b.catchUp()
	commands := b.commands
	b.commands = nil
	return b, tea.Batch(commands...)
}

// repaint also resets the scrolling region: a frame that was drawn while the
// terminal grew leaves it at the old height, which garbles all later ones.
func (b *browser) repaint() {
	b.commands = append(b.commands, tea.Sequence(tea.Raw(ansi.SetTopBottomMargins(0, 0)), tea.ClearScreen))
}

// catchUp handles the keys that wait, each on the screen that the one before it led to.
func (b *browser) catchUp() {
	for !b.fetching && b.width > 0 {
		if len(b.queued) > 0 && b.fetches > 0 {
			key, wasOutdated := b.queued[0], b.outdated
			b.queued, b.outdated = b.queued[1:], false
			b.press(key)
			b.followRunTimes()
			needsFetch := b.outdated
			if b.outdated = needsFetch || wasOutdated; !needsFetch {
				continue
			}
		}
		if b.outdated {
			b.startFetch()
		}
		return
	}
}

func (b *browser) startFetch() {
	const patience = 300 * time.Millisecond
	b.outdated, b.fetching = false, true
	b.fetches++
	current, serial := b.page(), b.fetches
	r := request{profile: b.Profile, query: b.Query, width: b.width}
	r.query.Zoom = current.base().zoom
	b.commands = append(b.commands, func() tea.Msg {
		defer time.AfterFunc(patience, func() { b.send(fetchIsSlow{serial}) }).Stop()
		r.summary = r.profile.Summary()
		apply := current.fetch(r)
		return fetched{func() { b.summary = r.summary; apply() }}
	})
}
