package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// parseTimeRanges reads the syntax of perf's --time.
func parseTimeRanges(text string, reopen func() (*perffile.Reader, error)) ([]resolve.TimeRange, error) {
	if strings.Contains(text, "%") {
		return parsePercentRanges(text, reopen)
	}
	var ranges []resolve.TimeRange
	for item := range strings.FieldsSeq(text) {
		from, to, _ := strings.Cut(item, ",")
		start, startErr := parseSeconds(from)
		end, endErr := parseSeconds(to)
		if err := errors.Join(startErr, endErr); err != nil {
			return nil, err
		}
		if end == 0 { // as in perf
			end = math.MaxUint64
		}
		if end < start {
			return nil, fmt.Errorf("%q ends before it starts", item)
		}
		ranges = append(ranges, resolve.TimeRange{Start: start, End: end})
	}
	return ranges, nil
}

// parseSeconds avoids floating point, which cannot hold every nanosecond. No text is 0.
func parseSeconds(text string) (uint64, error) {
	const digits = 9
	whole, fraction, _ := strings.Cut(text, ".")
	ns, err := strconv.ParseUint(whole+fraction+strings.Repeat("0", max(0, digits-len(fraction))), 10, 64)
	if err != nil || len(fraction) > digits {
		return 0, fmt.Errorf("%q is not a time in seconds, as script prints them", text)
	}
	return ns, nil
}

func parsePercentRanges(text string, reopen func() (*perffile.Reader, error)) ([]resolve.TimeRange, error) {
	if reopen == nil {
		return nil, errors.New("percentages need a file, whose length in time is known; give seconds instead")
	}
	first, last, err := sampleTimes(reopen)
	if err != nil {
		return nil, err
	}
	var ranges []resolve.TimeRange
	for item := range strings.SplitSeq(text, ",") {
		from, to, ok := parseShares(strings.TrimSpace(item))
		if !ok {
			return nil, fmt.Errorf("%q is not a share of the recording such as 10%%/2 or 30%%-40%%", item)
		}
		at := func(percent float64) uint64 { return first + uint64(math.Round(float64(last-first)*percent/100)) }
		r := resolve.TimeRange{Start: at(from), End: at(to)}
		if r.End > r.Start && r.End != last { // so that neighbouring slices share no sample
			r.End--
		}
		ranges = append(ranges, r)
	}
	return ranges, nil
}

// parseShares reads "30%-40%", "10%/4" (the fourth tenth) or "10%" (the first).
func parseShares(item string) (from, to float64, ok bool) {
	percent := func(text string) float64 {
		number, hasSign := strings.CutSuffix(text, "%")
		value, err := strconv.ParseFloat(number, 64)
		if err != nil || !hasSign {
			return math.NaN()
		}
		return value
	}
	if start, end, isRange := strings.Cut(item, "-"); isRange {
		from, to = percent(start), percent(end)
	} else {
		size, slice, isSlice := strings.Cut(item, "/")
		n := 1
		if isSlice {
			n, _ = strconv.Atoi(slice) // 0 is refused below
		}
		from, to = percent(size)*float64(n-1), percent(size)*float64(n)
	}
	return from, to, 0 <= from && from < to && to <= 100
}

func sampleTimes(open func() (*perffile.Reader, error)) (first, last uint64, err error) {
	r, err := open()
	if err != nil {
		return 0, 0, err
	}
	defer r.Close()
	first = math.MaxUint64
	for rec := r.Next(); rec != nil; rec = r.Next() {
		if rec.Type == perffile.RecordSample {
			first, last = min(first, rec.Time), max(last, rec.Time)
		}
	}
	return min(first, last), last, r.Err()
}
