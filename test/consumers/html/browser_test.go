// Package html_test opens the pages of export and diff in headless Chromium and Firefox.
package html_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var screenshots = flag.String("screenshots", "", "save what the tests see in this `directory`")

const patience = 4 * time.Minute

type point struct{ X, Y float64 }

type browser interface {
	navigate(url string) error
	// returnToLastPage goes back to another document.
	returnToLastPage() error
	resize(width, height int64) error
	evaluate(promise string) (json.RawMessage, error)
	hover(at point) error
	drag(from, to point) error
	press(keys string) error
	screenshot() ([]byte, error)
}

// tab is a browser that fails a test.
type tab struct {
	testing.TB
	browser browser
}

func (b *tab) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// settled has an expression wait until the page has been drawn. In it, $ is querySelector.
func settled(expression string) string {
	return "new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, s => document.querySelector(s)))).then($ => " + expression + ")"
}

func evaluate[T any](b *tab, format string, args ...any) (value T) {
	b.Helper()
	expression := fmt.Sprintf(format, args...)
	result, err := b.browser.evaluate(settled(expression))
	if err == nil {
		err = json.Unmarshal(result, &value)
	}
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// await allows for errors, which a browser gives while it changes pages.
func (b *tab) await(condition string) {
	b.Helper()
	for deadline := time.Now().Add(patience / 4); ; {
		result, err := b.browser.evaluate(settled("Boolean(" + condition + ")"))
		if string(result) == "true" {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s never held (%v):\n%s", condition, err, b.text("body"))
		}
	}
}

func (b *tab) assert(what, format string, args ...any) {
	b.Helper()
	if !evaluate[bool](b, "Boolean("+format+")", args...) {
		b.Errorf("it is not so that %s", what)
	}
}

// open takes a path, which may have a fragment. A new query makes the browser load even the page that it shows.
func (b *tab) open(path string) {
	b.Helper()
	file, fragment, _ := strings.Cut(path, "#")
	b.check(b.browser.navigate(fmt.Sprintf("file://%s?%d#%s", file, time.Now().UnixNano(), fragment)))
	b.await("window.app")
}

func (b *tab) back() {
	b.Helper()
	evaluate[bool](b, "new Promise(done => { window.onpopstate = () => done(true); history.back(); })")
}

func (b *tab) text(selector string) string {
	b.Helper()
	return evaluate[string](b, "$(%q).innerText", selector)
}

func (b *tab) expect(selector string, parts ...string) {
	b.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.Errorf("%s lacks %q:\n%s", selector, part, text)
		}
	}
}

// find returns the middle of the first element that has some text, which it scrolls into view.
func (b *tab) find(selector, text string) point {
	b.Helper()
	return evaluate[point](b, `{
		const found = [...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q));
		found.scrollIntoView({ block: 'center' });
		const { left, top, width, height } = found.getBoundingClientRect();
		return { X: left + width / 2, Y: top + height / 2 };
	}`, selector, text)
}

func (b *tab) clickAt(at point) {
	b.Helper()
	b.check(b.browser.drag(at, at))
}

func (b *tab) click(selector string) {
	b.Helper()
	b.clickAt(b.find(selector, ""))
}

func (b *tab) press(keys string) {
	b.Helper()
	b.check(b.browser.press(keys))
}

func (b *tab) search(text string) {
	b.Helper()
	evaluate[bool](b, "($('#search').focus(), $('#search').select(), true)")
	b.press(text)
}

// choose sets a selector, whose list a headless browser does not draw.
func (b *tab) choose(selector, value string) {
	b.Helper()
	evaluate[bool](b, "($(%q).value = %q, $(%[1]q).dispatchEvent(new Event('change')))", selector, value)
}

// selectStretch drags between two fractions of the timeline.
func (b *tab) selectStretch(from, to float64) {
	b.Helper()
	ends := evaluate[[2]point](b, `{
		const { canvas, left } = app.story.timeline;
		canvas.scrollIntoView({ block: 'center' });
		const bounds = canvas.getBoundingClientRect();
		return [%g, %g].map(part => ({ X: bounds.left + left + part * (bounds.width - left - 1), Y: bounds.top + 20 }));
	}`, from, to)
	b.check(b.browser.drag(ends[0], ends[1]))
}

// selection returns the flags with which the page says that report selects the same.
func (b *tab) selection() []string {
	b.Helper()
	return strings.Fields(evaluate[string](b, "$('#selected')?.textContent ?? ''"))
}

// row has the text of a table's cells by their titles. Under "name" it has the first without its remark.
type row map[string]string

// table opens a table, if its id is given, and returns all of its rows.
func (b *tab) table(id string) []row {
	b.Helper()
	return evaluate[[]row](b, `{
		$('#tab-%s')?.click();
		while ($('#table .more:not([hidden])')) $('#table .more').click();
		const titles = [...document.querySelectorAll('#table th')].map(head => head.textContent);
		return [...document.querySelectorAll('#table tbody tr')].map(({ cells }) => ({
			name: cells[0].firstChild.textContent, ...Object.fromEntries(titles.map((title, i) => [title, cells[i].textContent])),
		}));
	}`, id)
}

// drawnFrame is a frame of the flame graph as it is on the screen.
type drawnFrame struct {
	point
	Share float64 // of the canvas's width
	Depth int
	Color [3]int
}

// frame returns the widest frame whose name starts with prefix, which it scrolls into view.
func (b *tab) frame(prefix string) drawnFrame {
	b.Helper()
	return evaluate[drawnFrame](b, `{
		const { flame } = app, { rows, canvas, scroller, rowHeight } = flame;
		const box = rows.flat().filter(box => flame.nameOf(box.node).startsWith(%q)).sort((a, b) => b.width - a.width)[0];
		scroller.scrollTop = (box.node.depth - 3) * rowHeight;
		flame.draw();
		const x = box.x + box.width / 2, y = box.node.depth * rowHeight + 3 - scroller.scrollTop;
		scrollBy(0, canvas.getBoundingClientRect().top + y - innerHeight / 3);
		const bounds = canvas.getBoundingClientRect(), color = [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3);
		return { X: bounds.left + x, Y: bounds.top + y + 4, Share: box.width / canvas.clientWidth, Depth: box.node.depth, Color: color };
	}`, prefix)
}

func (b *tab) hover(prefix string) {
	b.Helper()
	b.check(b.browser.hover(b.frame(prefix).point))
}

// focus returns the name of the frame that the graph is zoomed to.
func (b *tab) focus() string {
	b.Helper()
	return evaluate[string](b, "app.flame.nameOf(app.flame.focus)")
}

func (b *tab) screenshot(name string) {
	b.Helper()
	if *screenshots == "" {
		return
	}
	evaluate[bool](b, "true")
	image, err := b.browser.screenshot()
	b.check(err)
	b.check(os.WriteFile(filepath.Join(*screenshots, strings.ReplaceAll(b.Name(), "/", "-")+"-"+name+".png"), image, 0o644))
}
