package page

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func (p *page) fact(label, value string) {
	if value != "" {
		p.Facts = append(p.Facts, [2]text{text(label), text(value)})
	}
}

// describe leaves out the command line, which may hold secrets.
func (p *page) describe(profile *stacks.Profile) {
	first := profile.Recordings[0]
	p.Title = text(filepath.Base(first.Name))
	if more := len(profile.Recordings) - 1; more > 0 {
		p.Title += text(fmt.Sprintf(" and %d more", more))
	}
	p.fact("Machine", strings.Join(machineFacts(first.Header), " · "))
	if start := first.WallStart; start != 0 {
		p.fact("Recorded", time.Unix(0, int64(start)).UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	if length := profile.Duration(); length > 0 {
		p.fact("Length", unit.Nanoseconds.Format(float64(length)))
	}
	p.Filters = filterFlags(profile.Recordings...)
	p.Notes = texts(profile.Notes())
}

func machineFacts(h *perffile.Header) []string {
	facts := slices.DeleteFunc([]string{h.Hostname, h.OSRelease, h.Arch, h.CPUDesc}, func(s string) bool { return s == "" || s == "(none)" })
	if h.CPUsOnline > 1 {
		facts = append(facts, fmt.Sprintf("%d CPUs", h.CPUsOnline))
	}
	return facts
}

// filterFlags words the filters of some recordings as the flags that set them.
func filterFlags(recordings ...*stacks.Recording) []text {
	const shown = 8
	flags := []text{}
	add := func(flag string, values []string, separator string) {
		if len(values) > 0 {
			flags = append(flags, text(flag+" "+ledger.Abridged(values, shown, separator)))
		}
	}
	f := recordings[0].Filter
	add("--prog", f.Programs, ",")
	add("--comms", f.Comms, ",")
	add("--pid", each(f.PIDs, decimal), ",")
	add("--tid", each(f.TIDs, decimal), ",")
	add("--dsos", f.Objects, ",")
	add("--symbols", each(f.Symbols, withoutKernelAddress), ",")
	add("--cpu", each(f.CPUs, decimal), ",")
	var times distinct.Values[string] // a range in percent differs between recordings
	for _, r := range recordings {
		for _, window := range r.Filter.Times {
			times.IndexOf(timeRange(window))
		}
	}
	add("--time", times.Entries, " ")
	return flags
}

func each[T any](values []T, word func(T) string) (words []string) {
	for _, value := range values {
		words = append(words, word(value))
	}
	return words
}

func decimal(n int32) string { return strconv.Itoa(int(n)) }

// withoutKernelAddress is for the names of unknown code, which are addresses.
func withoutKernelAddress(symbol string) string {
	if addr, err := strconv.ParseUint(symbol, 0, 64); err == nil && addr >= 1<<63 {
		return "[a kernel address]"
	}
	return symbol
}

func timeRange(r resolve.TimeRange) string {
	seconds := func(ns uint64) string {
		if ns == 0 || ns == math.MaxUint64 {
			return ""
		}
		return strconv.FormatFloat(float64(ns)/1e9, 'f', -1, 64)
	}
	return seconds(r.Start) + "," + seconds(r.End)
}
