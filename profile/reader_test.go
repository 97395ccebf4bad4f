package profile

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/perfdata"
)

const known = "../testdata/known.data"

// kernelFunctions lists the innermost function of each sample in the kernel proper.
func kernelFunctions(t *testing.T, path string) (names []string) {
	r, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for s, err := range r.Samples() {
		if err != nil {
			t.Fatal(err)
		}
		if s.Stack[0].Kind == Kernel {
			names = append(names, s.Stack[0].Function)
		}
	}
	return names
}

func TestNamesAreThoseOfScript(t *testing.T) {
	s := testenv.New(t)
	path, _ := filepath.Abs(known)
	var want []string
	for line := range strings.Lines(s.Bpfprof("script", "-i", path, "-G", "-F", "ip,sym,dso")) {
		if fields := strings.Fields(line); fields[2] == "([kernel.kallsyms])" {
			want = append(want, fields[1])
		}
	}
	s.Bpfprof("archive", "-i", path, "-o", "bundle")
	for _, input := range []string{path, s.Path("bundle")} {
		if diff := cmp.Diff(want, kernelFunctions(t, input)); diff != "" || len(want) == 0 {
			t.Errorf("%s, %d samples: %s", input, len(want), diff)
		}
	}
}

func TestSamplesCanBeLeftButNotRepeated(t *testing.T) {
	r, err := Open(known, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var errs []error
	for range 2 {
		for _, err := range r.Samples() {
			errs = append(errs, err)
			break
		}
	}
	if !slices.Equal(errs, []error{nil, errStarted}) {
		t.Errorf("the loops gave %v", errs)
	}
}

func TestCloseEndsALoopThatWaits(t *testing.T) {
	var start bytes.Buffer
	w, err := perfdata.NewWriter(&start, &perfdata.Header{Events: []*perfdata.Event{{}}}, perfdata.WriterOptions{})
	if err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	silent, writer := io.Pipe()
	defer writer.Close()
	r, err := NewReader(io.MultiReader(&start, silent), Options{Live: true})
	if err != nil {
		t.Fatal(err)
	}
	go r.Close()
	for _, err = range r.Samples() {
		continue
	}
	if err == nil {
		t.Error("an interrupted loop ended as if the recording had")
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(text, []byte("this is no recording at all"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(text, Options{}); err == nil || !strings.Contains(err.Error(), text+": not a perf.data recording") {
		t.Errorf("a text file: %v", err)
	}
	if _, err := Open(text+".absent", Options{}); !os.IsNotExist(err) {
		t.Errorf("an absent file: %v", err)
	}
	if _, err := Open(known, Options{Kallsyms: text + ".absent"}); err == nil {
		t.Error("an absent kallsyms was accepted")
	}
}
