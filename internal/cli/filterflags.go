package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// filterFlags select samples. Each may be repeated, and takes a list.
type filterFlags struct {
	comms, pids, tids, dsos, symbols, cpus, programs []string
	time                                             string
}

// add defines the flags. Commands differ in which of perf's letters -c, -d, -S
// and -C they have free; letters lists those.
func (f *filterFlags) add(flags *pflag.FlagSet, letters string) {
	list := func(p *[]string, name, letter, usage string) {
		if !strings.Contains(letters, letter) {
			letter = ""
		}
		flags.StringArrayVarP(p, name, letter, nil, usage)
	}
	list(&f.comms, "comms", "c", "only threads with these `NAMES` (a,b or file://PATH)")
	list(&f.pids, "pid", "", "only these processes, by `PIDS`")
	list(&f.tids, "tid", "", "only these threads, by `TIDS`")
	list(&f.dsos, "dsos", "d", "only code in these `OBJECTS`, such as [bpf] or libc.so.6")
	list(&f.symbols, "symbols", "S", "only these `FUNCTIONS`")
	list(&f.cpus, "cpu", "C", "only samples from these `CPUS`, such as 0,2-3")
	f.addProg(flags)
	flags.StringVar(&f.time, "time", "", "only samples in these `RANGES`: START,END in seconds, 10%/2, or 0%-10%")
}

// addProg defines --prog alone.
func (f *filterFlags) addProg(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.programs, "prog", nil, "only these BPF programs and what they call, by `NAME|ID`")
}

func (f *filterFlags) selects() bool {
	return f.time != "" || len(slices.Concat(f.comms, f.pids, f.tids, f.dsos, f.symbols, f.cpus, f.programs)) > 0
}

// apply sets the filter's fields. reopen reads the recording once more,
// for times in percent; it is nil where that cannot be done.
func (f *filterFlags) apply(filter *resolve.Filter, reopen func() (*perffile.Reader, error)) error {
	for _, list := range []struct {
		flag  string
		given []string
		to    *[]string
	}{
		{"comms", f.comms, &filter.Comms}, {"dsos", f.dsos, &filter.Objects},
		{"symbols", f.symbols, &filter.Symbols}, {"prog", f.programs, &filter.Programs},
	} {
		names, err := expandNames(list.given)
		if err != nil {
			return fmt.Errorf("--%s: %w", list.flag, err)
		}
		*list.to = append(*list.to, names...)
	}
	for _, list := range []struct {
		flag  string
		given []string
		to    *[]int32
	}{{"pid", f.pids, &filter.PIDs}, {"tid", f.tids, &filter.TIDs}, {"cpu", f.cpus, &filter.CPUs}} {
		numbers, err := expandNumbers(list.given)
		if err != nil {
			return fmt.Errorf("--%s: %w", list.flag, err)
		}
		*list.to = append(*list.to, numbers...)
	}
	if f.time == "" {
		return nil
	}
	var err error
	if filter.Times, err = parseTimeRanges(f.time, reopen); err != nil {
		return fmt.Errorf("--time: %w", err)
	}
	return nil
}

const listFilePrefix = "file://"

func readList(path string) (string, error) {
	const maxListSize = 16 << 20
	text, err := files.ReadText(path, maxListSize)
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not text; save it as UTF-8", path)
	}
	return text, err
}

// expandNames splits lists at their commas, and reads file://PATH, a name a line.
func expandNames(lists []string) ([]string, error) {
	var names []string
	for _, list := range lists {
		before := len(names)
		for _, item := range splitOutsideBrackets(list) {
			if path, isFile := strings.CutPrefix(item, listFilePrefix); isFile {
				var err error
				item, err = readList(path)
				if err != nil {
					return nil, err
				}
			}
			for _, name := range files.Lines(item) {
				if name = strings.TrimSpace(name); name != "" {
					names = append(names, name)
				}
			}
		}
		if len(names) == before {
			return nil, fmt.Errorf("%q names nothing", list)
		}
	}
	return names, nil
}

// splitOutsideBrackets keeps names such as pair<int, int>::swap whole.
func splitOutsideBrackets(list string) []string {
	var items []string
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '<' || c == '(' || c == '[':
			depth++
		case c == '>' || c == ')' || c == ']':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			items, start = append(items, list[start:i]), i+1
		}
	}
	if depth > 0 { // not brackets after all, as in operator<
		return append(items, strings.Split(list[start:], ",")...)
	}
	return append(items, list[start:])
}

// expandNumbers reads lists such as 1,4-6.
func expandNumbers(lists []string) ([]int32, error) {
	const maxNumbers = 1 << 16
	items, err := expandNames(lists)
	var numbers []int32
	for _, item := range items {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.ParseUint(from, 10, 31)
		high, highErr := strconv.ParseUint(to, 10, 31)
		switch {
		case lowErr != nil || highErr != nil || high < low:
			return nil, fmt.Errorf("%q is not a number or a range such as 2-5", item)
		case high-low+uint64(len(numbers)) >= maxNumbers:
			return nil, fmt.Errorf("the list has more than %d numbers", maxNumbers)
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, int32(n))
		}
	}
	return numbers, err
}
