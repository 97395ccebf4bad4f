package usercode

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// frame is a line of a stack as script prints it.
type frame struct{ ip, name, offset, object string }

type sample struct {
	when   string  // thread and time
	frames []frame // innermost first
}

func scriptArgs(more ...string) []string {
	return append([]string{"script", "--ns", "-F", "tid,time,ip,sym,symoff,dso"}, more...)
}

var frameLine = regexp.MustCompile(`^\t *([0-9a-f]+) (.*?)(\+0x[0-9a-f]+)? \(([^(]*|.* \(deleted\))\)$`)

// withoutBlanks removes those between closing brackets, in which demanglers differ.
func withoutBlanks(name string) string { return strings.ReplaceAll(name, " >", ">") }

func parseScript(t testing.TB, text string) (samples []sample) {
	t.Helper()
	parsed := map[string]frame{}
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case line == "":
		case line[0] != '\t':
			samples = append(samples, sample{when: strings.Join(strings.Fields(line), " ")})
		default:
			if _, ok := parsed[line]; !ok {
				m := frameLine.FindStringSubmatch(line)
				if m == nil {
					t.Fatalf("cannot parse %q", line)
				}
				parsed[line] = frame{m[1], withoutBlanks(m[2]), m[3], m[4]}
			}
			last := &samples[len(samples)-1]
			last.frames = append(last.frames, parsed[line])
		}
	}
	if len(samples) < 20 {
		t.Fatalf("only %d samples in:\n%s", len(samples), text)
	}
	return samples
}

// script returns bpfprof's samples, and fails if it has anything to complain of.
func (b bench) script(args ...string) []sample {
	b.t.Helper()
	r := b.TryBpfprof(scriptArgs(args...)...)
	if r.Status != 0 || strings.Contains(r.Stderr, "no symbols") || strings.Contains(r.Stderr, "damaged") {
		b.t.Fatalf("script: status %d\n%s", r.Status, r.Stderr)
	}
	return parseScript(b.t, r.Stdout)
}

// has reports whether the stack has these functions in order, outermost first.
// A name that ends in a blank matches a JavaScript function.
func (s sample) has(names ...string) bool {
	for _, f := range slices.Backward(s.frames) {
		if len(names) > 0 && (f.name == names[0] || strings.HasSuffix(names[0], " ") && strings.Contains(f.name, names[0])) {
			names = names[1:]
		}
	}
	return len(names) == 0
}

// wantStack checks that some samples are in the innermost of the functions, and that all of those have the others.
func wantStack(t testing.TB, samples []sample, names ...string) {
	t.Helper()
	found := 0
	for _, s := range samples {
		if s.has(names...) {
			found++
		} else if s.has(names[max(len(names)-2, 0):]...) && !s.has("runtime.asyncPreempt.abi0") {
			t.Fatalf("the stack at %s lacks part of %q:\n%v", s.when, names, s.frames)
		}
	}
	if found < 5 {
		t.Fatalf("%d of %d stacks have %q; one is\n%v", found, len(samples), names, samples[len(samples)/2].frames)
	}
}
