package manual

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// An example is one command of bpfprof in a block of code.
type example struct {
	page string
	args []string
}

var commandLine = regexp.MustCompile(`^\s*(?:\$ )?(?:sudo )?bpfprof ([a-z-]+(?: .*?)?)(?:\s+[#|&>].*)?$`)

func examples(t *testing.T) (all []example) {
	t.Helper()
	pages, err := filepath.Glob(testenv.Root(t, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range append(pages, testenv.Root(t, "README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		fenced := false
		for line := range strings.SplitSeq(string(text), "\n") {
			fenced = fenced != strings.HasPrefix(line, "```")
			match := commandLine.FindStringSubmatch(line)
			isSynopsis := strings.ContainsAny(line, "[{") && !strings.Contains(line, "'") || strings.HasSuffix(line, "...")
			if match != nil && !isSynopsis && (fenced || strings.HasPrefix(line, "    ")) {
				all = append(all, example{filepath.Base(page), strings.Fields(placeholders.Replace(match[1]))})
			}
		}
	}
	return all
}

// placeholders gives the manual's made-up names something that the test has.
var placeholders = strings.NewReplacer(
	"my_prog", "count_flows", "/var/lib/bpfprof/", "", "./my-bpf-app", "./app", "./my-app", "./app",
	"./my-server", "./app", "./server", "./app", "waits.data", "perf.data", "./benchmark", "./app",
	"test/workload/programs/", "",
)

// needsGuest reports whether a command would look at the whole machine, or change its settings.
func (e example) needsGuest() bool {
	return slices.Contains([]string{"top", "agent"}, e.args[0]) || e.args[0] == "stat" && e.has("-b") ||
		e.has("-a", "--bpf-stats", "-G", "-C") && (e.args[0] == "record" || e.args[0] == "stat")
}

// needsTheReadersOwn reports whether a command takes a process, a program or a file that only the reader has.
func (e example) needsTheReadersOwn() bool {
	return e.has("1234", "node", "python3", "--pcap", "--map", "--set", "--bpf-object", "memcpy", "make", "--add", "'sched:*'") || e.args[0] == "prog" && !e.has("-i")
}

func (e example) has(words ...string) bool {
	return slices.ContainsFunc(e.args, func(arg string) bool { return slices.Contains(words, arg) })
}

// inputs returns the files that examples read, by name.
func inputs(t *testing.T) map[string][]byte {
	t.Helper()
	read := func(path ...string) []byte {
		content, err := os.ReadFile(testenv.Root(t, path...))
		if err != nil {
			t.Fatal(err)
		}
		return content
	}
	flows := read("internal", "app", "demo", "flows.data")
	slow, fast := fixtures.Of(t, programs.Rebuilt), fixtures.Of(t, programs.Known)
	slowObject, fastObject := read("test", "workload", "programs", "rebuilt.bpf.o"), read("test", "workload", "programs", "known.bpf.o")
	timed := read("test", "report", "testdata", "probes.data.zst")
	return map[string][]byte{
		"perf.data": flows, "a.data": flows, "b.data": flows, "agent.data.2026122503121052": flows, "tools.data": timed,
		"before.data": slow, "after.data": fast, "old.data": timed, "new.data": timed, "baseline.data": timed,
		"old.o": slowObject, "new.o": fastObject, "rebuilt.bpf.o": slowObject, "known.bpf.o": fastObject,
		"my.bpf.o": fastObject, "filter.bpf.o": fastObject, "src/my.bpf.c": nil, "balancer.bpf.o": fastObject,
	}
}

// prepare makes what the text before an example has made, and returns its arguments as a shell would.
func (e example) prepare(t *testing.T, s *testenv.Sandbox) (args []string) {
	t.Helper()
	if e.has("./app") || e.args[0] == "bench" || e.has("--wall") {
		testenv.NeedBPF(t)
		script := "#!/bin/sh\nexec " + testenv.Workload(t) + " known -for 50ms >/dev/null\n"
		if err := os.Chmod(s.Write("app", []byte(script)), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if e.has("--wall") {
		s.Bpfprof("record", "--off-cpu", "--", "./app")
	}
	if e.has("perf.data.tar.zst") {
		s.Bpfprof("archive")
	}
	for _, arg := range e.args {
		if matches, _ := filepath.Glob(s.Path(arg)); strings.Contains(arg, "*") && len(matches) > 0 {
			args = append(args, matches...)
		} else {
			args = append(args, strings.Trim(arg, "'"))
		}
	}
	if e.args[0] == "bench" {
		args = append(args, "--duration", "200ms")
	}
	return args
}

func TestTheManualsCommandsWork(t *testing.T) {
	files := inputs(t)
	ran := map[string]bool{}
	for _, e := range examples(t) {
		line := strings.Join(e.args, " ")
		if ran[line] {
			continue
		}
		ran[line] = true
		t.Run(e.page+"/"+line, func(t *testing.T) {
			s := testenv.New(t)
			for name, content := range files {
				s.Write(name, content)
			}
			if e.needsGuest() || e.needsTheReadersOwn() {
				testenv.NeedLinux(t)
				s.Bpfprof(slices.Insert(e.args, 1, "--help")...) // it still parses every flag
				return
			}
			if e.args[0] == "record" || e.args[0] == "stat" {
				testenv.NeedSampling(t)
			}
			s.Bpfprof(e.prepare(t, s)...)
		})
	}
	const fewest = 50
	if len(ran) < fewest {
		t.Errorf("the manual seems to have only these commands: %q", slices.Sorted(maps.Keys(ran)))
	}
}

var link = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]+))?\)`)

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(testenv.Root(t, "docs", "*.md"))
	for _, page := range append(pages, testenv.Root(t, "README.md"), testenv.Root(t, "CHANGELOG.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !slices.Contains(anchors(t, target), match[2]) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), match[0])
			}
		}
	}
}

var notInAnchors = regexp.MustCompile(`[^a-z0-9_ -]`)

func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") {
			heading := strings.ToLower(strings.Trim(line, "# \n"))
			names = append(names, strings.ReplaceAll(notInAnchors.ReplaceAllString(heading, ""), " ", "-"))
		}
	}
	return names
}
