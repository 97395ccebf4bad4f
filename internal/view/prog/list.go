// Package prog lists, describes and dumps the BPF programs of a recording or of the running kernel.
package prog

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// ProgramInfo describes a program in the running kernel or in a recording. The
// JSON names are bpftool's where it has them.
type ProgramInfo struct {
	ID     uint32 `json:"id"`
	Type   string `json:"type,omitempty"`
	Name   string `json:"name,omitempty"`
	Tag    string `json:"tag"`
	Attach string `json:"attach,omitempty"`
	*ProgramDetails

	LoadedAt int64 `json:"loaded_at,omitempty"` // Unix seconds
	// LoadTime and UnloadTime are on a recording's clock, and 0 outside the recording.
	LoadTime   uint64           `json:"load_time_ns,omitempty"`
	UnloadTime uint64           `json:"unload_time_ns,omitempty"`
	Loader     *ProgramProcess  `json:"loader,omitempty"`
	Holders    []ProgramProcess `json:"pids,omitempty"`
	Samples    *uint64          `json:"samples,omitempty"` // nil for the running kernel

	RunTime int64  `json:"run_time_ns,omitempty"`
	Runs    uint64 `json:"run_cnt,omitempty"`
	Misses  uint64 `json:"recursion_misses,omitempty"`
}

// ProgramDetails is what only the program's own record tells.
type ProgramDetails struct {
	GPL           bool              `json:"gpl_compatible"`
	UID           uint32            `json:"uid"`
	BytecodeSize  uint32            `json:"bytes_xlated"`
	JITed         bool              `json:"jited"`
	JITSize       uint32            `json:"bytes_jited,omitempty"`
	Hidden        bool              `json:"hidden,omitempty"`
	VerifiedInsns uint32            `json:"verified_insns,omitempty"`
	BTFID         uint32            `json:"btf_id,omitempty"`
	MapIDs        []uint32          `json:"map_ids,omitempty"`
	Maps          []programMap      `json:"maps,omitempty"`
	Functions     []programFunction `json:"functions"`
}

// ProgramProcess is a process that loaded or holds a program.
type ProgramProcess struct {
	PID  int    `json:"pid"`
	Comm string `json:"comm"`
}

func (p ProgramProcess) String() string {
	if p.Comm == "" {
		return fmt.Sprintf("pid %d", p.PID)
	}
	return fmt.Sprintf("%s(%d)", p.Comm, p.PID)
}

type programMap struct {
	ID         uint32            `json:"id"`
	Name       string            `json:"name"`
	Type       string            `json:"type"`
	KeySize    uint32            `json:"bytes_key"`
	ValueSize  uint32            `json:"bytes_value"`
	MaxEntries uint32            `json:"max_entries"`
	TailCalls  []programTailCall `json:"tail_calls,omitempty"`
}

type programTailCall struct {
	Slot   uint32 `json:"slot"`
	ProgID uint32 `json:"id"`
	Name   string `json:"name"`
}

type programFunction struct {
	Name    string `json:"name,omitempty"`
	Symbol  string `json:"symbol"`
	Address string `json:"address,omitempty"`
	Size    uint32 `json:"bytes_jited"`
}

// DescribeProgram returns what a program says of itself.
func DescribeProgram(p *bpfprog.Program) ProgramInfo {
	d := &ProgramDetails{
		GPL: p.GPL, UID: p.UID, BytecodeSize: p.BytecodeSize, JITed: p.JITSize != 0, JITSize: p.JITSize,
		Hidden: p.Hidden, VerifiedInsns: p.VerifiedInsns, BTFID: p.BTFID,
	}
	for _, m := range p.Maps {
		if d.MapIDs = append(d.MapIDs, m.ID); m.Type == 0 {
			continue
		}
		described := programMap{m.ID, m.Name, m.Type.String(), m.KeySize, m.ValueSize, m.MaxEntries, nil}
		for _, call := range m.TailCalls {
			described.TailCalls = append(described.TailCalls, programTailCall(call))
		}
		d.Maps = append(d.Maps, described)
	}
	for _, f := range p.Funcs {
		described := programFunction{Name: f.Name, Symbol: f.Symbol, Size: f.Size}
		if f.Addr != 0 {
			described.Address = fmt.Sprintf("%#x", f.Addr)
		}
		d.Functions = append(d.Functions, described)
	}
	return ProgramInfo{ID: p.ID, Type: p.Type.KernelName(), Name: p.Name, Tag: p.TagString(), Attach: p.Attach, ProgramDetails: d}
}

// programColumn is a column of the list. Its cell is "" where nothing is known.
type programColumn struct {
	head, field string
	numeric     bool
	cell        func(p *ProgramInfo) string
}

var programColumns = []programColumn{
	{"Id", "id", true, func(p *ProgramInfo) string { return programNumber(uint64(p.ID)) }},
	{"Type", "type", false, func(p *ProgramInfo) string { return p.Type }},
	{"Name", "name", false, func(p *ProgramInfo) string { return p.Name }},
	{"Tag", "tag", false, func(p *ProgramInfo) string { return p.Tag }},
	{"Xlated", "bytes_xlated", true, func(p *ProgramInfo) string { return programNumber(uint64(p.details().BytecodeSize)) }},
	{"Jited", "bytes_jited", true, func(p *ProgramInfo) string { return programNumber(uint64(p.details().JITSize)) }},
	{"Samples", "samples", true, func(p *ProgramInfo) string {
		if p.Samples == nil {
			return ""
		}
		return strconv.FormatUint(*p.Samples, 10)
	}},
	{"Runs", "run_cnt", true, func(p *ProgramInfo) string { return programNumber(p.Runs) }},
	{"ns/run", "ns_per_run", true, func(p *ProgramInfo) string { return programNumber(uint64(p.RunTime) / max(1, p.Runs)) }},
	{"Loaded", "loaded", true, func(p *ProgramInfo) string {
		if p.Samples == nil {
			return programDate(p.LoadedAt)
		}
		return programClock(p.LoadTime)
	}},
	{"Unloaded", "unloaded", true, func(p *ProgramInfo) string { return programClock(p.UnloadTime) }},
	{"Loader", "loader", false, func(p *ProgramInfo) string {
		if p.Loader == nil {
			return ""
		}
		return p.Loader.String()
	}},
	{"Held by", "pids", false, func(p *ProgramInfo) string { return programJoin(p.Holders, " ") }},
	{"Attach", "attach", false, func(p *ProgramInfo) string { return p.Attach }},
}

func (p *ProgramInfo) details() *ProgramDetails { return cmp.Or(p.ProgramDetails, &ProgramDetails{}) }

func programNumber(n uint64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(n, 10)
}

// programClock writes a time of a recording as script does.
func programClock(ns uint64) string {
	if ns == 0 {
		return ""
	}
	return fmt.Sprintf("%d.%06d", ns/1e9, ns%1e9/1e3)
}

func programDate(unix int64) string {
	if unix == 0 {
		return ""
	}
	return time.Unix(unix, 0).Format("2006-01-02T15:04:05-0700")
}

func programJoin[T any](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, separator)
}

// WriteProgramList writes a row for each program, without the columns that are empty in all.
func WriteProgramList(w io.Writer, programs []ProgramInfo) error {
	rows := make([]string, 1+len(programs))
	for _, column := range programColumns {
		cells, width := []string{column.head}, len(column.head)
		for i := range programs {
			cells = append(cells, cmp.Or(safetext.String(column.cell(&programs[i])), "-"))
			width = max(width, len(cells[i+1]))
		}
		if !slices.ContainsFunc(cells[1:], func(cell string) bool { return cell != "-" }) {
			continue
		}
		if !column.numeric {
			width = -width
		}
		for i, cell := range cells {
			rows[i] += fmt.Sprintf("%*s  ", width, cell)
		}
	}
	out := bufio.NewWriter(w)
	for _, row := range rows {
		out.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return out.Flush()
}

// WriteProgramCSV writes every column of the list.
func WriteProgramCSV(w io.Writer, programs []ProgramInfo) error {
	rows := make([][]string, 1+len(programs))
	for _, column := range programColumns {
		rows[0] = append(rows[0], column.field)
		for i := range programs {
			rows[i+1] = append(rows[i+1], safetext.Cell(column.cell(&programs[i])))
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
