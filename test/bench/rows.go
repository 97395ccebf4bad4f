//go:build linux

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

type row struct {
	name      string
	recording recipe
	command   string
	read      answerReader
	// function is annotated. Debian's perf is left out for a BPF one, which it cannot do.
	function string
	// scale compares bpfprof with itself, on a recording that is this many times as long.
	scale int
	// surplus allows for the stacks, about one in a hundred, that only bpfprof unwinds to the end.
	surplus float64
}

const (
	fullReport     = "report --stdio"
	childrenReport = "report --stdio -g none"
	flatReport     = "report --stdio --no-children -g none"
)

var rows = []row{
	{name: "report", recording: stacks, command: fullReport, read: readReport},
	{name: "children", recording: stacks, command: childrenReport, read: readReport},
	{name: "script", recording: stacks, command: "script", read: readScript},
	{name: "flat", recording: stacks, command: flatReport, read: readReport},
	{name: "annotate", recording: stacks, command: "annotate --stdio", read: readAnnotation, function: "fn_1"},
	{name: "annotate-bpf", recording: stacks, command: "annotate --stdio", read: readAnnotation, function: bpfFunction},
	{name: "dwarf", recording: dwarf, command: fullReport, read: readReport, surplus: 3},
	{name: "small", recording: small, command: fullReport, read: readReport},
	{name: "small-own", recording: smallOwn, command: fullReport, read: readReport},
	{name: "processes-children", recording: processes, command: childrenReport, read: readReport},
	{name: "processes-flat", recording: processes, command: flatReport, read: readReport},
	{name: "scale-report", recording: stacks, command: fullReport, read: readReport, scale: 10},
	{name: "scale-children", recording: stacks, command: childrenReport, read: readReport, scale: 10},
	{name: "scale-flat", recording: stacks, command: flatReport, read: readReport, scale: 10},
}

// bpfFunction is a program of one function, the only kind that perf annotates rightly.
const bpfFunction = "known_tail"

func rowNames() []string {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	return names
}

func selectRows(names []string) ([]row, error) {
	var selected []row
	for _, name := range names {
		i := slices.Index(rowNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("no row %q: there are %s", name, strings.Join(rowNames(), ", "))
		}
		selected = append(selected, rows[i])
	}
	return selected, nil
}

func (r row) args(recording string) []string {
	args := append(strings.Fields(r.command), "-i", recording)
	if r.function != "" {
		args = append(args, r.function)
	}
	return args
}

func (b *bench) runRow(r row, recordOnly bool) error {
	path, err := b.recording(r.recording)
	if err != nil {
		return err
	}
	longer := path
	if r.scale > 0 {
		name := fmt.Sprintf("%s-x%d.data", strings.TrimSuffix(filepath.Base(path), ".data"), r.scale)
		if longer, err = b.ensure(name, func(to string) error { return repeatSamples(path, to, r.scale) }); err != nil {
			return err
		}
	}
	content, err := describe(path)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s: %s\n  %s\n", r.name, strings.Join(r.args(filepath.Base(longer)), " "), content)
	if recordOnly {
		return nil
	}
	if r.function == bpfFunction {
		if r.function, err = kernelName(path, bpfFunction); err != nil {
			return err
		}
	}
	ours, err := b.measure(b.self, r.args(path), r.read)
	if err != nil {
		return err
	}
	fmt.Printf("  %-12s %9s %9s %9s   %7s %7s %7s  %s\n", "", "wall s", "CPU s", "peak MB", "wall", "CPU", "memory", "answers")
	fmt.Printf("  %-12s %s\n", b.self.name, ours.cost)
	if r.scale > 0 {
		scaled, err := b.measure(b.self, r.args(longer), r.read)
		if err != nil {
			return err
		}
		return r.compare(fmt.Sprintf("%d× samples", r.scale), scaled, ours)
	}
	var failures []error
	for _, peer := range b.peers {
		if strings.HasSuffix(r.function, bpfFunction) && peer.name == "perf-6.1" {
			continue
		}
		theirs, err := b.measurePeer(peer, r.name+"."+filepath.Base(path), r.args(path), r.read)
		if err == nil {
			err = r.compare(peer.name, theirs, ours)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (c cost) String() string {
	return fmt.Sprintf("%9.3f %9.3f %9.1f", c.Wall.Seconds(), c.CPU.Seconds(), float64(c.PeakBytes)/1e6)
}

// compare prints their cost, also as a multiple of ours.
func (r row) compare(name string, theirs, ours result) error {
	differing := differences(ours.Answer, theirs.Answer, r.surplus)
	total := max(len(ours.Answer), len(theirs.Answer))
	fmt.Printf("  %-12s %s   %6.1f× %6.1f× %6.1f×  %d of %d agree\n", name, theirs.cost,
		float64(theirs.Wall)/float64(ours.Wall), float64(theirs.CPU)/float64(ours.CPU),
		float64(theirs.PeakBytes)/float64(ours.PeakBytes), max(0, total-len(differing)), total)
	if len(differing) > 0 {
		return fmt.Errorf("bpfprof differs from %s in\n  %s", name, strings.Join(differing[:min(5, len(differing))], "\n  "))
	}
	return nil
}
