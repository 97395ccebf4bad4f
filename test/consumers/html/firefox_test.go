package html_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// firefox speaks Marionette, which is WebDriver's commands as JSON over a socket, each after its length and a colon.
type firefox struct {
	conn   net.Conn
	reader *bufio.Reader
	lastID int
}

type object = map[string]any

// The first has Firefox choose a port. The second turns off the back-forward cache, after whose
// use Marionette can run a script in a frozen page. Most others keep it off the network.
const firefoxPreferences = `
user_pref("marionette.port", 0);
user_pref("browser.sessionhistory.max_total_viewers", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("focusmanager.testmode", true);
`

func startFirefox(t testing.TB) *firefox {
	s := testenv.New(t)
	s.Write("user.js", []byte(firefoxPreferences))
	cmd := s.Command(testenv.Tool(t, "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", s.Path("."))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	f := &firefox{}
	t.Cleanup(func() {
		if f.conn == nil || f.call("Marionette:Quit", object{"flags": []string{"eForceQuit"}}, nil) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(patience); f.conn == nil; time.Sleep(50 * time.Millisecond) {
		port, err := os.ReadFile(s.Path("MarionetteActivePort"))
		if err == nil {
			f.conn, err = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		if time.Now().After(deadline) {
			t.Fatal("Firefox does not listen: ", err)
		}
	}
	f.reader = bufio.NewReader(f.conn)
	var greeting object
	timeouts := object{"script": (patience / 12).Milliseconds(), "pageLoad": patience.Milliseconds()}
	if err := errors.Join(f.receive(&greeting), f.call("WebDriver:NewSession", object{"timeouts": timeouts}, nil)); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *firefox) receive(message any) error {
	var length int64
	if err := f.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	if _, err := fmt.Fscanf(f.reader, "%d:", &length); err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(f.reader, length)).Decode(message)
}

func (f *firefox) call(command string, parameters object, result any) error {
	f.lastID++
	request, err := json.Marshal([]any{0, f.lastID, command, parameters})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(request), request); err != nil {
		return err
	}
	var failure struct{ Error, Message string }
	reply := []any{nil, nil, &failure, &result}
	if err := f.receive(&reply); err != nil || failure.Error == "" {
		return err
	}
	return fmt.Errorf("%s: %s: %s", command, failure.Error, failure.Message)
}

func (f *firefox) navigate(url string) error {
	return f.call("WebDriver:Navigate", object{"url": url}, nil)
}

func (f *firefox) returnToLastPage() error { return f.call("WebDriver:Back", object{}, nil) }

func (f *firefox) resize(width, height int64) error {
	return f.call("WebDriver:SetWindowRect", object{"width": width, "height": height}, nil)
}

func (f *firefox) evaluate(promise string) (json.RawMessage, error) {
	var result struct{ Value string }
	err := f.call("WebDriver:ExecuteScript", object{"script": "return " + promise + ".then(JSON.stringify)", "args": []int{}}, &result)
	return json.RawMessage(result.Value), err
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("WebDriver:PerformActions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func moveTo(at point) object { return object{"type": "pointerMove", "x": int(at.X), "y": int(at.Y)} }

func (f *firefox) hover(at point) error { return f.perform("pointer", moveTo(at)) }

func (f *firefox) drag(from, to point) error {
	return f.perform("pointer", moveTo(from), object{"type": "pointerDown", "button": 0}, moveTo(to), object{"type": "pointerUp", "button": 0})
}

var webDriverKeys = map[string]string{
	kb.Tab: "\uE004", kb.Enter: "\uE006", kb.Escape: "\uE00C",
	kb.ArrowLeft: "\uE012", kb.ArrowUp: "\uE013", kb.ArrowRight: "\uE014", kb.ArrowDown: "\uE015",
}

func (f *firefox) press(keys string) error {
	var actions []object
	for _, key := range keys {
		value := cmp.Or(webDriverKeys[string(key)], string(key))
		actions = append(actions, object{"type": "keyDown", "value": value}, object{"type": "keyUp", "value": value})
	}
	return f.perform("key", actions...)
}

func (f *firefox) screenshot() ([]byte, error) {
	var result struct{ Value []byte }
	err := f.call("WebDriver:TakeScreenshot", object{"full": false}, &result)
	return result.Value, err
}
