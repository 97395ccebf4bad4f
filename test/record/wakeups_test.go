//go:build linux

package record

import (
	"strings"
	"testing"
)

// The recorder lets one of its own threads wake late, which a command would inherit.
func TestCommandKeepsItsTimerSlack(t *testing.T) {
	s := samplingSandbox(t)
	const show = "sleep 0.1; cat /proc/self/timerslack_ns"
	want := s.Output("/bin/sh", "-c", show)
	if got := s.Bpfprof("record", "-q", "-N", "--", "/bin/sh", "-c", show); got != want {
		t.Errorf("the command's slack is %s ns, and %s ns without the recorder", strings.TrimSpace(got), strings.TrimSpace(want))
	}
}
