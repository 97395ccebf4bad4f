package export

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestFormatFollowsTheExtension(t *testing.T) {
	s := newSandbox(t)
	for name, start := range map[string]string{
		"a.HTML": "<!doctype html>", "a.folded": ":100;", "a.txt.gz": ":100;", "a.json": `{"meta"`, "a.json.gz": `{"meta"`, "a.pb.gz": "\x32\x00", "a.pprof": "\x32\x00",
	} {
		s.Bpfprof("export", "-i", "two.data", "-o", name)
		content := readFile(t, s.Path(name))
		if strings.HasSuffix(name, ".gz") || strings.HasSuffix(name, ".pprof") {
			zip, err := gzip.NewReader(bytes.NewReader(content))
			if err == nil {
				content, err = io.ReadAll(zip)
			}
			if err != nil {
				t.Fatal(name, err)
			}
		}
		if !bytes.HasPrefix(content, []byte(start)) {
			t.Errorf("%s starts with %.20q", name, content)
		}
	}
}

func TestFailuresLeaveEveryFileAsItWas(t *testing.T) {
	s := newSandbox(t)
	s.Write("empty.data", perffiletest.New().Bytes(t))
	s.Write("kallsyms", []byte("ffffffff81000000 T _text\nffffffff81001000 T work\n"))
	s.Write("names", []byte("workload\n"))
	s.Write("app", []byte("\x7fELF"))
	s.Write("earlier.html", []byte("earlier"))
	if err := os.Symlink("known.data", s.Path("link.html")); err != nil {
		t.Fatal(err)
	}
	s.Write("swapped.data", []byte("2ELIFREP"))
	s.Bpfprof("archive", "known.data", "-o", "kept.tar.zst")
	s.Bpfprof("archive", "two.data", "-o", "kept.tar.zst") // a bundle may replace a bundle
	for range 2 {                                          // and what is merely compressed is no bundle
		s.Bpfprof("export", "-i", "two.data", "-o", "earlier.pb.gz")
	}
	s.Output("/bin/sh", "-c", testenv.Tool(t, "gzip")+" <two.data >two.data.gz")
	snapshot := func() map[string]string {
		names, _ := filepath.Glob(s.Path("*"))
		files := map[string]string{}
		for _, name := range names {
			files[name] = string(readFile(t, name))
		}
		return files
	}
	before := snapshot()
	for args, cause := range map[string]string{
		"export -i known.data":                                                "name an output",
		"export known.data out.html":                                          "name an output",
		"export known.data missing.data -o out.html":                          "missing.data",
		"export known.data two.data --kallsyms kallsyms -o out.html":          "fits one kernel",
		"diff known.data two.data --kallsyms kallsyms":                        "fits one kernel",
		"export -i known.data -o out.svg":                                     "implies no format",
		"export -i known.data --format svg":                                   `not "svg"`,
		"export -i known.data -o link.html":                                   "is being read",
		"export -i known.data -o rebuilt.data --format html":                  "is a recording",
		"export -i known.data -o none/out.html":                               "no directory none",
		"export -i known.data -o . --format html":                             "is a directory",
		"export -i known.data -i missing.data -o earlier.html":                "missing.data",
		"export -i earlier.html -o out.html":                                  "earlier.html",
		"export -i empty.data -o out.html":                                    "no samples",
		"export -i known.data --prog typo -o earlier.html":                    "passes the filters",
		"export -i known.data -e cycles -o out.html":                          "only of cpu-clock",
		"export -i - -i - -o out.html":                                        "only one recording",
		"diff --html known.data rebuilt.data two.data":                        "is a recording",
		"diff known.data missing.data --html earlier.html":                    "missing.data",
		"diff known.data empty.data":                                          "empty.data has no samples",
		"diff known.data rebuilt.data --prog typo --fail-above 1":             "passes the filters",
		"diff known.data rebuilt.data --fail-above NaN":                       "percentage points",
		"diff known.data rebuilt.data --by cpu":                               "object or command",
		"diff known.data two.data -e page-faults":                             "known.data has no samples of page-faults",
		"diff known.data rebuilt.data two.data":                               "at most 2",
		"diff --bogus":                                                        "unknown flag",
		"diff --fail-above 5 known.data":                                      "needs both recordings",
		"diff --html kept.tar.zst known.data two.data":                        "is a bundle",
		"export -i known.data --format folded -o kept.tar.zst":                "is a bundle",
		"export -i known.data --format folded -o two.data.gz":                 "is a recording",
		"archive known.data -o rebuilt.data":                                  "is a recording",
		"archive known.data -o swapped.data":                                  "is a recording",
		"archive known.data -o two.data.gz":                                   "is a recording",
		"export known.data --kallsyms kallsyms --format folded -o ./kallsyms": "the input of --kallsyms",
		"export known.data --comms a,file://names --format folded -o names":   "the input of --comms",
		"diff known.data known.data --kallsyms kallsyms --html kallsyms":      "the input of --kallsyms",
		"archive known.data --kallsyms kallsyms -o kallsyms":                  "the input of --kallsyms",
		"export known.data --format folded -o app":                            "is a binary",
		"diff known.data":                                                     "perf.data.old",
	} {
		result, status := s.TryBpfprof(strings.Fields(args)...), 1
		if strings.HasPrefix(args, "diff") {
			status = 2
		}
		if result.Status != status || !strings.Contains(result.Stderr, cause) || result.Stdout != "" {
			t.Errorf("%s: status %d, %q; want %d and %q", args, result.Status, result.Stderr, status, cause)
		}
	}
	// A limit on file sizes stands in for a full disk.
	full := s.Run("/bin/sh", "-c", `trap '' XFSZ; ulimit -f 8; exec "$0" export -i known.data -o earlier.html`, testenv.Bpfprof(t))
	if full.Status != 1 || !strings.Contains(full.Stderr, "cannot write earlier.html") {
		t.Errorf("with no room: %+v", full)
	}
	assertEqual(t, "files", snapshot(), before)
}
