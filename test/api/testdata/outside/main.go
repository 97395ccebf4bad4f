// Outside prints the hottest BPF line of a recording, which it first makes if
// it is given a command: [ALL=1] outside FILE [COMMAND...]. It finds the line
// twice, through perfdata and ksym and through profile, and fails if they differ.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path"

	"github.com/bpfprof/bpfprof/ksym"
	"github.com/bpfprof/bpfprof/perfdata"
	"github.com/bpfprof/bpfprof/profile"
	"github.com/bpfprof/bpfprof/record"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func place(program *ksym.Program, line ksym.Line) string {
	return fmt.Sprintf("%s %s:%d", program.Name, path.Base(line.File), line.Number)
}

func byAddress(file string) map[string]int {
	table, err := ksym.Open(file, ksym.Options{})
	check(err)
	r, err := perfdata.Open(file)
	check(err)
	defer r.Close()
	counts := map[string]int{}
	for rec, err := range r.Records() {
		check(err)
		if sample, ok := rec.Body.(*perfdata.Sample); ok && sample.Kernel {
			if symbol, _ := table.Lookup(sample.IP, rec.Time); symbol.Program != nil {
				counts[place(symbol.Program, symbol.Line)]++
			}
		}
	}
	return counts
}

func byFrame(file string) map[string]int {
	r, err := profile.Open(file, profile.Options{})
	check(err)
	defer r.Close()
	counts := map[string]int{}
	for sample, err := range r.Samples() {
		check(err)
		if leaf := sample.Stack[0]; leaf.Kind == profile.BPF {
			line, _ := leaf.Line()
			counts[place(sample.Program, line)]++
		}
	}
	return counts
}

func main() {
	file := os.Args[1]
	if len(os.Args) > 2 {
		recording, err := record.Start(record.Options{
			Command: exec.Command(os.Args[2], os.Args[3:]...), All: os.Getenv("ALL") != "", CallGraph: "fp", File: file,
		})
		check(err)
		check(recording.Wait())
	}
	counts, hottest := byFrame(file), ""
	if other := byAddress(file); !maps.Equal(counts, other) {
		log.Fatalf("by frame: %v\nby address: %v", counts, other)
	}
	for line, count := range counts {
		if count > counts[hottest] {
			hottest = line
		}
	}
	fmt.Println(hottest)
}
