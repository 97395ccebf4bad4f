//go:build linux

package record

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// A sample is what the tests compare of one sample.
type sample struct {
	time, ip, period uint64
	buildID          string // of the object
	pid, tid, cpu    int32
	event, comm      string
	kind             resolve.Kind
	inKernel         bool
	symbol, object   string // symbol is "" if unknown
	line             string // of BPF code
	programID        uint32
	stack            string // symbols, innermost first, each between semicolons
}

// A recording is a file as bpfprof's readers see it.
type recording struct {
	samples []sample
	notes   string
	session *resolve.Session
}

func parse(path string) (*recording, error) { return parseWith(path, resolve.Options{}) }

func parseWith(path string, opts resolve.Options) (*recording, error) {
	reader, err := perffile.Open(path)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	session, err := resolve.NewSession(reader, opts)
	if err != nil {
		return nil, err
	}
	r := &recording{session: session}
	err = session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
		r.samples = append(r.samples, flatten(s))
		return nil
	}})
	r.notes = strings.Join(session.Notes(), "\n")
	return r, err
}

func flatten(s *resolve.Sample) sample {
	flat := sample{
		period: s.Period, buildID: s.Leaf.Object.BuildID.String(),
		time: s.Time, ip: s.IP, pid: s.PID, tid: s.TID, cpu: s.CPU, event: s.Event.Name, comm: s.Thread.Comm,
		kind: s.Leaf.Object.Kind, inKernel: s.Mode() == perffile.ModeKernel, object: s.Leaf.Object.Name, stack: ";",
	}
	if s.Leaf.Function != nil {
		flat.symbol = s.Leaf.Function.Name
	}
	if flat.kind == resolve.KindBPF {
		flat.programID = s.Leaf.Object.Load.ID
		if line, ok := s.Leaf.Line(); ok {
			flat.line = line.String()
		}
	}
	for _, frame := range s.Stack {
		flat.stack += frame.Name() + ";"
	}
	return flat
}

func readBytes(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func read(t testing.TB, path string) *recording {
	t.Helper()
	return readWith(t, path, resolve.Options{})
}

func readWith(t testing.TB, path string, opts resolve.Options) *recording {
	t.Helper()
	r, err := parseWith(path, opts)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return r
}

func (r *recording) count(match func(sample) bool) (n int) {
	for _, s := range r.samples {
		if match(s) {
			n++
		}
	}
	return n
}

// hottestLine returns the source line of BPF code with the most samples.
func (r *recording) hottestLine() (hottest string) {
	counts := map[string]int{}
	for _, s := range r.samples {
		if counts[s.line]++; s.line != "" && (hottest == "" || counts[s.line] > counts[hottest]) {
			hottest = s.line
		}
	}
	return hottest
}

// program returns the saved program of that name.
func (r *recording) program(t testing.TB, name string) *bpfprog.Program {
	t.Helper()
	all := r.session.Catalog().All()
	i := slices.IndexFunc(all, func(p *bpfprog.Program) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("the recording lacks the program %s", name)
	}
	return all[i]
}

func (r *recording) want(t testing.TB, what string, match func(sample) bool) {
	t.Helper()
	if r.count(match) == 0 {
		t.Errorf("none of %d samples is %s\n%s", len(r.samples), what, r.notes)
	}
}

func (r *recording) wantNone(t testing.TB, what string, match func(sample) bool) {
	t.Helper()
	if i := slices.IndexFunc(r.samples, match); i >= 0 {
		t.Errorf("%d of %d samples are %s, such as %+v\n%s", r.count(match), len(r.samples), what, r.samples[i], r.notes)
	}
}

func (r *recording) wantHottest(t testing.TB, line string) {
	t.Helper()
	if got := r.hottestLine(); got != line {
		t.Errorf("the hottest line is %q, want %s\n%s", got, line, r.notes)
	}
}

func (r *recording) wantComplete(t testing.TB, complete bool) {
	t.Helper()
	if strings.Contains(r.notes, "incomplete") == complete {
		t.Errorf("want complete = %v, got the notes %q", complete, r.notes)
	}
}

func in(symbol string) func(sample) bool {
	return func(s sample) bool { return s.symbol == symbol }
}

func onLine(line string) func(sample) bool {
	return func(s sample) bool { return s.line == line }
}

func unnamedKernel(s sample) bool { return s.inKernel && s.symbol == "" }

func namedKernel(s sample) bool { return s.kind == resolve.KindKernel && s.symbol != "" }

func wantOnce(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		n := 0
		for line := range strings.Lines(text) {
			if strings.Contains(line, phrase) {
				n++
			}
		}
		if n != 1 {
			t.Errorf("want %q on one line, got it on %d:\n%s", phrase, n, text)
		}
	}
}
