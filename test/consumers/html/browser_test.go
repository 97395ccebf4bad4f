// Package html_test opens the pages of export and diff in headless Chromium.
package html_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "save what the tests see in this `directory`")

// tab is a browser with one page open.
type tab struct {
	testing.TB
	ctx context.Context

	mu       sync.Mutex
	troubles []string
}

// newTab starts the browser. A request for anything but a local page,
// or an exception, fails the test.
func newTab(t testing.TB) *tab {
	const patience = 5 * time.Minute
	b := &tab{TB: t}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.NoSandbox,
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WSURLReadTimeout(patience))
	ctx, cancelTimeout := context.WithTimeout(context.Background(), patience)
	ctx, cancelBrowser := chromedp.NewExecAllocator(ctx, options...)
	b.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(b.listen))
	t.Cleanup(func() {
		cancelBrowser()
		cancelTimeout()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, trouble := range b.troubles {
			t.Error(trouble)
		}
	})
	return b
}

func (b *tab) listen(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; url != "data:," && (e.Type != network.ResourceTypeDocument || !strings.HasPrefix(url, "file://")) {
			b.troubles = append(b.troubles, "the page asked for "+url)
		}
	case *runtime.EventExceptionThrown:
		b.troubles = append(b.troubles, fmt.Sprint("exception: ", e.ExceptionDetails.Text, " ", e.ExceptionDetails.Exception.Description))
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// evaluate runs an expression in the page, once that has caught up with its layout.
func evaluate[T any](b *tab, expression string) T {
	b.Helper()
	settled := "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))).then(() => " + expression + ")"
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](settled, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *tab) await(condition string) {
	b.Helper()
	for !evaluate[bool](b, "Boolean("+condition+")") {
		if summary := b.text("#summary"); strings.Contains(summary, "cannot show") {
			b.Fatal(summary)
		}
	}
}

func (b *tab) open(path string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(1400, 1200), chromedp.Navigate("file://"+path))
	b.await("app")
}

func (b *tab) setDark() {
	b.Helper()
	dark := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, dark); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) text(selector string) string {
	b.Helper()
	return evaluate[string](b, fmt.Sprintf("document.querySelector(%q).innerText", selector))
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

func (b *tab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// drawnFrame is a frame of the flame graph as it is on the screen.
type drawnFrame struct {
	X, Y, Share float64 // Share is of the canvas's width
	Depth       int
	Color       [3]int
}

// frame returns the widest frame whose name starts with prefix.
func (b *tab) frame(prefix string) drawnFrame {
	b.Helper()
	return evaluate[drawnFrame](b, fmt.Sprintf(`{
		const { rows, canvas, scroller } = app.flame, bounds = canvas.getBoundingClientRect();
		const box = rows.flat().filter(box => app.flame.nameOf(box.node).startsWith(%q)).sort((a, b) => b.width - a.width)[0];
		const x = box.x + box.width / 2, y = box.node.depth * ROW + 2 - scroller.scrollTop;
		const color = [...canvas.getContext('2d').getImageData(x, y, 1, 1).data].slice(0, 3);
		return { X: bounds.left + x, Y: bounds.top + y, Share: box.width / canvas.clientWidth, Depth: box.node.depth, Color: color };
	}`, prefix))
}

func (b *tab) screenshot(name string) {
	b.Helper()
	if *screenshots == "" {
		return
	}
	evaluate[bool](b, "true")
	image, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644)
	}
	if err != nil {
		b.Fatal(err)
	}
}
