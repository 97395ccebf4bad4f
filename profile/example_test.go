package profile_test

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"path"
	"slices"

	"github.com/bpfprof/bpfprof/profile"
)

// This finds the hottest lines of BPF code. A helper's time goes to the line that called it.
func Example() {
	r, err := profile.Open("../testdata/known.data", profile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	counts := map[string]int{}
	for sample, err := range r.Samples() {
		if err != nil {
			log.Fatal(err)
		}
		if sample.Program == nil {
			continue
		}
		frame := sample.Stack[slices.IndexFunc(sample.Stack, func(f profile.Frame) bool { return f.Kind == profile.BPF })]
		if line, ok := frame.Line(); ok {
			counts[fmt.Sprintf("%s %s:%d", frame.Function, path.Base(line.File), line.Number)]++
		}
	}
	lines := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for _, line := range lines[:3] {
		fmt.Println(counts[line], line)
	}
	// Output:
	// 45 known known.bpf.c:53
	// 32 known known.bpf.c:49
	// 6 known known.bpf.c:39
}

// Without stacks, reading is much faster, and still tells what each program costs.
func ExampleOptions() {
	r, err := profile.Open("../testdata/known.data", profile.Options{NoStacks: true})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	nanoseconds := map[string]uint64{}
	for sample, err := range r.Samples() {
		if err != nil {
			log.Fatal(err)
		}
		if sample.Program != nil {
			nanoseconds[sample.Program.Name] += sample.Period
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nanoseconds)) {
		fmt.Println(name, nanoseconds[name]/1e6, "ms")
	}
	// Output:
	// known 190 ms
	// known_tail 8 ms
}
