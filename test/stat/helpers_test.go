//go:build linux

package stat

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func sandbox(t testing.TB) *testenv.Sandbox {
	testenv.NeedSampling(t)
	return testenv.New(t)
}

// countsIn reads the output of either tool's -x, or -j, and leaves out what was not counted.
func countsIn(t *testing.T, output string) map[string]float64 {
	t.Helper()
	counts := map[string]float64{}
	for line := range strings.Lines(output) {
		var row struct {
			Event string
			Value string `json:"counter-value"`
		}
		if fields := strings.Split(line, ","); line[0] != '{' && len(fields) >= 7 {
			row.Value = fields[0]
			row.Event = fields[2]
		} else if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if value, err := strconv.ParseFloat(row.Value, 64); err == nil {
			counts[row.Event] = value
		}
	}
	return counts
}

var (
	number    = regexp.MustCompile(` *[0-9][0-9.]*`)
	perSecond = regexp.MustCompile(`[KMG]/sec|/sec `)
	elapsed   = regexp.MustCompile(` *[0-9.]+ \+- [0-9.]+`)
)

// shapeOf takes the figures out of a layout, and keeps where each padded one ends.
func shapeOf(output string) string {
	output = strings.NewReplacer("Events disabled\n", "", "Events enabled\n", "").Replace(output)
	output = elapsed.ReplaceAllString(output, "mean +- error")
	output = perSecond.ReplaceAllStringFunc(strings.NewReplacer("/sec\n", "/sec \n", `/sec"`, `/sec "`).Replace(output), func(string) string { return "?/sec" })
	output = strings.NewReplacer("?/sec \n", "?/sec\n", `?/sec "`, `?/sec"`).Replace(output)
	var shape []string
	for line := range strings.Lines(output) {
		isText := !strings.ContainsAny(line, "{,")
		shape = append(shape, number.ReplaceAllStringFunc(line, func(figure string) string {
			if isText {
				return strings.Repeat("N", len(figure))
			}
			return "N"
		}))
	}
	return strings.Join(shape, "")
}

func wantSameShape(t *testing.T, what, ours, perfs string) {
	t.Helper()
	if ours == "" || shapeOf(ours) != shapeOf(perfs) {
		t.Errorf("%s: got\n%s\nperf has\n%s", what, ours, perfs)
	}
}

func isNear(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }
