package annotate_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func TestGlobalPercentagesAreOfTheRecording(t *testing.T) {
	s := testenv.New(t)
	s.Write("perf.data", fixtures.Of(t, programs.Known))
	heading := regexp.MustCompile(`samples, (\S+) of `)
	for _, kind := range []string{"local-period", "local-hits", "global-period", "global-hits"} {
		text, whole := s.Bpfprof("annotate", "known_tail", "--percent-type", kind), "100.0%"
		if strings.HasPrefix(kind, "global") {
			whole = heading.FindStringSubmatch(text)[1]
		}
		if !regexp.MustCompile(`(?m)^ +` + whole + ` +\S+  int known_tail\(`).MatchString(text) {
			t.Errorf("%s: the function does not have %s in:\n%.1000s", kind, whole, text)
		}
	}
}
