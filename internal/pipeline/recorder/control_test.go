//go:build linux

package recorder

import (
	"bufio"
	"strings"
	"testing"
)

func FuzzControlCommands(f *testing.F) {
	f.Add("enable\n\x00disable cpu-clock\r\nping\x00stop")
	f.Fuzz(func(t *testing.T, input string) {
		lines := bufio.NewScanner(strings.NewReader(input))
		lines.Split(scanCommands)
		var joined strings.Builder
		for lines.Scan() {
			joined.WriteString(lines.Text())
		}
		want := strings.NewReplacer("\n", "", "\x00", "").Replace(input)
		if got := joined.String(); lines.Err() == nil && got != want && got+"\r" != want {
			t.Errorf("the commands add up to %q, want %q", got, want)
		}
	})
}
