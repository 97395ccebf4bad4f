package config

import (
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// Values is the configuration of one command. Its zero value changes no default.
// A command takes a value only where no flag says otherwise.
type Values struct {
	buildIDDir    buildcache.Dir
	PreferVmlinux bool
	Relative      bool // percentages are of the samples that pass the filters
	NoChildren    bool
	NoBrowser     bool
	NoPager       bool

	// Of record and top.
	unwinder     perfevent.CallGraph
	unwinderSize bool   // the setting gave a size
	dumpSize     uint32 // or 0
	NoCache      bool
	NoBuildIDs   bool

	Report   Report
	Annotate Annotate
}

// Report holds the values that only report has.
type Report struct {
	Sort         string // keys, as for --sort
	PercentLimit float64
	NoGroup      bool
	ShowEmpty    bool
	CallGraph    CallGraph
}

// CallGraph holds the parts of report's -g. Those that are not set are zero.
type CallGraph struct {
	Style, Order, Key string
	Threshold         *float64
	Limit             int
}

// Annotate holds the values that only annotate has.
type Annotate struct {
	Syntax      string // att or intel
	NoDemangle  bool
	NoSource    bool
	ShowSamples bool
	ShowPeriod  bool
}

// Values checks the settings that concern a command, and returns their values.
func (c Config) Values(command string) (Values, error) {
	var v Values
	for _, key := range Keys() {
		s, set := c.Lookup(key.Name)
		if !set || !key.Concerns(command) {
			continue
		}
		if err := key.set(&v, s.Value); err != nil {
			return Values{}, key.blame(s, err)
		}
	}
	return v, nil
}

func (key Key) blame(s Setting, err error) error {
	return fmt.Errorf("%s: %s is %q: %w", s.Origin(), key.Name, s.Value, err)
}

// Concerns reports whether the key has a meaning to a command.
func (key Key) Concerns(command string) bool {
	return key.Commands == nil || slices.Contains(key.Commands, command)
}

// Cache returns the build-id cache, or "" if there is none.
func (v *Values) Cache() buildcache.Dir { return buildcache.ChooseDir(v.buildIDDir) }

// Stacks returns how -g takes call stacks.
func (v *Values) Stacks() perfevent.CallGraph {
	graph := v.unwinder
	if graph.Unwinder == perfevent.NoStacks {
		graph.Unwinder = perfevent.FramePointers
	}
	if graph.Unwinder == perfevent.DWARF && !v.unwinderSize && v.dumpSize > 0 {
		graph.StackSize = v.dumpSize
	}
	return graph
}

// ParseStacks reads the METHOD of --call-graph. Where that is dwarf without a size, it takes the configured one.
func (v *Values) ParseStacks(method string) (perfevent.CallGraph, error) {
	graph, err := perfevent.ParseCallGraph(method)
	if method == "dwarf" && v.dumpSize > 0 {
		graph.StackSize = v.dumpSize
	}
	return graph, err
}
