package html_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

type chromium struct {
	ctx context.Context

	mu       sync.Mutex
	troubles []string
}

// startChromium fails the test on a request for anything but a local page, and on an exception.
func startChromium(t testing.TB) *chromium {
	c := &chromium{}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.NoSandbox,
		chromedp.DisableGPU, chromedp.Flag("disable-smooth-scrolling", true), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WSURLReadTimeout(patience))
	ctx, cancelTimeout := context.WithTimeout(context.Background(), 2*patience)
	ctx, cancelBrowser := chromedp.NewExecAllocator(ctx, options...)
	c.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(c.listen))
	t.Cleanup(func() {
		cancelBrowser()
		cancelTimeout()
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, trouble := range c.troubles {
			t.Error(trouble)
		}
	})
	return c
}

func (c *chromium) listen(event any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; url != "data:," && (e.Type != network.ResourceTypeDocument || !strings.HasPrefix(url, "file://")) {
			c.troubles = append(c.troubles, "the page asked for "+url)
		}
	case *runtime.EventExceptionThrown:
		c.troubles = append(c.troubles, fmt.Sprint("exception: ", e.ExceptionDetails.Text, " ", e.ExceptionDetails.Exception.Description))
	}
}

func (c *chromium) navigate(url string) error { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }

// chromedp's own way waits for a load, which a page from the back-forward cache never has.
func (c *chromium) returnToLastPage() error {
	_, err := c.evaluate("Promise.resolve(Boolean(setTimeout(() => history.back(), 50)))")
	return err
}

func (c *chromium) resize(width, height int64) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(width, height))
}

func (c *chromium) evaluate(promise string) (json.RawMessage, error) {
	value, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](promise+".then(JSON.stringify)", chromedp.EvalAwaitPromise))
	return json.RawMessage(value), err
}

func (c *chromium) hover(at point) error {
	return chromedp.Do(c.ctx, chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
}

func (c *chromium) drag(from, to point) error {
	if from == to {
		return chromedp.Do(c.ctx, chromedp.MouseClickXY(to.X, to.Y))
	}
	return chromedp.Do(c.ctx, chromedp.DragAndDropXY(from.X, from.Y, to.X, to.Y))
}

func (c *chromium) press(keys string) error { return chromedp.Do(c.ctx, chromedp.KeyEvent(keys)) }

func (c *chromium) setColorScheme(scheme string) error {
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, media)
	return err
}

func (c *chromium) tap(at point) error {
	touch := input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: at.X, Y: at.Y}}}
	if _, err := chromedp.Call(c.ctx, input.DispatchTouchEvent, touch); err != nil {
		return err
	}
	_, err := chromedp.Call(c.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
	return err
}

func (c *chromium) screenshot() ([]byte, error) {
	return chromedp.Run(c.ctx, chromedp.CaptureScreenshot())
}
