package usym

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// readMap returns a perf map with this text, and its warnings.
func readMap(t interface{ Fatal(...any) }, dir, text string) (*PerfMap, *[]string) {
	const pid = 7
	name := filepath.Join(dir, PerfMapPath(pid))
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	warnings := new([]string)
	m, err := NewFinder(Options{Symfs: dir, NoDebuginfod: true, Warn: func(s string) { *warnings = append(*warnings, s) }}).PerfMap(Process{PID: pid})
	if err != nil {
		t.Fatal(err)
	}
	return m, warnings
}

func wantNames(t *testing.T, m *PerfMap, want map[uint64]string) {
	t.Helper()
	for addr, name := range want {
		if got, _ := m.Symbol(addr); got.Name != name {
			t.Errorf("%#x is %q, want %q", addr, got.Name, name)
		}
	}
}

func TestPerfMapForms(t *testing.T) {
	m, warnings := readMap(t, t.TempDir(), "\ufeff1000 10 plain\n"+
		"0x2000 0X1f JS:*run /my app.js:1:2\r\n"+
		"\n"+
		"  3000\t10\tf\n"+
		"4000 ten bad size\n"+
		"5000 10\n"+
		"ffffffffffffffff 10 wraps\n"+
		"6000 10 "+strings.Repeat("x", 2*maxPerfMapLine)+"\n"+
		"7000 10 unended")
	wantNames(t, m, map[uint64]string{0xfff: "", 0x1000: "plain", 0x100f: "plain", 0x1010: "", 0x201e: "JS:*run /my app.js:1:2",
		0x3000: "f", 0x4000: "", 0x5000: "", 0x6000: "", 0x7000: "unended"})
	if len(*warnings) != 1 || !strings.Contains((*warnings)[0], "ignored 4 of its lines, first line 5") {
		t.Errorf("warnings %q", *warnings)
	}
}

func TestPerfMapGrows(t *testing.T) {
	m, warnings := readMap(t, t.TempDir(), "1000 10 first\n2000 10 sec")
	if m.Refresh() {
		t.Error("an unchanged map has news")
	}
	for _, step := range []struct {
		text string
		want map[uint64]string
	}{
		{"1000 10 first\n2000 10 second\n1008 4 newer\n30", map[uint64]string{0x1000: "first", 0x1008: "newer", 0x2000: "second"}},
		{"5000 10 again\n", map[uint64]string{0x1000: "", 0x5000: "again"}},
	} {
		if err := os.WriteFile(m.Path(), []byte(step.text), 0o600); err != nil || !m.Refresh() {
			t.Fatalf("no news; %v", err)
		}
		wantNames(t, m, step.want)
	}
	if len(*warnings) > 0 {
		t.Errorf("warnings %q", *warnings)
	}
}

func TestPerfMapLaterLineHolds(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want [128]string
		for i := range rapid.IntRange(0, 30).Draw(t, "lines") {
			start, size := rapid.IntRange(0, 63).Draw(t, "start"), rapid.IntRange(0, 63).Draw(t, "size")
			text += fmt.Sprintf("%x %x f%d\n", start, size, i)
			for addr := start; addr < start+size; addr++ {
				want[addr] = fmt.Sprint("f", i)
			}
		}
		m, _ := readMap(t, dir, text[:rapid.IntRange(0, len(text)).Draw(t, "written at first")])
		if err := os.WriteFile(m.Path(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		m.Refresh()
		for addr, name := range want {
			if got, _ := m.Symbol(uint64(addr)); got.Name != name {
				t.Fatalf("%#x is %q, want %q", addr, got.Name, name)
			}
		}
	})
}

func FuzzPerfMap(f *testing.F) {
	f.Add("1000 10 a b\n0x1008 0x20 c\r\nbad", uint64(0x1009))
	f.Fuzz(func(t *testing.T, text string, addr uint64) {
		m := &PerfMap{warn: func(string) {}}
		symbols, err := m.parse(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if len(symbols) > 0 {
			m.pieces = overlay(nil, symbols)
		}
		var want Symbol
		for _, s := range symbols {
			if addr-s.Start < s.Size {
				want = s
			}
		}
		if got, _ := m.Symbol(addr); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
