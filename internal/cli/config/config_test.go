package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"pgregory.net/rapid"
)

func summary(settings []Setting) string {
	var b strings.Builder
	for _, s := range lastOfEach(settings) {
		fmt.Fprintf(&b, "%s=%s;", s.Key, s.Value)
	}
	return b.String()
}

const clean = "[report]\n\tchildren = false\n\tsort_order = dso,sym\n"

var sameAsClean = map[string]string{
	"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":               strings.ReplaceAll(clean, "\n", "\r"),
	"byte order mark":  "\ufeff" + clean,
	"UTF-16":           "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
	"no last newline":  strings.TrimSpace(clean),
	"no-break spaces":  strings.ReplaceAll(clean, " ", "\u00a0"),
	"case and hyphens": "[ Report ]\nCHILDREN=false\nsort-order=dso,sym",
	"comments":         "# a\n[report] ; b\nchildren = false # c\n\n;d = \"\nsort_order = \"dso,sym\" ; e",
	"continued":        "[report] children = false\nsort_order = dso,\\\nsym",
	"full names":       "report.children=false\nreport.sort_order=dso,sym",
	"repeated":         "[report]\nchildren\n" + clean,
}

func TestEveryFormGivesTheCleanResult(t *testing.T) {
	for name, text := range sameAsClean {
		file := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := read(file)
		if got := summary(settings); err != nil || got != "report.children=false;report.sort-order=dso,sym;" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"children = true":                           `f:1: "children" comes before any [section]`,
		"\n[report\n":                               "f:2: expected a section",
		"[report]\nchildren: false":                 `f:2: expected "name = value"`,
		"[a]\n\nb = \"c":                            "f:3: a quotation mark is not closed",
		"[a]\nb = “c”":                              `f:2: “ is not a quotation mark here`,
		"[a]\nb = C:\\debug":                        `f:2: unknown escape \d`,
		"[a]\nb = c\\":                              "f:2: the file ends after a backslash",
		"[a]\nb = " + strings.Repeat("x\\\n", 5000): "f:2: the value is longer than",
	} {
		if _, err := parse("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestSameValuesAsPerf(t *testing.T) {
	s := testenv.New(t)
	file := s.Write(".perfconfig", []byte("[a]\nb =  one   two ; c\nc = \" # \\\"q\\\" \"x\\t\n[d \"e\"]\nf = 1\\\n 2\n[A]\ng=\\\\\n"))
	if err := Set(file, "a.b", ` "new" # value\`); err != nil {
		t.Fatal(err)
	}
	c, err := LoadFiles(file)
	if err != nil {
		t.Fatal(err)
	}
	listed := s.Output(testenv.Perf61(t), "config", "--list")
	for _, setting := range c.Settings {
		if !strings.Contains(listed, setting.Key+"="+setting.Value+"\n") {
			t.Errorf("%s is %q, but perf lists\n%s", setting.Key, setting.Value, listed)
		}
	}
	if len(c.Settings) != strings.Count(listed, "\n") {
		t.Errorf("read %q, but perf lists\n%s", summary(c.Settings), listed)
	}
}

func TestWhichFilesAreRead(t *testing.T) {
	s := testenv.New(t)
	s.Write(".perfconfig", []byte("[a]\nb = home"))
	t.Setenv("HOME", s.Dir)
	t.Setenv("PERF_CONFIG_NOSYSTEM", "1")
	for _, c := range []struct{ variable, value, want string }{
		{"PERF_CONFIG", "", "a.b=home;"},
		{"PERF_CONFIG", s.Write("other", []byte("[a]\nc = other")), "a.c=other;"},
		{"PERF_CONFIG", os.DevNull, ""},
		{"PERF_CONFIG", "", "a.b=home;"},
		{"PERF_CONFIG_NOGLOBAL", "1", ""},
	} {
		t.Setenv(c.variable, c.value)
		if got, err := Load(); err != nil || summary(got.Settings) != c.want {
			t.Errorf("%s=%s: got %q, %v", c.variable, c.value, summary(got.Settings), err)
		}
	}
}

func TestAnotherUsersFileIsIgnored(t *testing.T) {
	testenv.NeedRoot(t)
	file := testenv.New(t).Write("config", []byte(clean))
	if err := os.Chown(file, 65534, -1); err != nil {
		t.Fatal(err)
	}
	if c, err := LoadFiles(file); err != nil || len(c.Settings) > 0 || len(c.Notes) != 1 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestEndlessFilesAreRefused(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{fifo: "named pipe", "/dev/zero": "larger than"} {
		if _, err := LoadFiles(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func TestSetKeepsComments(t *testing.T) {
	got, err := assign("f", "# mine\n[report]\n\tchildren = yes\n; end\n", "report.children", "no")
	if want := "# mine\n[report]\n\tchildren = no\n; end\n"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

// checkAssign checks that a new value is read back, and that no other changes.
func checkAssign(t interface{ Fatalf(string, ...any) }, text, value string) {
	before, err := parse("f", text)
	if err != nil || strings.Contains(value, "\r") {
		return
	}
	edited, err := assign("f", text, "report.children", value)
	if err != nil {
		t.Fatalf("assign: %v", err)
	}
	after, err := parse("f", edited)
	if want := summary(append(before, Setting{Key: "report.children", Value: value})); err != nil || summary(after) != want {
		t.Fatalf("%q reads as %q, %v; want %q", edited, summary(after), err, want)
	}
}

func TestSetChangesOneValue(t *testing.T) {
	line := rapid.SampledFrom([]string{"[report]", "[top]", "[report] children", "children = 1\\", "report.children=2", "x = y", "", "#"})
	rapid.Check(t, func(t *rapid.T) {
		checkAssign(t, strings.Join(rapid.SliceOf(line).Draw(t, "lines"), "\n"), rapid.String().Draw(t, "value"))
	})
}

func FuzzParse(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add([]byte(text), "value")
	}
	f.Fuzz(func(t *testing.T, data []byte, value string) { checkAssign(t, string(data), value) })
}
