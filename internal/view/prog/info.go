// Package prog lists, describes and dumps the BPF programs of a recording or of the running kernel.
package prog

import (
	"cmp"
	"fmt"
	"strings"
	"time"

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
	// typeName is Type as all text has it: "tc" for bpftool's "sched_cls".
	typeName string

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
	AttachPoints  []attachPoint     `json:"attach_points,omitempty"`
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

type attachPoint struct {
	Name    string `json:"name"`
	Hook    string `json:"hook"`
	Target  string `json:"target,omitempty"`
	Path    string `json:"path,omitempty"`
	Offset  uint64 `json:"offset,omitempty"`
	Program uint32 `json:"target_prog_id,omitempty"`
}

type programMap struct {
	ID         uint32            `json:"id"`
	Name       string            `json:"name"`
	Type       string            `json:"type"`
	KeySize    uint32            `json:"bytes_key"`
	ValueSize  uint32            `json:"bytes_value"`
	MaxEntries uint32            `json:"max_entries"`
	Memory     uint64            `json:"bytes_memlock,omitempty"`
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

// describe returns what a program says of itself.
func describe(p *bpfprog.Program) ProgramInfo {
	d := &ProgramDetails{
		GPL: p.GPL, UID: p.UID, BytecodeSize: p.BytecodeSize, JITed: p.JITSize != 0, JITSize: p.JITSize,
		Hidden: p.Hidden, VerifiedInsns: p.VerifiedInsns, BTFID: p.BTFID,
	}
	for _, m := range p.Maps {
		if d.MapIDs = append(d.MapIDs, m.ID); m.Type == 0 {
			continue
		}
		described := programMap{m.ID, m.Name, m.Type.String(), m.KeySize, m.ValueSize, m.MaxEntries, m.Memory, nil}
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
	for _, point := range p.AttachPoints {
		d.AttachPoints = append(d.AttachPoints, attachPoint{point.String(), string(point.Hook), point.Target, point.Path, point.Offset, point.Program})
	}
	info := ProgramInfo{
		ID: p.ID, Type: p.Type.KernelName(), typeName: p.Type.String(), Name: p.Name, Tag: p.TagString(), Attach: p.Attach, ProgramDetails: d,
	}
	for _, owner := range p.Owners {
		info.Holders = append(info.Holders, ProgramProcess(owner))
	}
	return info
}

func (p *ProgramInfo) details() *ProgramDetails { return cmp.Or(p.ProgramDetails, &ProgramDetails{}) }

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
