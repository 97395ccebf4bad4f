package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Column is a column of a report: a key that tells rows apart, or a measure of them.
type Column struct {
	Name   string // as in --sort and --fields
	header string

	key hist.Key
	// measure is nil for a key. A share is shown as a percentage of the event's period.
	measure func(*hist.Row) uint64
	share   bool
}

// The measures.
var (
	columnChildren = Column{Name: "overhead_children", header: "Children", share: true, measure: func(r *hist.Row) uint64 { return r.Total.Period }}
	columnOverhead = Column{Name: "overhead", header: "Overhead", share: true, measure: func(r *hist.Row) uint64 { return r.Self.Period }}
	columnSystem   = Column{Name: "overhead_sys", header: "sys", share: true, measure: func(r *hist.Row) uint64 { return r.KernelPeriod }}
	columnUser     = Column{Name: "overhead_us", header: "usr", share: true, measure: func(r *hist.Row) uint64 { return r.Self.Period - r.KernelPeriod }}
	columnSamples  = Column{Name: "sample", header: "Samples", measure: func(r *hist.Row) uint64 { return r.Self.Samples }}
	columnPeriod   = Column{Name: "period", header: "Period", measure: func(r *hist.Row) uint64 { return r.Self.Period }}
)

// columns is searched in order for the first name that a word begins, as perf does.
var columns = []Column{
	{Name: "pid", header: "    Pid:Command", key: hist.KeyThread},
	{Name: "comm", header: "Command", key: hist.KeyComm},
	{Name: "dso", header: "Shared Object", key: hist.KeyObject},
	{Name: "symbol", header: "Symbol", key: hist.KeySymbol},
	{Name: "cpu", header: "CPU", key: hist.KeyCPU},
	{Name: "srcline", header: "Source:Line", key: hist.KeySourceLine},
	{Name: "srcfile", header: "Source File", key: hist.KeySourceFile},
	{Name: "trace", header: "Trace output", key: hist.KeyTrace},
	{Name: "cgroup", header: "Cgroup", key: hist.KeyCgroup},
	{Name: "tid", header: "    Tid:Command", key: hist.KeyThread},
	{Name: "tgid", header: "   Tgid:Command", key: hist.KeyProcess},
	{Name: "prog", header: "Program", key: hist.KeyProgram},
	{Name: "prog_id", header: "Program:Id", key: hist.KeyProgramID},
	columnOverhead, columnSystem, columnUser, columnChildren, columnSamples, columnPeriod,
}

// ParseColumns reads the list of --sort or --fields.
func ParseColumns(list string) ([]Column, error) {
	var out []Column
	for _, word := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		i := slices.IndexFunc(columns, func(c Column) bool { return strings.HasPrefix(c.Name, word) || word == c.Name+"s" })
		if i < 0 {
			names := make([]string, len(columns))
			for i, c := range columns {
				names[i] = c.Name
			}
			return nil, fmt.Errorf("bpfprof has no key %q; it has %s", word, strings.Join(names, ", "))
		}
		out = addColumns(out, columns[i])
	}
	if len(out) == 0 {
		return nil, fmt.Errorf("%q names no key", list)
	}
	return out, nil
}

func hasColumn(list []Column, c Column) bool {
	return slices.ContainsFunc(list, func(have Column) bool { return have.Name == c.Name })
}

func addColumns(list []Column, more ...Column) []Column {
	for _, c := range more {
		if !hasColumn(list, c) {
			list = append(list, c)
		}
	}
	return list
}

// Keys returns the keys among the columns.
func Keys(columns []Column) []hist.Key {
	var keys []hist.Key
	for _, c := range columns {
		if c.measure == nil {
			keys = append(keys, c.key)
		}
	}
	return keys
}

const notBPF = "[not BPF]"

// value returns the content of a key column, without perf's decorations.
func (c *Column) value(r *hist.Row) string {
	switch c.key {
	case hist.KeyComm:
		return r.Comm
	case hist.KeyThread:
		return fmt.Sprint(r.TID)
	case hist.KeyProcess:
		return fmt.Sprint(r.PID)
	case hist.KeyCPU:
		return fmt.Sprint(r.CPU)
	case hist.KeyCgroup:
		return r.Cgroup
	case hist.KeyTrace:
		return r.Trace
	case hist.KeyProgram, hist.KeyProgramID:
		if r.Program.Name == "" {
			return notBPF
		} else if r.Program.ID != 0 {
			return fmt.Sprintf("%s:%d", r.Program.Name, r.Program.ID)
		}
		return r.Program.Name
	case hist.KeyObject:
		return r.Object
	case hist.KeySymbol:
		return r.Symbol + r.Location.InlinedSuffix()
	case hist.KeySourceLine:
		return r.SourceLine
	}
	return r.SourceFile
}

// cell returns the content of a key column as perf prints it.
func (c *Column) cell(r *hist.Row) string {
	switch c.key {
	case hist.KeyThread, hist.KeyProcess:
		return fmt.Sprintf("%7s:%s", c.value(r), r.Thread.LatestComm())
	case hist.KeyCPU:
		return fmt.Sprintf("%.3d", r.CPU)
	case hist.KeySymbol:
		return "[" + resolve.ModeLetter(r.Location.Object.Mode) + "] " + c.value(r)
	}
	return c.value(r)
}

// KeyColumn returns the title and the values of a key.
func KeyColumn(key hist.Key) (title string, value func(*hist.Row) string) {
	c := columns[slices.IndexFunc(columns, func(c Column) bool { return c.key == key })]
	return c.header, c.value
}
