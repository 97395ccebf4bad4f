package tui

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/app/demo"
	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/keys"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// hostileProfile is the demo's, with escape sequences and wide characters in its names.
func hostileProfile(t *testing.T) *top.Profile {
	reader, err := perffile.NewReader(strings.NewReader(demo.Recording))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	session, err := resolve.NewSession(reader, resolve.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := top.New(session, top.Options{Keys: keys.List{keys.Comm, keys.Object, keys.Symbol}, Stacks: true, Children: true})
	spoil := func(name *string) {
		if suffix := "\x1b[2J漢字\a\r\n\x9b"; !strings.HasSuffix(*name, suffix) {
			*name += suffix
		}
	}
	add := func(s *resolve.Sample) error {
		spoil(&s.Thread.Comm)
		for _, frame := range s.Frames() {
			if spoil(&frame.Object.Name); frame.Function != nil {
				spoil(&frame.Function.Name)
			}
		}
		p.Add(s)
		return nil
	}
	if err := session.Run(resolve.Handler{Sample: add}); err != nil {
		t.Fatal(err)
	}
	p.Finish("a note on \x1b[31m\nsomething")
	return p
}

// deliver stands in for the event loop: it runs the commands that a message leads to.
func deliver(b *browser, msg tea.Msg) {
	if batch, isBatch := msg.(tea.BatchMsg); isBatch {
		for _, cmd := range batch {
			deliver(b, cmd())
		}
	} else if _, cmd := b.Update(msg); cmd != nil {
		deliver(b, cmd())
	}
}

func TestAnyKeysAtAnySizeDrawASafeScreen(t *testing.T) {
	profile := hostileProfile(t)
	var keys []tea.KeyPressMsg
	for _, code := range []rune{
		tea.KeyEnter, tea.KeyEnter, tea.KeyEnter, tea.KeyDown, tea.KeyDown, tea.KeyUp, tea.KeyLeft, tea.KeyRight,
		tea.KeyPgDown, tea.KeyPgUp, tea.KeyHome, tea.KeyEnd, tea.KeyTab, tea.KeyEscape, tea.KeyBackspace,
	} {
		keys = append(keys, tea.KeyPressMsg{Code: code})
	}
	for _, r := range "123aa+eECdtkKUFm<>R/sbHnpi?q" {
		keys = append(keys, tea.KeyPressMsg{Code: r, Text: string(r)})
	}
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		_ = flag.Set("rapid.seed", "1") // a valid value
	}
	attributes := regexp.MustCompile(`\x1b\[[0-9;]*m`)
	rapid.Check(t, func(t *rapid.T) {
		opts := Options{Profile: profile, Title: "a\x1bb", Start: View(rapid.IntRange(0, 2).Draw(t, "view"))}
		opts.Measures = hist.MeasureColumns(hist.Samples, hist.Period)
		b := newBrowser(opts, rapid.Bool().Draw(t, "color"))
		b.send = func(tea.Msg) {}
		for step := range 30 {
			if step%15 == 0 {
				deliver(b, tea.WindowSizeMsg{Width: rapid.IntRange(1, 200).Draw(t, "width"), Height: rapid.IntRange(1, 60).Draw(t, "height")})
			} else {
				deliver(b, rapid.SampledFrom(keys).Draw(t, "key"))
			}
			lines := strings.Split(attributes.ReplaceAllString(b.View().Content, ""), "\n")
			if len(lines) != b.height {
				t.Fatalf("%d lines on a screen of %d", len(lines), b.height)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) > b.width || strings.ContainsFunc(line, unicode.IsControl) {
					t.Fatalf("on a screen %d wide: %q", b.width, line)
				}
			}
		}
	})
}

func TestKeysTypedAheadActOnTheScreenTheyLeadTo(t *testing.T) {
	b := newBrowser(Options{Profile: hostileProfile(t)}, false)
	b.send = func(tea.Msg) {}
	_, firstFetch := b.Update(tea.WindowSizeMsg{Width: 120, Height: 50})
	for range 2 {
		b.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	}
	deliver(b, firstFetch())
	if screen := ansi.Strip(b.View().Content); !strings.Contains(screen, "bpf_map_lookup_elem(&flows") {
		t.Errorf("Enter twice did not lead to the program's source:\n%s", screen)
	}
}

// screenAfter returns what a terminal of 80 by 24 shows after some keys.
func screenAfter(opts Options, keys string) string {
	b := newBrowser(opts, false)
	b.send = func(tea.Msg) {}
	deliver(b, tea.WindowSizeMsg{Width: 80, Height: 24})
	for _, key := range keys {
		deliver(b, tea.KeyPressMsg{Code: key, Text: strings.TrimSpace(string(key))})
	}
	return ansi.Strip(b.View().Content)
}

func TestWhatARecordingShowsAtEightyColumns(t *testing.T) {
	const jit = 0xffffffffc0000000
	long := strings.Repeat("long_", 13) + "name"
	rec := perffiletest.New()
	events := rec.Events("cycles", "dummy", strings.Repeat("event", 20))
	rec.Load(1, long, jit, 0x100)
	rec.Load(2, "light", jit+0x100, 0x100)
	for _, rec.Event = range []*perffile.Event{events[0], events[2]} {
		rec.Sample(jit)
		rec.Sample(jit)
		rec.Sample(jit + 0x100)
	}
	session, err := resolve.NewSession(rec.Open(t), resolve.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := top.New(session, top.Options{Keys: keys.List{keys.Object, keys.Symbol}})
	if err := session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error { p.Add(s); return nil }}); err != nil {
		t.Fatal(err)
	}
	p.Finish()
	for keys, want := range map[string]string{
		"":     `…[/a-z]+/perf\.data \n.* 3 cycles samples in 5ms, 0 lost \(Tab: 1/2\)`,
		"\t":   `3 event\w+… samples, 0 lost \(Tab: 2/2\)`,
		"?\tq": `Tab: 1/2`,
		"Rd":   `› \[bpf\]\n.*\n.*_light *\n.*long_`,
		"i":    `Name\n.*\n.*_name\n`,
	} {
		screen := screenAfter(Options{Profile: p, Start: Functions, Title: strings.Repeat("/directory", 9) + "/perf.data"}, keys)
		if !regexp.MustCompile(want).MatchString(screen) {
			t.Errorf("after %q, no match for %s in:\n%s", keys, want, screen)
		}
	}
}

func TestTheManualListsEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/top.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range keyHelp(true) {
		keys, _, isKey := strings.Cut(line, "  ")
		for key := range strings.FieldsSeq(keys) {
			if isKey && key != "Colours" && !strings.Contains(string(manual), "`"+key+"`") {
				t.Errorf("the manual lacks the key %s", key)
			}
		}
	}
}
