package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// WriteStats prints how many records of each type a finished session read, as
// perf report --stats does.
func WriteStats(out io.Writer, s *resolve.Session) error {
	w := bufio.NewWriter(out)
	counts := s.Reader().Counts()
	var total uint64
	for _, n := range counts {
		total += n
	}
	fmt.Fprintf(w, "\nAggregated stats:\n%20s events: %10d\n", "TOTAL", total)
	for _, typ := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(w, "%20v events: %10d  (%4.1f%%)\n", typ, counts[typ], unit.Percent(counts[typ], total))
	}
	for _, e := range s.Header().Events {
		if n := s.Totals().Event(e).All.Samples; n > 0 {
			fmt.Fprintf(w, "%s stats:\n%20v events: %10d\n", safetext.String(e.Name), perffile.RecordSample, n)
		}
	}
	return w.Flush()
}
