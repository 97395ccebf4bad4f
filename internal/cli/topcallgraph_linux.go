package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/view/report"
)

// splitTopCallGraph parts perf's METHOD[,SIZE],STYLE,THRESHOLD,ORDER,KEY into how
// stacks are taken and how they are shown. Either half may be left out.
func splitTopCallGraph(setting string, browse bool) (method string, trees report.CallGraph, err error) {
	words := strings.Split(setting, ",")
	length := 1
	if _, err := report.UsualCallGraph.With(words[0]); err == nil && !slices.Contains([]string{"", "no", "none"}, words[0]) {
		words = slices.Insert(words, 0, "fp")
	} else if len(words) > 1 {
		if _, err := strconv.ParseInt(words[1], 0, 64); err == nil {
			length++
		}
	}
	method, shown := strings.Join(words[:length], ","), strings.Join(words[length:], ",")
	switch trees, err = report.UsualCallGraph.With(shown); {
	case err != nil:
	case trees.Style == "none" || trees.NeedsText():
		err = errors.New("top shows call graphs as whole trees, in percent; for other styles, values and limits, save a recording and run 'bpfprof report -g'")
	case shown != "" && !browse:
		err = fmt.Errorf("%s is for call graphs, which top shows only in the browser; give just %s", shown, method)
	}
	return method, trees, err
}
