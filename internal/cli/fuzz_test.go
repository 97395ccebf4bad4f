package cli

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/app/demo"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/view/prog"
	"github.com/bpfprof/bpfprof/internal/view/report"
	"github.com/bpfprof/bpfprof/internal/view/script"
	"github.com/bpfprof/bpfprof/perfdata"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
)

// readingCommands read perf.data, and look for the files that it names in an empty root.
var readingCommands = []string{
	"report --stdio --header --symfs none", "report --stdio --sort prog --symfs none", "report --json --sort pid,srcline --symfs none",
	"script --show-bpf-events --show-mmap-events -F +srcline --symfs none", "script --json --symfs none",
	"annotate --stdio --symfs none", "annotate --json --symfs none", "diff perf.data perf.data --symfs none",
	"export --format folded --symfs none", "export --format firefox --symfs none", "export --format html --symfs none",
	"export --format pprof -o profile.pb.gz --symfs none", "prog list -i perf.data", "evlist -v", "buildid-list",
}

// uncompressed returns a recording as a plain stream, in which a changed byte changes one field.
func uncompressed(t testing.TB, recording string) []byte {
	r, err := perfdata.NewReader(strings.NewReader(recording))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var stream bytes.Buffer
	w, err := perfdata.NewWriter(&stream, r.Header(), perfdata.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	samples := 0
	for rec, err := range r.Records() {
		if err != nil {
			t.Fatal(err)
		}
		if _, isSample := rec.Body.(*perfdata.Sample); isSample {
			if samples++; samples%40 != 0 { // a short seed is mutated to more effect
				continue
			}
		}
		if err := w.Copy(rec); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

// FuzzCommands takes a recording all the way to each kind of output.
func FuzzCommands(f *testing.F) {
	dir := f.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "none"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Setenv("HOME", dir)
	f.Setenv("DEBUGINFOD_URLS", "")
	runOn := func(t testing.TB, recording []byte, command string) (status int, output []byte) {
		t.Chdir(dir)
		out, err := os.Create("output")
		if err := errors.Join(err, os.WriteFile(defaultRecording, recording, 0o600)); err != nil {
			t.Fatal(err)
		}
		defer out.Close()
		status = run(&streams{in: os.Stdin, out: out, err: out}, strings.Fields(command))
		output, _ = os.ReadFile("output")
		return status, output
	}
	whole := uncompressed(f, demo.Recording)
	for i := range readingCommands {
		f.Add(whole, uint8(i))
		f.Add(fixtures.TwoEvents(f), uint8(i))
	}
	f.Fuzz(func(t *testing.T, recording []byte, choice uint8) {
		command := readingCommands[int(choice)%len(readingCommands)]
		status, output := runOn(t, recording, command)
		switch {
		case bytes.ContainsAny(output, "\x00\a\b\r\x1b"):
			t.Errorf("%s printed a control character:\n%q", command, output)
		case status != 0 && (bytes.Equal(recording, whole) || !bytes.Contains(output, []byte("bpfprof: "))):
			t.Errorf("%s ended with status %d:\n%s", command, status, output)
		}
	})
}

// FuzzArguments parses a command line, and each of its words as the value of any flag that has a syntax.
func FuzzArguments(f *testing.F) {
	for _, line := range []string{
		"--no-pager report -g graph,0.5,caller,srcline -s comm,sym --no-chil --time 10%/2,30%-40%", "record -agz3 -F 99 -- true",
		"script -F +srcline,-ip,sw:comm --time 1.5,2.25", "prog dump xlated id 5 linum",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Split(line, " ")
		if cmd, args, err := normalize(Root(), words); cmd == nil {
			t.Errorf("no command, with %q and %v", args, err)
		}
		_, _, _ = prog.ParseSelector(words)
		for _, word := range words {
			_, _ = report.UsualCallGraph.With(word)
			_, _ = hist.ParseColumns(word)
			_, _ = script.ParseFieldChoice(word)
			ranges, _ := parseTimeRanges(word, func() (*perffile.Reader, error) { return perffile.NewReader(strings.NewReader(demo.Recording)) })
			for _, r := range ranges {
				if r.Start > r.End {
					t.Errorf("%q gives %+v", word, r)
				}
			}
		}
	})
}
